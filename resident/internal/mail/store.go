// Package mail keeps messages and tasks: who is owed what, and when they get it.
//
// The [Store] holds in memory what the ledger says is owed. It runs on the
// ledger's writer, except for the methods that say they touch files, and every
// method refuses before it changes anything. The [Service], in the files
// service*.go, serves the ops and tools and delivers to connections.
package mail

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Store is all mail that is still owed, and all open tasks.
type Store struct {
	// TaskEnded follows the end of a task, by whatever means, once its result is stored.
	TaskEnded core.Event[EndedTask]
	// TurnFailed follows a turn that died on its provider's error.
	TurnFailed core.Event[FailedTurn]
	// Reported follows each activity that a resident declares.
	Reported core.Event[Report]
	// Halted follows the report that a role here cannot get on, and each sign that it can again.
	Halted core.Event[Standstill]
	// WaitBegan follows the start of a wait.
	WaitBegan core.Signal[*Waiter]
	// Carrier must be set before the sidecar starts, if mail is to take remote addresses.
	Carrier Carrier
	// Briefers add a paragraph each to a role's briefing, or "". They run on the writer.
	Briefers []func(role string) string

	// Approvals is the queue that mail asks, and whose questions block a role.
	Approvals *approvals.Queue

	sidecar             *core.Sidecar
	roles               *roles.Roles
	config, attachments string
	cache               *settings.Cache
	settings            map[string]settingsFile // by project
	claims              *claim.Table

	ids        ids
	last       int64              // the newest seq ever used
	indexed    int64              // the newest seq in the history table
	unindexed  map[string][]int64 // by the history's key
	boxes      map[string]*box
	open       map[string]*task
	waiters    []*Waiter // of all roles
	contacts   map[[2]string]bool
	allowances []frame.Allowance
	// allowancesVersion rises whenever they may have changed.
	allowancesVersion int

	// These last for one batch.
	touched []*box
	fresh   []*pending
}

// box is one role's mail.
type box struct {
	role    string
	owed    []*pending // oldest first
	tasks   []*task    // given to the role, oldest first; it works on the first
	sent    []*task    // given by the role
	touched bool
	// taken counts the messages that a client has taken, and takenBytes their text.
	taken, takenBytes int
	// elsewhere holds its tasks that belong to another project than the one it is in.
	elsewhere []*task
	// guarded is what held when its mail last passed the permission guard.
	guarded guardState
	// loop is its count of hops, and storedLoop what the ledger has of it.
	loop, storedLoop loopCount
	turnState
	route
}

// turnState is what is known of a role's session. It is not stored, and outlives a rollback.
type turnState struct {
	state frame.State
	// declares is true if the host tells of its turns.
	declares bool
	// stateLost is true from a restart of the sidecar until the host next declares its state.
	stateLost bool
	// nudged is true if a nudge is about to start its next turn.
	nudged bool
	// betweenTasks is true if the role has ended a task and not yet seen another.
	betweenTasks bool
	// trouble is why the host last failed to take mail. While paused, none is offered.
	trouble string
	paused  bool
	// unconfirmable is why the adapter cannot see what reaches the conversation.
	unconfirmable string
	// unwakeable is why mail must wait for the session's next turn.
	unwakeable string
	// knowAsleep are the roles whose waits have been told of that.
	knowAsleep []string
	// failure is why its last turn died, until one ends well. failureReported is true until the next one starts.
	failure         string
	failureReported bool
	// blockedBy is the report of an overdue question that is still open, and knowBlocked the roles that have had it.
	blockedBy   string
	knowBlocked map[string]bool
	// reported is the hindrance of a remote role, as its machine last gave it.
	reported string
	// stopWatch is set while the host is at a prompt that is yet to be reported.
	stopWatch context.CancelFunc
	waiters   []*Waiter
}

func (d *turnState) mayBeInTurn() bool { return d.state != frame.Idle || d.stateLost }

func (d *turnState) obstacle() string { return cmp.Or(d.unwakeable, d.trouble) }

// pending is a message that is still owed.
type pending struct {
	message
	loaded  bool // its text and image are in memory
	takenBy core.ClientID
	// fetched is true if it went out in a tool's result.
	fetched bool
	// undecided is true while the recipient is not sure enough of its modes to be given it.
	undecided bool
	// shownBy are the operator's commands that have shown it in passing, and left it unread.
	shownBy []core.ClientID
}

func newStore(sidecar *core.Sidecar, holders *roles.Roles, queue *approvals.Queue) *Store {
	place := sidecar.Place
	return &Store{
		Approvals: queue, sidecar: sidecar, roles: holders,
		config: place.Config(), attachments: filepath.Join(place.Home, "attachments"), cache: &sidecar.Settings,
		boxes: map[string]*box{}, settings: map[string]settingsFile{},
	}
}

// load reads the ledger. Whatever was handed out and not confirmed will go out again.
func (s *Store) load(tx *ledger.Tx, claims *claim.Table) {
	s.claims, s.open, s.contacts, s.touched, s.fresh = claims, map[string]*task{}, map[[2]string]bool{}, nil, nil
	for _, b := range s.boxes {
		*b = box{role: b.role, turnState: b.turnState, route: b.route}
	}
	for _, w := range s.waiters {
		w.end, w.trigger, w.concluded = "", 0, false
	}
	s.ids, s.indexed, s.unindexed = loadIDs(tx), tx.Int(`SELECT indexed FROM office`), map[string][]int64{}
	s.last = max(s.indexed, tx.Int(`SELECT max(seq) FROM messages`), tx.Int(`SELECT max(first) FROM id_keys`))
	for row := range tx.Rows(`SELECT seq, sender, recipient FROM messages WHERE seq > ? ORDER BY seq`, s.indexed) {
		s.noteUnindexed(row.Int64(0), row.Text(1), row.Text(2))
	}
	for row := range tx.Rows(owedHeaders + ` ORDER BY owed.seq`) {
		l := &pending{message: scanHeader(row)}
		b := s.box(l.to)
		b.owed = append(b.owed, l)
	}
	for row := range tx.Rows(`SELECT ` + taskColumns + ` FROM tasks WHERE outcome = '' ORDER BY first`) {
		s.track(scanTask(row))
	}
	for row := range tx.Rows(`SELECT sender, recipient FROM contacts`) {
		s.contacts[[2]string{row.Text(0), row.Text(1)}] = true
	}
	s.loadAllowances(tx)
	s.loadLoopCounts(tx)
	s.loadQuestions(tx)
}

func (s *Store) box(role string) *box {
	b := s.boxes[role]
	if b == nil {
		b = &box{role: role, turnState: turnState{state: frame.Idle, stateLost: true}}
		s.boxes[role] = b
	}
	return b
}

// touchRole has the next [Store.finishBatch] visit a role.
func (s *Store) touchRole(role string) { s.touch(s.box(role)) }

func (s *Store) touch(b *box) {
	if !b.touched {
		b.touched = true
		s.touched = append(s.touched, b)
	}
}

// finishBatch ends a batch. For each role that it concerned, it ends the waits that
// are over, and then calls visit, which may hand out what is left.
func (s *Store) finishBatch(tx *ledger.Tx, visit func(*box)) {
	for i := 0; i < len(s.touched); i++ {
		b := s.touched[i]
		s.recheck(tx, b.role)
		s.finishWaits(tx, b)
		visit(b)
		b.touched = false // a later role's turn may concern it again
		b.saveLoopCount(tx)
	}
	for _, l := range s.fresh {
		l.text, l.image, l.report, l.loaded = "", nil, nil, false
	}
	clear(s.fresh)
	s.touched, s.fresh = s.touched[:0], s.fresh[:0]
	if tx.Synced() && s.last-s.indexed >= indexEvery {
		s.index(tx)
	}
}

func (b *box) find(seq int64) (int, bool) {
	return slices.BinarySearchFunc(b.owed, seq, func(l *pending, seq int64) int { return cmp.Compare(l.seq, seq) })
}

func (b *box) pendingAt(seq int64) *pending {
	if at, ok := b.find(seq); ok {
		return b.owed[at]
	}
	return nil
}

// current returns the task that the role works on, or nil.
func (b *box) current() *task {
	if len(b.tasks) == 0 {
		return nil
	}
	return b.tasks[0]
}

// inLine reports whether l assigns a task that waits behind another.
func (b *box) inLine(l *pending) bool {
	return l.kind() == frame.Task && (b.current() == nil || b.current().id != l.task)
}

// available reports whether l may be handed over now.
func (b *box) available(l *pending) bool { return l.takenBy == 0 && !l.undecided && !b.inLine(l) }

// Unread returns how many messages a role is owed.
func (s *Store) Unread(role string) int { return len(s.box(role).owed) }

// State returns what a role's host last declared.
func (s *Store) State(role string) frame.State { return s.box(role).state }

// RoleState returns why a role cannot be reached or, if it can, what it is doing.
func (s *Store) RoleState(role *claim.Role) frame.State {
	absence := s.roles.Absence(role)
	if absence != "" {
		return absence
	}
	if len(s.Approvals.Blocking(role.Name)) > 0 {
		return frame.Blocked
	}
	return s.State(role.Name)
}

// Describe fills in the mail's part of a line of the roster.
func (s *Store) Describe(info *frame.RoleInfo) {
	b := s.box(info.Role)
	info.Unread, info.Unreadable = len(b.owed), b.unconfirmable
	t := b.current()
	if t != nil {
		described := t.info()
		info.Task, info.TasksWaiting = &described, len(b.tasks)-1
	}
	hindrance := s.hindrance(b, info.State)
	switch {
	case hindrance != "":
		info.Attention = hindrance
	case slices.ContainsFunc(b.owed, func(l *pending) bool { return l.wake == wakeHeld }):
		info.Attention = heldBecause
	case b.obstacle() != "" && info.State == frame.Idle && slices.ContainsFunc(b.owed, wakes):
		info.Attention = "has mail and cannot be woken: " + b.obstacle()
	case t != nil && t.notice != 0 && info.State == frame.Offline:
		info.Attention = "left with its task open"
	case t != nil && t.asked && info.State == frame.Idle:
		info.Attention = "waits for an answer from " + t.sender
	case t != nil && t.notice != 0 && info.State == frame.Idle:
		info.Attention = "stopped with its task open"
	case t != nil && info.State == frame.Idle && len(b.sent) == 0 && b.dormant(t):
		info.Attention = "is idle with its task open"
	case len(b.elsewhere) > 0:
		info.Attention = waitsElsewhere(b.elsewhere)
	}
}

// dormant reports whether nothing is on its way that would set an idle role to work on t.
func (b *box) dormant(t *task) bool {
	l := b.pendingAt(t.envelope)
	if l != nil {
		return !wakes(l)
	}
	return !b.nudged && (b.declares || t.attempt > 0) // a host that declares no turns is always idle
}

// Awaiting returns the oldest open tasks that a role has given to others.
func (s *Store) Awaiting(role string, limit int) (tasks []frame.TaskInfo, total int) {
	sent := s.box(role).sent
	for _, t := range sent[:min(limit, len(sent))] {
		tasks = append(tasks, t.info())
	}
	return tasks, len(sent)
}

// HoldsNothing reports whether a role has no unread mail and no open task, given or taken.
func (s *Store) HoldsNothing(role string) bool {
	b := s.boxes[role]
	return b == nil || len(b.owed)+len(b.tasks)+len(b.elsewhere)+len(b.sent) == 0
}
