package adapters

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// TestTheManualSaysWhatTheHostsDeclare prints the table to paste if the manual's differs.
func TestTheManualSaysWhatTheHostsDeclare(t *testing.T) {
	manual, err := os.ReadFile("../../docs/hosts.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range []string{abilitiesTable(), versionsTable()} {
		if !strings.Contains(string(manual), "\n\n"+table+"\n") {
			t.Errorf("docs/hosts.md must have this table:\n%s", table)
		}
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func abilitiesTable() string {
	var routes []adapter.Route
	for _, h := range All() {
		routes = append(routes, adapter.Route{Title: h.Title, Cannot: h.Cannot})
		routes = append(routes, h.OtherRoutes...)
	}
	titles := []string{"Ability"}
	for _, route := range routes {
		titles = append(titles, route.Title)
	}
	table := row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
	for _, ability := range adapter.Abilities() {
		cells := []string{string(ability)}
		for _, route := range routes {
			cell := "yes"
			if instead, cannot := route.Cannot[ability]; cannot {
				cell = "no: " + instead
			}
			cells = append(cells, cell)
		}
		table += row(cells...)
	}
	return table
}

func versionsTable() string {
	table := row("Host", "Command", "Needed", "Tested") + "|---|---|---|---|\n"
	for _, h := range All() {
		table += row(h.Title, fmt.Sprintf("`%s`", h.Name), h.Needed, h.Tested)
	}
	return table
}
