package top

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// machines is the panel of the other machines. Those with waiting mail come first, then those out of reach.
func (m *model) machines() []string {
	const most = 3
	list := m.overview.Machines
	if list == nil {
		return nil
	}
	lines := []string{rule("Machines", "this is "+list.Self, m.width)}
	if list.Problem != nil {
		lines = append(lines, red.of(list.Problem.Message))
	}
	if list.Stale {
		lines = append(lines, yellow.of("The hub does not answer, so this may be out of date."))
	}
	all := slices.Clone(list.Machines)
	slices.SortStableFunc(all, func(a, b frame.MachineInfo) int {
		return cmp.Or(cmp.Compare(b.Waiting, a.Waiting), cmp.Compare(b.State, a.State))
	})
	var quiet []string
	troubled := 0
	for _, machine := range all {
		if machine.State == frame.MachineOnline && machine.Waiting == 0 {
			quiet = append(quiet, machine.Name)
			continue
		}
		troubled++
		if troubled <= most {
			lines = append(lines, m.machineLine(machine))
		}
	}
	if troubled > most {
		lines = append(lines, yellow.of(fmt.Sprintf("%d more; see bedsit machines", troubled-most)))
	}
	if len(quiet) > 0 {
		lines = append(lines, green.of(fmt.Sprintf("%d online", len(quiet)))+"  "+plain.of(strings.Join(quiet, ", ")))
	}
	return lines
}

func (m *model) machineLine(machine frame.MachineInfo) string {
	state := green.of(string(machine.State))
	if machine.State != frame.MachineOnline {
		state = red.of(string(machine.State))
		if machine.LastContact != "" {
			state += faint.of(" for " + age(machine.LastContact, m.now))
		}
	}
	line := bold.of(machine.Name) + " " + state
	if machine.Waiting > 0 {
		line += yellow.of(fmt.Sprintf("  %d waiting for %s", machine.Waiting, age(machine.WaitingSince, m.now)))
	}
	return line + "  " + plain.of(machine.Problem)
}
