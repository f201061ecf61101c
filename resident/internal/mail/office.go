// Package mail keeps messages and tasks: who is owed what, and when they get it.
//
// An [Office] mirrors the ledger in memory and runs on the ledger's writer,
// except for the methods that say they touch files. Every method refuses before it changes anything. It knows no
// connections, only the [Carrier] that has taken a message.
package mail

import (
	"cmp"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// Carrier identifies whatever has taken a message and owes its receipt. Zero is none.
type Carrier uint64

// Office is all mail that is still owed, and all open tasks.
type Office struct {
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
	fresh   []*letter
}

// box is one role's mail.
type box struct {
	role    string
	owed    []*letter // oldest first
	tasks   []*task   // given to the role, oldest first; it works on the first
	sent    []*task   // given by the role
	touched bool
	// carried counts the letters that have a carrier, and carriedBytes their text.
	carried, carriedBytes int
	// elsewhere holds its tasks that belong to another project than the one it is in.
	elsewhere []*task
	// guarded is what held when its mail last passed the permission guard.
	guarded guardState
	// loop is its count of hops, and storedLoop what the ledger has of it.
	loop, storedLoop loopCount
	desk
}

// desk is what is known of a role's session. It is not stored, and outlives a rollback.
type desk struct {
	state frame.State
	// declares says that the host tells of its turns.
	declares bool
	// stateLost is true from a restart of the sidecar until the host next declares its state.
	stateLost bool
	// nudged says that a nudge is about to start its next turn.
	nudged bool
	// settled says that the role has ended a task and not yet seen another.
	settled bool
	// trouble is why the host last failed to take mail. While paused, none is offered.
	trouble string
	paused  bool
	// unconfirmable is why the adapter cannot see what reaches the conversation.
	unconfirmable string
	// unwakeable is why mail must wait for the session's next turn.
	unwakeable string
	waiters    []*Waiter
}

func (d *desk) mayBeInTurn() bool { return d.state != frame.Idle || d.stateLost }

func (d *desk) obstacle() string { return cmp.Or(d.unwakeable, d.trouble) }

// letter is a message that is still owed.
type letter struct {
	message
	loaded  bool // its text and image are in memory
	carrier Carrier
	// fetched says that it went out in a tool's result.
	fetched bool
	// undecided is true while the recipient is not sure enough of its modes to be given it.
	undecided bool
}

// New returns an office that has yet to [Office.Load].
func New(place socket.Place, cache *settings.Cache) *Office {
	return &Office{
		config: place.Config(), attachments: filepath.Join(place.Home, "attachments"), cache: cache,
		boxes: map[string]*box{}, settings: map[string]settingsFile{},
	}
}

// Load reads the ledger. Whatever was handed out and not confirmed will go out again.
func (o *Office) Load(tx *ledger.Tx, claims *claim.Table) {
	o.claims, o.open, o.contacts, o.touched, o.fresh = claims, map[string]*task{}, map[[2]string]bool{}, nil, nil
	for _, b := range o.boxes {
		*b = box{role: b.role, desk: b.desk}
	}
	for _, w := range o.waiters {
		w.end, w.trigger, w.concluded = "", 0, false
	}
	o.ids, o.indexed, o.unindexed = loadIDs(tx), tx.Int(`SELECT indexed FROM office`), map[string][]int64{}
	o.last = max(o.indexed, tx.Int(`SELECT max(seq) FROM messages`), tx.Int(`SELECT max(first) FROM id_keys`))
	for row := range tx.Rows(`SELECT seq, sender, recipient FROM messages WHERE seq > ? ORDER BY seq`, o.indexed) {
		o.noteUnindexed(row.Int64(0), row.Text(1), row.Text(2))
	}
	for row := range tx.Rows(owedHeaders + ` ORDER BY owed.seq`) {
		l := &letter{message: scanHeader(row)}
		b := o.box(l.to)
		b.owed = append(b.owed, l)
	}
	for row := range tx.Rows(`SELECT ` + taskColumns + ` FROM tasks WHERE outcome = '' ORDER BY first`) {
		o.track(scanTask(row))
	}
	for row := range tx.Rows(`SELECT sender, recipient FROM contacts`) {
		o.contacts[[2]string{row.Text(0), row.Text(1)}] = true
	}
	o.loadAllowances(tx)
	o.loadLoopCounts(tx)
}

func (o *Office) box(role string) *box {
	b := o.boxes[role]
	if b == nil {
		b = &box{role: role, desk: desk{state: frame.Idle, stateLost: true}}
		o.boxes[role] = b
	}
	return b
}

// Touch has the next [Office.Settle] visit a role.
func (o *Office) Touch(role string) { o.touch(o.box(role)) }

func (o *Office) touch(b *box) {
	if !b.touched {
		b.touched = true
		o.touched = append(o.touched, b)
	}
}

// Settle ends a batch. For each role that it concerned, it ends the waits that
// are over, and then calls visit, which may hand out what is left.
func (o *Office) Settle(tx *ledger.Tx, visit func(role string)) {
	for i := 0; i < len(o.touched); i++ {
		b := o.touched[i]
		o.Reconsider(tx, b.role)
		o.resolve(tx, b)
		visit(b.role)
		b.touched = false // a later role's turn may concern it again
		b.saveLoopCount(tx)
	}
	for _, l := range o.fresh {
		l.text, l.image, l.loaded = "", nil, false
	}
	clear(o.fresh)
	o.touched, o.fresh = o.touched[:0], o.fresh[:0]
	if tx.Synced() && o.last-o.indexed >= indexEvery {
		o.index(tx)
	}
}

func (b *box) find(seq int64) (int, bool) {
	return slices.BinarySearchFunc(b.owed, seq, func(l *letter, seq int64) int { return cmp.Compare(l.seq, seq) })
}

func (b *box) letter(seq int64) *letter {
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
func (b *box) inLine(l *letter) bool {
	return l.kind() == frame.Task && (b.current() == nil || b.current().id != l.task)
}

// available reports whether l may be handed over now.
func (b *box) available(l *letter) bool { return l.carrier == 0 && !l.undecided && !b.inLine(l) }

// Unread returns how many messages a role is owed.
func (o *Office) Unread(role string) int { return len(o.box(role).owed) }

// State returns what a role's host last declared.
func (o *Office) State(role string) frame.State { return o.box(role).state }

// Describe fills in the mail's part of a line of the roster.
func (o *Office) Describe(info *frame.RoleInfo) {
	b := o.boxes[info.Role]
	if b == nil {
		return
	}
	info.Unread, info.Unreadable = len(b.owed), b.unconfirmable
	t := b.current()
	if t != nil {
		described := t.info()
		info.Task, info.TasksWaiting = &described, len(b.tasks)-1
	}
	switch {
	case info.State == frame.Blocked:
		info.Attention = "waits for an answer in its terminal"
	case slices.ContainsFunc(b.owed, func(l *letter) bool { return l.wake == wakeHeld }):
		info.Attention = heldBecause
	case b.obstacle() != "" && info.State == frame.Idle && slices.ContainsFunc(b.owed, wakes):
		info.Attention = "has mail and cannot be woken: " + b.obstacle()
	case t != nil && t.notice != 0 && info.State == frame.Offline:
		info.Attention = "left with its task open"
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
	if l := b.letter(t.envelope); l != nil {
		return !wakes(l)
	}
	return !b.nudged && (b.declares || t.attempt > 0) // a host that declares no turns is always idle
}

// Awaiting returns the oldest open tasks that a role has given to others.
func (o *Office) Awaiting(role string, limit int) (tasks []frame.TaskInfo, total int) {
	sent := o.box(role).sent
	for _, t := range sent[:min(limit, len(sent))] {
		tasks = append(tasks, t.info())
	}
	return tasks, len(sent)
}

// HoldsNothing reports whether a role has no unread mail and no open task, given or taken.
func (o *Office) HoldsNothing(role string) bool {
	b := o.boxes[role]
	return b == nil || len(b.owed)+len(b.tasks)+len(b.elsewhere)+len(b.sent) == 0
}
