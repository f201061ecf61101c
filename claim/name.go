package claim

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	maxRole       = 64
	maxID         = 256
	maxUnreadable = 500
)

func alphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// CheckRole refuses a name that is reserved, or unsafe in a path, on a command line or on a terminal.
func CheckRole(name string) error {
	first, _ := utf8.DecodeRuneInString(name)
	odd := func(r rune) bool { return !alphanumeric(r) && !strings.ContainsRune("._-", r) }
	switch {
	case len(name) > maxRole || !alphanumeric(first) || strings.ContainsFunc(name, odd):
		return frame.Invalidf("role", "%q is not a role name: use up to %d bytes of letters, digits, '.', '_' and '-', starting with a letter or digit",
			safetext.Cut(name, 2*maxRole), maxRole)
	case strings.EqualFold(name, frame.Operator) || strings.EqualFold(name, frame.Sidecar):
		return frame.Invalidf("role", "the name %q is reserved: choose another", name)
	}
	return nil
}

// CheckAddress is [CheckRole] for a name that may be on another machine, where it may also be that machine's operator or sidecar.
func CheckAddress(address string) error {
	role, machine := frame.SplitAddress(address)
	switch {
	case !frame.IsRemote(address):
		return CheckRole(role)
	case role == frame.Operator || role == frame.Sidecar:
		return frame.CheckMachineName(machine)
	}
	return cmp.Or(CheckRole(role), frame.CheckMachineName(machine))
}

// checkID is for what hosts choose: ids of sessions and seats, and their own name.
func checkID(field, id string) error {
	odd := func(r rune) bool { return r == '/' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) }
	if len(id) > maxID || id == "." || id == ".." || strings.ContainsFunc(id, odd) {
		return frame.Invalidf(field, "%q is not a valid %s: use up to %d bytes, with no slash or control character", safetext.Cut(id, 80), field, maxID)
	}
	return nil
}

func checkPermissions(p frame.Permissions) error {
	if p.AtMost != nil {
		return cmp.Or(p.Check(), p.AtMost.Check())
	}
	return p.Check()
}

func (h Hello) check() error {
	if len(h.Lineage) == 0 || h.Lineage[0].PID <= 0 {
		return frame.Invalidf("pid", "a hello needs its host's process")
	}
	if h.Role != "" {
		if err := CheckRole(h.Role); err != nil {
			return err
		}
	}
	return cmp.Or(checkID("session", h.Session), checkID("seat", h.Origin.Seat),
		checkID("host", h.Origin.Host), checkPermissions(h.Origin.Permissions))
}

// FreshName returns a short name from a folder and a host, such as shop-pi or
// shop-pi-2, that no role has ever had and that is not taken. So no stranger inherits mail.
func (t *Table) FreshName(folder, host string, taken ...string) string {
	stem := cmp.Or(slug(path.Base(folder)), "home") + "-" + cmp.Or(slug(host), "agent")
	passedOver := false
	for n := max(t.numbered[stem], 1); ; n++ {
		name := stem
		if n > 1 {
			name += "-" + strconv.Itoa(n)
		}
		if t.roles[name] != nil {
			continue
		}
		if !passedOver {
			t.numbered[stem] = n
		}
		if !slices.Contains(taken, name) {
			return name
		}
		passedOver = true
	}
}

func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !alphanumeric(r) })
	return strings.TrimRight(safetext.Cut(strings.Join(words, "-"), 20), "-")
}
