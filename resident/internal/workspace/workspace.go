// Package workspace adds, merges and removes git worktrees without losing work.
//
// Every change holds its repository's lock and is written to the ledger before
// it is made, so that one which a kill interrupts can be finished or rolled
// back. Whatever is in doubt is refused with the reason.
package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Manager looks after the worktrees below one folder.
type Manager struct {
	root      string
	ledger    *ledger.Ledger
	residents func(*ledger.Tx) []Resident
	log       zerolog.Logger

	mu      sync.Mutex
	turns   map[string]chan struct{} // by repository; full while a change runs
	held    map[string]int           // folders that a launch is about to use
	leaving map[string]bool          // worktrees whose removal is past its checks
}

// New returns the manager of the worktrees in the state folder home.
// The function residents lists the agents that are alive or starting.
func New(home string, l *ledger.Ledger, residents func(*ledger.Tx) []Resident, log zerolog.Logger) *Manager {
	return &Manager{
		root: filepath.Join(socket.Canonical(home), "worktrees"), ledger: l, residents: residents, log: log,
		turns: map[string]chan struct{}{}, held: map[string]int{}, leaving: map[string]bool{},
	}
}

// Caller is who asks, and from where.
type Caller struct {
	Env program.Env
	Dir string
	// Role is empty for the operator.
	Role string
	// Check, if set, can still refuse in the transaction that records a change.
	Check func(*ledger.Tx) error
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, folder+"/")
}

// exists counts what it cannot tell as present.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !os.IsNotExist(err)
}

func refusef(format string, args ...any) error {
	return frame.Errorf(frame.Conflict, format, args...)
}

// some names the first few of a list that may be long.
func some(names []string) string {
	const shown = 20
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

// nulTerminated is a list as git reads it with -z --stdin.
func nulTerminated(names []string) string { return strings.Join(names, "\x00") + "\x00" }

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
