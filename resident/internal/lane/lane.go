// Package lane runs a project's tests for a caller: one run at a time, in the
// caller's own working tree, with a result short enough for a model.
package lane

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/guard"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/history"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/queue"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// runVariable marks the processes of a run, so that one of them cannot queue behind itself.
const runVariable = "BEDSIT_TEST_RUN"

// planLifetime is how long a plan may wait for approval before it is made again.
const planLifetime = 200 * time.Millisecond

// A Caller is who asks for a run.
type Caller struct {
	Role, Session string
	Cwd           string // may be empty or gone
	Env           program.Env
	// AgentCwd is the folder of the agent whose shell the call comes from, if it does.
	AgentCwd string
	// Added are the worktrees that the agent added for itself.
	Added []string
	// Others are the folders of the other live agents.
	Others []string
	// SettingsFrom, if set, is a checkout whose settings files count in place of those in the tree under test.
	SettingsFrom string
	// DefaultTimeout, if set, is the seconds that a run gets where no settings say.
	DefaultTimeout float64
	// Permit refuses a caller that may not run project code. It is asked again after a wait.
	Permit func() error
	// Approve, if set, returns once the caller may have the code in root run. It may wait for a person.
	Approve func(ctx context.Context, root, commands string) error
	// FindWorktree, if set, returns the folder of the worktree that a branch or a role names.
	FindWorktree func(ctx context.Context, name string) (string, error)
	// Progress is told of the wait and then of the run.
	Progress func(text string)
}

// Lanes are all the test lanes of one sidecar.
type Lanes struct {
	home     string // the state folder
	config   string // the path of config.toml
	settings *settings.Cache
	queue    *queue.Queue[entry]
	runLock  *guard.RunLock
	history  *history.History
	logs     *logFolder
	folders  folders
	builds   *buildFolders
}

// An entry is what others see of a run in the queue.
type entry struct{ id, role, root string }

// New returns the lanes of the sidecar that serves place. It calls changed whenever Status may have.
func New(place socket.Place, l *ledger.Ledger, cache *settings.Cache, changed func()) *Lanes {
	return &Lanes{
		home:     socket.Canonical(place.Home),
		config:   place.Config(),
		settings: cache,
		queue:    queue.New[entry](changed),
		runLock:  guard.NewRunLock(filepath.Join(place.Home, "lane.lock")),
		history:  history.New(l),
		builds:   &buildFolders{dir: filepath.Join(place.Home, "test-builds")},
		logs:     &logFolder{dir: filepath.Join(place.Home, "test-logs"), open: map[string]bool{}},
	}
}

// Close lets the next sidecar run tests, once the runs in progress have ended.
func (l *Lanes) Close() {
	l.runLock.Close()
	l.builds.cleaning.Wait()
}

// Run waits for the caller's turn and runs its tests. An error means that the
// call was refused or cancelled; what befalls the run itself is in the result.
func (l *Lanes) Run(ctx context.Context, c Caller, args frame.RunTestsArgs) (frame.TestRun, error) {
	if err := checkHistory(args); err != nil {
		return frame.TestRun{}, err
	}
	if args.History == frame.HistoryLast || args.History == frame.HistoryFlaky {
		return l.recall(ctx, c, args)
	}
	if l.isRunning(c.Env.Get(runVariable)) {
		return frame.TestRun{}, frame.Errorf(frame.Conflict, "this call comes from inside a test run, and could wait for itself; have the test command start the runner directly")
	}
	for {
		result, err := l.runInTurn(ctx, c, args)
		if !errors.Is(err, errPlanChanged) {
			return result, err
		}
	}
}

// errPlanChanged has a call start again, because an approval is only for the root and the commands that it showed.
var errPlanChanged = errors.New("the plan has changed")

func (l *Lanes) runInTurn(ctx context.Context, c Caller, args frame.RunTestsArgs) (frame.TestRun, error) {
	r, err := l.prepare(ctx, c, args)
	if err != nil {
		return frame.TestRun{}, err
	}
	if r.plan == nil {
		return r.withoutPlan(), nil
	}
	prepared, root, commands := time.Now(), r.site.root, r.plan.Describe()
	if c.Approve != nil {
		if err := c.Approve(ctx, root, commands); err != nil {
			return frame.TestRun{}, err
		}
	}
	leaveFolder, err := l.folders.enter(root, c.Role)
	if err != nil {
		return frame.TestRun{}, err
	}
	defer leaveFolder()
	id, arrived, waited := rand.Text(), time.Now(), false
	leave, err := l.queue.Enter(ctx, r.lane, entry{id, c.Role, root}, func(place int, holders []entry) {
		waited = true
		c.Progress(waitingText(place, holders))
	})
	if errors.Is(err, queue.ErrFull) {
		err = frame.Errorf(frame.Conflict, "%d test runs are in line already, which is the limit; try again later", queue.Capacity)
	}
	if err != nil {
		return frame.TestRun{}, err
	}
	defer leave()
	if waited || time.Since(prepared) > planLifetime { // the caller's rights, the tree and the settings may have changed meanwhile
		if r, err = l.prepare(ctx, c, args); err != nil {
			return frame.TestRun{}, err
		}
		if r.plan == nil {
			return r.withoutPlan(), nil
		}
		if r.site.root != root || r.plan.Describe() != commands {
			return frame.TestRun{}, errPlanChanged
		}
	}
	if waited {
		r.waited = time.Since(arrived)
	}
	return r.perform(ctx, id)
}

func (l *Lanes) isRunning(id string) bool {
	return slices.ContainsFunc(l.queue.Entries(), func(e queue.Entry[entry]) bool { return e.Value.id == id })
}

func waitingText(place int, holders []entry) string {
	text := fmt.Sprintf("%s: place %d in line", frame.WaitingForLane, place)
	var names []string
	for _, holder := range holders {
		names = append(names, holder.role+" in "+holder.root)
	}
	if len(names) > 0 {
		text += ", held by " + strings.Join(names, " and ")
	}
	return safetext.Excerpt(text, 1000)
}

// Status lists the runs in progress, with those who wait for them.
func (l *Lanes) Status() []frame.LaneStatus {
	var status []frame.LaneStatus
	var lanes []queue.Lane
	for _, e := range l.queue.Entries() {
		if e.Place == 0 {
			status = append(status, frame.LaneStatus{Holder: e.Value.role, Root: e.Value.root, Since: frame.Timestamp(e.Since)})
			lanes = append(lanes, e.Lane)
			continue
		}
		// One that shares no lane with a holder is behind a machine-wide run that waits for the oldest.
		holder := &status[max(0, slices.IndexFunc(lanes, e.Lane.Shares))]
		holder.Waiting = append(holder.Waiting, e.Value.role)
	}
	return status
}
