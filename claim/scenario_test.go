package claim

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

var update = flag.Bool("update", false, "rewrite the answers in testdata/claim")

// TestScenarios plays testdata/claim. A line is a comment, an event, or,
// indented, what the event before it must answer. The table is stored and
// restored after every event, so each scenario also spans restarts.
func TestScenarios(t *testing.T) {
	files, err := filepath.Glob("../testdata/claim/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatal("no scenarios", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			w, got := newWorld(), ""
			for line := range strings.Lines(string(want)) {
				if strings.HasPrefix(line, "  ") {
					continue
				}
				if got += line; line != "\n" && line[0] != '#' {
					got += "  " + strings.ReplaceAll(w.play(strings.Fields(line)), "\n", "\n  ") + "\n"
					w.restart()
				}
			}
			if *update {
				err = os.WriteFile(file, []byte(got), 0o644)
			} else if got != string(want) {
				t.Errorf("the answers differ; review them with -update and git diff:\n%s", got)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

// world is a table with its storage.
type world struct {
	*Table
	roles  map[string]Role
	former map[Owner]Former
	grants map[string]Grant // by connection; a connection is named after its session unless conn= says otherwise
}

func newWorld() *world {
	return &world{New(nil, nil), map[string]Role{}, map[Owner]Former{}, map[string]Grant{}}
}

func (w *world) restart() {
	changes := w.Changes()
	for _, role := range changes.Roles {
		w.roles[role.Name] = role
	}
	for _, f := range changes.Former {
		w.former[f.Owner] = f
	}
	for _, owner := range changes.Forgotten {
		delete(w.former, owner)
	}
	w.Table = New(values(w.roles), values(w.former))
}

func values[K comparable, V any](m map[K]V) (all []V) {
	for _, v := range m {
		all = append(all, v)
	}
	return all
}

// lineage reads "3<2<1": process 3, a child of 2, a child of 1.
func lineage(text string) (line []Process) {
	for pid := range strings.SplitSeq(text, "<") {
		n, _ := strconv.Atoi(pid)
		line = append(line, Process{PID: n})
	}
	return line
}

func (w *world) play(words []string) string {
	opt := map[string]string{}
	for _, word := range words[2:] {
		key, value, _ := strings.Cut(word, "=")
		opt[key] = value
	}
	modes := frame.Modes{Runtime: frame.RuntimeMode(opt["runtime"]), Interaction: frame.InteractionMode(opt["interaction"])}
	subject, reason := words[1], frame.Reason(opt["reason"])
	switch words[0] {
	case "hello":
		h := Hello{Lineage: lineage(subject), Role: opt["role"], Session: opt["session"], LastRole: opt["last"], Origin: frame.Origin{
			Host: "pi", Cwd: "/src/app", Reason: reason, Replaces: opt["replaces"], Seat: opt["seat"], Ticket: opt["ticket"],
			Beside: opt["beside"] != "", Permissions: frame.Permissions{Modes: modes},
		}}
		if kind := opt["agent"]; kind != "" {
			h.Origin.Agent = &frame.Agent{Kind: kind, ID: opt["id"], ParentID: opt["parent"]}
		}
		grant, err := w.Hello(h)
		return w.answer(grant, err, opt["conn"])
	case "switch":
		grant, err := w.Switch(w.grants[subject], frame.Switch{Session: opt["session"], Reason: reason})
		return w.answer(grant, err, "")
	case "detach":
		return []string{Unchanged: "unchanged", Awaiting: "kept for the successor", Released: "released"}[w.Detach(w.grants[subject], reason)]
	case "request":
		if err := w.Check(w.grants[subject]); err != nil {
			return err.Error()
		}
		return "allowed"
	case "expire":
		return fmt.Sprint("released: ", w.Expire(subject))
	case "release":
		return fmt.Sprint("released: ", w.Release(subject))
	case "die":
		return fmt.Sprint("freed: ", slices.Sorted(slices.Values(w.Died(lineage(subject)[0]))))
	case "as":
		if err := w.ReserveFor(Hello{Lineage: lineage(subject), Role: opt["role"]}); err != nil {
			return err.Error()
		}
		return "reserved"
	case "reserve":
		name, err := w.Reserve(Reservation{Role: subject, Launch: Launch{Ticket: opt["ticket"], Session: opt["session"]}, Ceiling: modes})
		if err != nil {
			return err.Error()
		}
		return "reserved " + name
	}
	return "unknown event"
}

func (w *world) answer(g Grant, err error, conn string) string {
	if err != nil {
		return err.Error()
	}
	if conn == "" {
		conn = g.Session
	}
	w.grants[conn] = g
	effect := []string{Joined: "joined", Taken: "taken", Kept: "kept", Moved: "moved"}[g.Effect]
	return fmt.Sprintf("welcome %s: %s, generation %d, claimed %v, %v", g.Role, effect, g.Generation, g.Claimed(), w.Role(g.Role).Modes())
}
