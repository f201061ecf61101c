// Package workspace adds, merges and removes git worktrees without losing work.
//
// Every change holds its repository's lock and is written to the ledger before
// it is made, so that one which a kill interrupts can be finished or rolled
// back. Unfinished work is refused with the reason, and a file that is not known
// to exist elsewhere is moved to the trash.
package workspace

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// Services are what the sidecar provides.
type Services struct {
	Trash    *trash.Bin
	Settings *settings.Cache
	// Residents lists the agents that are alive or starting.
	Residents func(*ledger.Tx) []Resident
	// KeepTestsOut names the roles that are testing in dir, and lets no run start there until release is called.
	KeepTestsOut func(dir string) (testing []string, release func())
	// FolderOf returns where a role works or last worked, or "".
	FolderOf func(tx *ledger.Tx, role string) string
	// Verdict returns the last result of the whole suite on exactly what the checkout holds, or nil.
	Verdict func(ctx context.Context, env program.Env, checkout string) (*frame.TestRun, error)
}

// Manager looks after the worktrees below one folder.
type Manager struct {
	Services
	root   string
	config string // the user's settings
	ledger *ledger.Ledger
	log    zerolog.Logger
	ports  *prepare.Ports
	run    string // differs between sidecars

	mu      sync.Mutex
	turns   map[string]chan struct{} // by repository; full while a change runs
	held    map[string]int           // folders that a launch is about to use
	leaving map[string]bool          // worktrees whose removal is past its checks
}

// New returns the manager of the worktrees in a state folder.
func New(place socket.Place, l *ledger.Ledger, services Services, log zerolog.Logger) *Manager {
	return &Manager{
		Services: services, root: filepath.Join(socket.Canonical(place.Home), "worktrees"), config: place.Config(), ledger: l, log: log,
		ports: &prepare.Ports{Folder: filepath.Join(place.Home, "ports")}, run: rand.Text(),
		turns: map[string]chan struct{}{}, held: map[string]int{}, leaving: map[string]bool{},
	}
}

// Caller is who asks, and from where.
type Caller struct {
	Env program.Env
	Dir string
	// Role is empty for the operator.
	Role string
	// PIDs are the caller's process and its ancestors.
	PIDs []int
	// Check, if set, can still refuse in the transaction that records a change.
	Check func(*ledger.Tx) error
	// MayRun, if set, returns once the caller may have the checkout's hooks run, which
	// can take the person's answer. Call it with no lock held.
	MayRun func(ctx context.Context, checkout string) error
	// AllowSetup returns once the project has the allowance to run its code, which even
	// the operator needs for a setup command. If it is nil, no such command runs.
	AllowSetup func(ctx context.Context, project, command string) error
}

func within(path, folder string) bool { return files.Within(path, folder) }

// exists counts what it cannot tell as present.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !os.IsNotExist(err)
}

func refusef(format string, args ...any) error {
	return frame.Errorf(frame.Conflict, format, args...)
}

// namesInOneCall is how many paths surely fit on a command line.
const namesInOneCall = 200

// nulTerminated is a list as git reads it with -z --stdin.
func nulTerminated(names []string) string { return strings.Join(names, "\x00") + "\x00" }

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// orRefuse returns err if there is one, and else the refusal.
func orRefuse(err error, format string, args ...any) error {
	if err != nil {
		return err
	}
	return refusef(format, args...)
}
