package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

const module = "github.com/bedsit-dev/bedsit/"

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	mayImport := map[string][]string{
		"frame":    {"frame"},
		"claim":    {"frame"},
		"resident": {"resident", "claim", "frame"},
		"host":     {"host", "claim", "frame"},
		"cmd":      {"cmd", "resident", "host", "claim", "frame"},
	}
	// The claim is a pure state machine: no I/O, clock or goroutine.
	pure := []string{"cmp", "fmt", "iter", "path", "slices", "strconv", "strings", "unicode", "unicode/utf8", module + "frame", module + "frame/safetext"}
	top := func(path string) string {
		first, _, _ := strings.Cut(strings.TrimPrefix(path, module), "/")
		return first
	}

	listing, err := exec.Command("go", "list", "-tags=realhosts", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	rig.Must(t, err)
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, imported := range paths[1:] {
			ours := strings.HasPrefix(imported, module)
			if ours && !slices.Contains(mayImport[top(paths[0])], top(imported)) || paths[0] == module+"claim" && !slices.Contains(pure, imported) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

// NATS's server would add a third to the start that every hook pays.
func TestOnlyTheHubLinksTheNATSServer(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]bool{"bedsit": false, "bedsit-hub": true} {
		listing, err := exec.Command("go", "list", "-deps", module+"cmd/"+program).Output()
		rig.Must(t, err)
		got := strings.Contains(string(listing), "github.com/nats-io/nats-server/")
		if got != want {
			t.Errorf("%s links the server: %v, want %v", program, got, want)
		}
	}
}
