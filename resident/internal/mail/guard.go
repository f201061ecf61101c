package mail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Permit refuses a message to an unknown role, or one that the settings or the modes forbid.
func (s *Store) Permit(from, to string, kind frame.MailKind) error {
	if frame.IsRemote(to) {
		return s.permitRemote(from, to, kind)
	}
	if to == frame.Operator {
		if kind == frame.Task {
			return frame.Invalidf("to", "the operator takes notes, not tasks").WithFix("send it as a note")
		}
		return nil
	}
	recipient, err := s.Lookup(to)
	if err != nil || from == frame.Operator {
		return err
	}
	sender := s.claims.Role(from)
	if err := s.Listed(sender, to); err != nil {
		return err
	}
	if recipient.Launch != nil && recipient.LaunchedBy == "" {
		return nil // nobody knows its modes until it mounts; the mail is checked then
	}
	return s.escalation(sender, recipient, kind, sender.Modes(), recipient.ModesAtMost())
}

// escalation refuses mail that would carry a narrower role's wishes to a broader one.
func (s *Store) escalation(sender, recipient *claim.Role, kind frame.MailKind, own, reached frame.Modes) error {
	from, to := sender.Name, recipient.Name
	if frame.IsRemote(from) {
		return s.Carrier.CheckIncoming(from, own, recipient, reached, kind)
	}
	code := reached.Escalation(own)
	answers := kind == frame.Note && s.contacts[[2]string{to, from}]
	if code == "" || answers || from == to || s.allowed(sender, recipient) {
		return nil
	}
	// Modes that could not be read are only assumed, so they are not named as the cause.
	for _, role := range []*claim.Role{sender, recipient} {
		why := role.Declared.Unreadable
		if why != "" {
			return frame.Errorf(code, "bedsit cannot tell the permissions of %s: %s. Until it can, %s may only answer %s with notes. Tell your person, who can run `bedsit doctor`, or `bedsit allow %[3]s %[4]s`",
				role.Name, strings.TrimSuffix(why, "."), from, to)
		}
	}
	command := fmt.Sprintf("`bedsit allow %s %s`", from, to)
	if sender.Project == recipient.Project {
		command += ", or `bedsit allow --project` in this project for all its agents"
	}
	return frame.Errorf(code, "%s (%s) has narrower permissions than %s (%s), so it may only answer it with notes. Ask your person to run %s",
		from, own, to, reached, command)
}

// Lookup returns a role, or refuses it with the nearest names.
func (s *Store) Lookup(name string) (*claim.Role, error) {
	exact := s.claims.Role(name)
	if exact != nil {
		return exact, nil
	}
	if frame.IsRemote(name) {
		return nil, frame.Errorf(frame.UnknownRole, "%q is not a role of this machine", safetext.Cut(name, 120)).WithFix("do this on the role's own machine, by its bare name")
	}
	var known []string
	for role := range s.claims.Roles() {
		if !s.Hidden(role) {
			known = append(known, role.Name)
		}
	}
	return nil, NoSuchRole(name, known)
}

// NoSuchRole refuses a name, and gives the nearest of those that are known.
func NoSuchRole(name string, known []string) error {
	name = safetext.Cut(name, 120)
	type near struct {
		name     string
		distance int
	}
	names := make([]near, len(known))
	for i, other := range known {
		names[i] = near{other, levenshtein.ComputeDistance(strings.ToLower(name), strings.ToLower(other))}
	}
	slices.SortFunc(names, func(a, b near) int { return cmp.Or(a.distance-b.distance, strings.Compare(a.name, b.name)) })
	hint := "no agent has mounted yet"
	for i, n := range names[:min(3, len(names))] {
		if i == 0 {
			hint = "the nearest names: " + n.name
		} else {
			hint += ", " + n.name
		}
	}
	return &frame.Error{Code: frame.UnknownRole, Field: "to", Message: fmt.Sprintf("there is no role %q; %s", name, hint)}
}

// Hidden reports whether listings leave a role out: nobody named it, and it is offline and holds nothing.
func (s *Store) Hidden(role *claim.Role) bool {
	return role.Generated && role.Free() && s.HoldsNothing(role.Name)
}

// Listed refuses a recipient that the user's or the project's settings keep from the sender.
func (s *Store) Listed(sender *claim.Role, to string) error {
	for _, read := range s.settingsOf(sender) {
		if read.err != nil {
			return read.err // a limit that cannot be read must not count as none
		}
		list := read.file.Roles[sender.Name].MayWriteTo
		if list != nil && !slices.Contains(*list, to) {
			return frame.Errorf(frame.ACLDenied, "%s may not write to %s: %s lets it write only to %s",
				sender.Name, to, read.path, strings.Join(append(slices.Clone(*list), frame.Operator), ", ")).
				WithFix("write to one of those, or ask your person to change may_write_to")
		}
	}
	return nil
}

// Introduce records that from has written to or launched to, which may now answer it.
func (s *Store) Introduce(tx *ledger.Tx, from, to string) {
	s.contacts[[2]string{from, to}] = true
	tx.Exec(`INSERT OR IGNORE INTO contacts VALUES (?, ?)`, from, to)
}

func (s *Store) allowed(sender, recipient *claim.Role) bool {
	together := sender.Project != "" && sender.Project == recipient.Project
	return slices.ContainsFunc(s.allowances, func(a frame.Allowance) bool {
		return a.From == sender.Name && a.To == recipient.Name || together && (a.EveryProject || a.Project == sender.Project)
	})
}

// Allow grants or revokes an allowance, and returns all that stand.
func (s *Store) Allow(tx *ledger.Tx, a frame.Allow) ([]frame.Allowance, error) {
	switch a.Allowance {
	case frame.Allowance{}:
		return s.allowances, nil
	case frame.Allowance{EveryProject: true}, frame.Allowance{Project: a.Project}:
	case frame.Allowance{From: a.From, To: a.To}:
		if frame.IsRemote(a.To) {
			return nil, frame.Invalidf("to", "only the machine of %s can allow mail to it", safetext.Cut(a.To, 120)).WithFix("run `bedsit allow` there")
		}
		if err := cmp.Or(claim.CheckAddress(a.From), claim.CheckRole(a.To)); err != nil {
			return nil, err
		}
	default:
		return nil, frame.Errorf(frame.Invalid, "allow either two roles, or one project, or every project")
	}
	if !a.Revoke {
		s.grant(tx, a.Allowance)
		return s.allowances, nil
	}
	if !slices.Contains(s.allowances, a.Allowance) {
		return nil, frame.Errorf(frame.Invalid, "there is no such allowance to revoke").WithFix("`bedsit allow` lists them")
	}
	tx.Exec(`DELETE FROM allowances WHERE (sender, recipient, project, every_project) = (?, ?, ?, ?)`, a.From, a.To, a.Project, a.EveryProject)
	s.AllowancesChanged(tx)
	return s.allowances, nil
}

func (s *Store) grant(tx *ledger.Tx, a frame.Allowance) {
	tx.Exec(`INSERT OR IGNORE INTO allowances VALUES (?, ?, ?, ?)`, a.From, a.To, a.Project, a.EveryProject)
	s.AllowancesChanged(tx)
	s.approveAllowed(tx)
}

// AllowancesChanged has all unread mail checked again.
func (s *Store) AllowancesChanged(tx *ledger.Tx) {
	s.loadAllowances(tx)
	s.sidecar.MarkChanged()
	for _, b := range s.boxes {
		if len(b.owed) > 0 {
			s.touch(b) // its mail may have become allowed, or refused
		}
	}
}

func (s *Store) loadAllowances(tx *ledger.Tx) {
	s.allowances = []frame.Allowance{}
	s.allowancesVersion++
	for row := range tx.Rows(`SELECT sender, recipient, project, every_project FROM allowances`) {
		s.allowances = append(s.allowances, frame.Allowance{From: row.Text(0), To: row.Text(1), Project: row.Text(2), EveryProject: row.Bool(3)})
	}
}
