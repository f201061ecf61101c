package resident_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// history is what the hosts were told and shown. It learns nothing from the
// ledger, and notes each broken promise as soon as it can be seen.
type history struct {
	mu    sync.Mutex
	clock int
	// posts are by their text, which is unique.
	posts    map[string]*posting
	byID     map[string]*posting
	tasks    map[string]*taskFate
	lines    map[mailLine]*posting // of those that have arrived, the one whose send began last
	holders  map[string]tenant
	sessions map[generationOf]string
	welcomes int
	broken   []string
	// restoring is the machine that is being restored, until both sides know its new keys.
	restoring string
}

// posting is one send. With no answer, which a killed sender never hears, it may or may not arrive.
type posting struct {
	text string
	mailLine
	began, answered int
	refused         bool
	// id is a note's or a task's, and arrived says that the recipient has seen it.
	id      string
	arrived bool
	// forgottenBy are those of its two machines that have been restored since it was sent.
	// It need not arrive or end then, and only what the other machine says of it still counts.
	forgottenBy []string
}

// mailLine is mail that keeps its order. Notes may pass tasks that wait in line.
type mailLine struct {
	// machine is the sender's, since nothing is promised between machines.
	machine string
	to      string
	kind    frame.MailKind
}

type taskFate struct {
	// verdict is the summary that stands, by every account so far.
	verdict  string
	accepted bool
	result   string // the id of the result that reached its sender
}

// tenant is a process that has been welcomed to a role.
type tenant interface{ doomed() bool }

type generationOf struct {
	role       string
	generation int64
}

func newHistory() *history {
	return &history{
		posts: map[string]*posting{}, byID: map[string]*posting{}, tasks: map[string]*taskFate{}, lines: map[mailLine]*posting{},
		holders: map[string]tenant{}, sessions: map[generationOf]string{},
	}
}

// note runs one update, at a time of its own.
func (h *history) note(update func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.clock++
	update()
}

// require is for use within note.
func (h *history) require(promise bool, format string, args ...any) {
	if !promise {
		h.broken = append(h.broken, fmt.Sprintf(format, args...))
	}
}

func (h *history) fail(format string, args ...any) {
	h.note(func() { h.require(false, format, args...) })
}

func (h *history) sending(kind frame.MailKind, from, machine, to string) (p *posting) {
	h.note(func() {
		p = &posting{text: fmt.Sprintf("%s %d from %s", kind, h.clock, from), mailLine: mailLine{machine, to, kind}, began: h.clock}
		h.posts[p.text] = p
		h.excuse(p)
	})
	return p
}

// restore excuses the mail from and to a machine, up to the call of rejoined. Its hosts must have stopped.
// rejoined returns the mail that the other machine had accepted for it, and that has not arrived.
func (h *history) restore(machine string, roles ...string) (rejoined func() []posting) {
	h.note(func() {
		h.restoring = machine
		for _, p := range h.posts {
			h.excuse(p)
		}
		maps.DeleteFunc(h.sessions, func(at generationOf, _ string) bool { return slices.Contains(roles, at.role) })
	})
	return func() (stranded []posting) {
		h.note(func() {
			h.restoring = ""
			for _, p := range h.posts {
				if p.id != "" && !p.arrived && p.machine != machine && slices.Equal(p.forgottenBy, []string{machine}) {
					stranded = append(stranded, *p)
				}
			}
		})
		return stranded
	}
}

func (h *history) excuse(p *posting) {
	involved := h.restoring != "" && (p.machine == h.restoring || frame.MachineOf(p.to) == h.restoring)
	if involved && !slices.Contains(p.forgottenBy, h.restoring) {
		p.forgottenBy = append(p.forgottenBy, h.restoring)
	}
}

// hasForgotten is true if a machine was restored after a task was given, so that it may rule on it again.
func (h *history) hasForgotten(machine, task string) bool {
	p := h.byID[task]
	return p != nil && slices.Contains(p.forgottenBy, machine)
}

func (h *history) acknowledged(p *posting, id string) {
	h.note(func() {
		p.answered = h.clock
		h.identify(p, id)
	})
}

func (h *history) refused(p *posting) {
	h.note(func() {
		p.refused = true
		h.require(!p.arrived, "%q was refused, and had arrived", p.text)
	})
}

func (h *history) identify(p *posting, id string) {
	h.require(p.id == "" || p.id == id, "%q was stored twice: as %s and as %s", p.text, p.id, id)
	p.id, h.byID[id] = id, p
}

func (h *history) received(role, machine string, a frame.Assign) {
	h.note(func() {
		e := a.Envelope
		sender, _ := frame.SplitAddress(e.From.Role.Role)
		switch p := h.posts[e.Body.Text]; {
		case p != nil:
			to, _ := frame.SplitAddress(p.to)
			h.require(to == role && !p.refused, "%q reached %s; it was for %s, and refused: %t", p.text, role, p.to, p.refused)
			h.identify(p, a.TaskID)
			h.arrive(p)
		case sender == frame.Sidecar: // a notice that a holder is gone
		case e.Causality != nil && h.hasForgotten(machine, e.Causality.Task):
		case e.Causality != nil:
			h.require(strings.HasPrefix(e.Body.Text, "verdict "), "task %s was ended by no holder: %s", e.Causality.Task, e.Body.Text)
			task := h.ruled(e.Causality.Task, e.Body.Text)
			h.require(task.result == "" || task.result == e.ID, "task %s has two results: %s and %s", e.Causality.Task, task.result, e.ID)
			task.result = e.ID
		default:
			h.require(false, "%s got %q, which nobody sent", role, e.Body.Text)
		}
	})
}

// arrive checks a message's first arrival: it must be ahead of all that were sent after its answer.
func (h *history) arrive(p *posting) {
	if p.arrived {
		return
	}
	p.arrived = true
	if last := h.lines[p.mailLine]; last == nil || last.began < p.began {
		h.lines[p.mailLine] = p
	} else {
		h.require(p.answered == 0 || p.answered > last.began, "%q was overtaken by %q", p.text, last.text)
	}
}

func (h *history) ruled(id, verdict string) *taskFate {
	task := h.tasks[id]
	if task == nil {
		task = &taskFate{verdict: verdict}
		h.tasks[id] = task
	}
	h.require(task.verdict == verdict, "task %s ended as %q and as %q", id, task.verdict, verdict)
	return task
}

func (h *history) completed(machine, summary string, done frame.Completed) {
	h.note(func() {
		if h.hasForgotten(machine, done.TaskID) {
			return
		}
		if earlier := done.AlreadySettled; earlier != nil {
			h.ruled(done.TaskID, earlier.Head)
			return
		}
		task := h.ruled(done.TaskID, summary)
		h.require(!task.accepted, "task %s was settled twice", done.TaskID)
		task.accepted = true
	})
}

// welcomed counts a process as a role's holder until it leaves or is doomed.
// Either is marked before it is done, so a sound sidecar shows no overlap.
func (h *history) welcomed(t tenant, w frame.Welcome) {
	h.note(func() {
		at := generationOf{w.Role, w.Generation}
		h.require(h.sessions[at] == "", "%v was given to session %s and to %s", at, h.sessions[at], w.SessionID)
		h.sessions[at] = w.SessionID
		h.welcomes++
		if !t.doomed() {
			holder := h.holders[w.Role]
			h.require(holder == nil || holder == t || holder.doomed(), "session %s took %s from a live holder", w.SessionID, w.Role)
			h.holders[w.Role] = t
		}
	})
}

func (h *history) leaving(t tenant, role string) {
	h.note(func() {
		if h.holders[role] == t {
			delete(h.holders, role)
		}
	})
}

// outstanding lists what was acknowledged or seen, and has not reached its end.
func (h *history) outstanding() []string { return h.outstandingOf(math.MaxInt) }

// outstandingOf looks only at the sends that began before a time.
func (h *history) outstandingOf(before int) (missing []string) {
	h.note(func() {
		for _, p := range h.posts {
			task := h.tasks[p.id]
			ended := p.arrived && (p.kind != frame.Task || task != nil && task.result != "")
			if p.id != "" && p.began < before && !ended && len(p.forgottenBy) == 0 {
				missing = append(missing, fmt.Sprintf("%q (%s) to %s; arrived: %t", p.text, p.id, p.to, p.arrived))
			}
		}
	})
	return missing
}

func (h *history) violations() (broken []string) {
	h.note(func() { broken = h.broken })
	return broken
}

// report fails the test if a promise was broken or mail is missing.
func (h *history) report(t *testing.T) {
	if broken := h.violations(); len(broken) > 0 {
		t.Errorf("%d broken promises:\n%s", len(broken), safetext.Cut(strings.Join(broken, "\n"), 4000))
	} else if missing := h.outstanding(); len(missing) > 0 {
		t.Errorf("%d are lost:\n%s", len(missing), safetext.Cut(strings.Join(missing, "\n"), 4000))
	}
}

func (h *history) now() (clock int) {
	h.note(func() { clock = h.clock })
	return clock
}

// crossedSince counts the mail that was sent after a time to another machine, and has arrived. With from, it counts only that machine's.
func (h *history) crossedSince(clock int, from string) (count int) {
	h.note(func() {
		for _, p := range h.posts {
			if p.began > clock && p.arrived && p.machine != frame.MachineOf(p.to) && (from == "" || p.machine == from) {
				count++
			}
		}
	})
	return count
}

func (h *history) String() (summary string) {
	h.note(func() {
		answered := 0
		for _, p := range h.posts {
			answered += min(p.answered, 1)
		}
		summary = fmt.Sprintf("%d sends acknowledged, %d tasks settled, %d sessions welcomed", answered, len(h.tasks), h.welcomes)
	})
	if crossed := h.crossedSince(0, ""); crossed > 0 {
		summary += fmt.Sprintf(", %d messages crossed between machines", crossed)
	}
	return summary
}
