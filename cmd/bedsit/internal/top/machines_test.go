package top

import (
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestOtherMachinesAndTheirRolesAreShown(t *testing.T) {
	t.Parallel()
	o := shop()
	o.Roles = append(o.Roles, frame.RoleInfo{Role: "api@box", Machine: "box", Host: "pi", State: frame.Busy, Project: "/home/me/shop", LastSeen: before(5 * time.Minute)})
	o.Machines = &frame.Machines{Self: "laptop", Connected: true, Machines: []frame.MachineInfo{
		{Name: "box", State: frame.MachineUnreachable, LastContact: before(5 * time.Minute), Waiting: 3, WaitingSince: before(2 * time.Minute)},
		{Name: "ci-1", State: frame.MachineOnline},
	}}
	m, _ := start(80, 40, o)
	screen := ansi.Strip(m.View().Content)
	for _, want := range []string{"shop on box", "api@box", "seen 5m ago", "this is laptop", "box unreachable for 5m  3 waiting for 2m", "1 online  ci-1"} {
		if !strings.Contains(screen, want) {
			t.Errorf("%q is missing from:\n%s", want, screen)
		}
	}
}
