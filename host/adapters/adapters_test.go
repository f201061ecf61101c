package adapters

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/hosts.md")

// TestTheManualSaysWhatTheHostsDeclare finds each table by its first heading.
func TestTheManualSaysWhatTheHostsDeclare(t *testing.T) {
	const path = "../../docs/hosts.md"
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	manual := string(text)
	for start, table := range map[string]string{"| Host | Command |": versionsTable(), "| Ability |": abilitiesTable(), "| On | Missing |": limitsTable()} {
		before, rest, found := strings.Cut(manual, "\n\n"+start)
		if !found {
			t.Fatalf("docs/hosts.md has no table that starts with %q", start)
		}
		_, after, _ := strings.Cut(rest, "\n\n")
		manual = before + "\n\n" + table + "\n" + after
	}
	if *update {
		if err := os.WriteFile(path, []byte(manual), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if manual != string(text) {
		t.Error("the tables in docs/hosts.md are out of date; run go test ./host/adapters -update")
	}
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func heading(titles ...string) string {
	return row(titles...) + strings.Repeat("|---", len(titles)) + "|\n"
}

func versionsTable() string {
	table := heading("Host", "Command", "Needed", "Tested")
	for _, h := range All() {
		table += row(h.Title, fmt.Sprintf("`%s`", h.Name), h.Needed, h.Tested)
	}
	return table
}

// abilitiesTable has one word in a cell, so that it stays narrow.
func abilitiesTable() string {
	titles := []string{"Ability"}
	for _, h := range All() {
		titles = append(titles, h.Title)
	}
	table := heading(titles...)
	for _, ability := range adapter.Abilities() {
		cells := []string{string(ability)}
		for _, h := range All() {
			cell := "yes"
			if _, cannot := h.Cannot[ability]; cannot {
				cell = "**no**"
			}
			cells = append(cells, cell)
		}
		table += row(cells...)
	}
	return table
}

// limitsTable explains each no, and adds where a host's other routes differ from it.
func limitsTable() string {
	table := heading("On", "Missing", "Instead")
	add := func(title string, cannot, told adapter.Limits) {
		for _, ability := range adapter.Abilities() {
			instead, lacks := cannot[ability]
			if lacks && instead != told[ability] {
				table += row(title, string(ability), instead)
				title = ""
			}
		}
	}
	for _, h := range All() {
		add(h.Title, h.Cannot, nil)
		for _, route := range h.OtherRoutes {
			add(route.Title, route.Cannot, h.Cannot)
		}
	}
	return table
}
