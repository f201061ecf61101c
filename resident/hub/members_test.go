package hub

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

func TestTheRosterForgetsWhoIsLongGoneOnceAllHaveHeard(t *testing.T) {
	t.Parallel()
	daysAgo := func(days int) int64 { return time.Now().AddDate(0, 0, -days).UnixMicro() }
	entry := func(name string, gone frame.MachineState, days int) hubwire.Member {
		return hubwire.Member{Name: name, Key: name, Gone: gone, Joined: daysAgo(days), Changed: daysAgo(days)}
	}
	box, laptop, newcomer := entry("box", "", 90), entry("laptop", "", 80), entry("newcomer", "", 10)
	ofAnEarlierHub := hubwire.Member{Name: "earlier", Gone: frame.MachineRemoved, Changed: daysAgo(70)}
	first, second := entry("ci-1", frame.MachineLeft, 60), entry("ci-2", frame.MachineRemoved, 50)
	path := filepath.Join(t.TempDir(), "members.json")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(hubwire.WriteFile(path, list{Members: []hubwire.Member{box, laptop, ofAnEarlierHub, first, second, newcomer, entry("recent", frame.MachineLeft, 5)}}))
	m, err := loadMembers(path)
	must(err)
	after := func(asker hubwire.Member, stored int64, want string) {
		t.Helper()
		m.roster(asker, hubwire.RosterQuery{After: daysAgo(0), Stored: stored})
		must(m.change(func(*list) error { return nil }))
		var names []string
		for _, member := range m.list.Members {
			names = append(names, member.Name)
		}
		if fmt.Sprint(names) != want {
			t.Fatalf("the roster is %v, want %s", names, want)
		}
	}
	after(box, daysAgo(0), "[box laptop earlier ci-1 ci-2 newcomer recent]")
	after(laptop, first.Changed, "[box laptop earlier ci-2 newcomer recent]")
	after(laptop, daysAgo(0), "[box laptop earlier newcomer recent]")

	m, err = loadMembers(path)
	must(err)
	next := m.list.numbered("ci")
	if next != "ci-3" {
		t.Errorf("after ci-1 and ci-2 comes %s", next)
	}
}
