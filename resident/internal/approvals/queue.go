// Package approvals keeps the one queue of questions that only the person may
// answer: hosts' permission prompts, messages to broader agents, and running a
// project's code.
//
// A question is stored before anyone sees it, and an answer before its asker
// does. An answer is taken once, by a call with the same session, key and text.
// Every other way out, such as a timeout or a crash, is a no.
package approvals

import (
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

const (
	// Patience is how long a question stays open before those who wait for its role are told.
	Patience = 10 * time.Second
	// rejoinTime is how long after a restart a question waits for its call to come back.
	rejoinTime = 15 * time.Second
	// maxPerRole bounds the questions of one role.
	maxPerRole = 32
)

// Queue holds the questions. Only jobs may use it, except for the methods that say otherwise.
type Queue struct {
	// Asked follows a new question.
	Asked core.Event[frame.Approval]
	// Overdue follows, once, a question that has been open for [Patience].
	Overdue core.Event[frame.Approval]
	// Ended follows a question leaving the queue, by whatever means.
	Ended core.Event[Ended]

	sidecar  *core.Sidecar
	projects *project.List
	entries  []*entry // oldest first
	// askers are the calls that wait, by the id of their question. They outlive a rollback.
	askers map[string]*asker
	mayRun map[string]bool // by project
}

// End is how a question left the queue.
type End string

// The ends of a question.
const (
	Approved  End = "approved"
	Denied    End = "denied"
	Withdrawn End = "withdrawn" // its asker has gone, or was answered in its host's own prompt
	TimedOut  End = "timed_out"
)

// Ended is a question that is no longer open.
type Ended struct {
	frame.Approval
	End    End
	Answer frame.Answer
	// Awaited is true if a call waits for it, and so gets the answer.
	Awaited bool
}

// Question is what an asker brings. The queue sets its ID and Since.
type Question struct {
	frame.Approval
	// Session and Key, with the role, kind and text, tell one call from another.
	Session string `json:"session"`
	Key     string `json:"key"`
}

func (q *Question) matches(other *Question) bool {
	return q.Role == other.Role && q.Kind == other.Kind && q.Session == other.Session && q.Key == other.Key && q.Text == other.Text
}

// entry is a stored question.
type entry struct {
	seq int64
	Question
	// Reported is true once it has been overdue.
	Reported bool `json:"reported,omitempty"`
	// Covered is true if an allowance answered it, or came of its answer.
	Covered bool `json:"covered,omitempty"`
	// Answer is nil while the question is open.
	Answer *frame.Answer `json:"answer,omitempty"`
}

// outlivesCall is true of a refused message, whose sender is woken to send it again.
func (e *entry) outlivesCall() bool { return e.Kind == frame.ApproveWrite }

// Register adds the approvals queue to a sidecar.
func Register(sidecar *core.Sidecar, holders *roles.Roles, projects *project.List) *Queue {
	q := &Queue{sidecar: sidecar, projects: projects, askers: map[string]*asker{}}
	sidecar.AddOp(frame.OpAsk, core.Slow(core.Residents, q.askOp))
	sidecar.AddOp(frame.OpConfirmed, q.confirmedOp)
	sidecar.AddOp(frame.OpApprovals, core.Quick(core.Operators|core.Shells, q.listOp))
	sidecar.AddOp(frame.OpDecide, core.Quick(core.Operators, q.decideOp))
	sidecar.AddOp(frame.OpAllowRun, core.Slow(core.Operators|core.Shells, q.allowRunOp))
	sidecar.Loading.Subscribe(q.load)
	holders.Arrived.Subscribe(func(tx *ledger.Tx, a roles.Arrival) { q.withdrawAll(tx, a.Role) })
	holders.Left.Subscribe(func(tx *ledger.Tx, was roles.Departure) { q.withdrawAll(tx, was.Name) })
	return q
}

func (q *Queue) load(tx *ledger.Tx, _ struct{}) {
	q.entries, q.mayRun = nil, map[string]bool{}
	for row := range tx.Rows(`SELECT seq, record FROM approvals ORDER BY seq`) {
		e := &entry{seq: row.Int64(0)}
		tx.Fail(frame.JSON.Unmarshal(row.Blob(1), e))
		q.entries = append(q.entries, e)
		q.reportWhenOverdue(e)
		q.after(rejoinTime, e.ID, q.dropIfDeserted)
	}
	for row := range tx.Rows(`SELECT project FROM run_allowances`) {
		q.mayRun[row.Text(0)] = true
	}
}

// after runs a job on a question later, if that is still stored.
func (q *Queue) after(delay time.Duration, id string, apply func(*ledger.Tx, *entry)) {
	q.sidecar.Background(func(ctx context.Context) {
		if !pause.For(ctx, delay) {
			return
		}
		q.sidecar.RetryUntilStored(ctx, func(tx *ledger.Tx) {
			e := q.byID(id)
			if e != nil {
				apply(tx, e)
			}
		})
	})
}

func (q *Queue) reportWhenOverdue(e *entry) {
	q.after(Patience-e.age(), e.ID, func(tx *ledger.Tx, e *entry) {
		if e.Answer == nil && !e.Reported {
			e.Reported = true
			e.save(tx)
			q.Overdue.Emit(tx, e.Approval)
		}
	})
}

func (e *entry) age() time.Duration {
	since, _ := time.Parse(time.RFC3339, e.Since) // the queue wrote it
	return max(time.Since(since), 0)
}

func (e *entry) save(tx *ledger.Tx) {
	record, _ := frame.JSON.Marshal(e) // plain structs always encode
	tx.Exec(`INSERT OR REPLACE INTO approvals VALUES (nullif(?, 0), ?)`, e.seq, string(record))
	e.seq = tx.LastID()
}

func (q *Queue) find(test func(*entry) bool) *entry {
	at := slices.IndexFunc(q.entries, test)
	if at < 0 {
		return nil
	}
	return q.entries[at]
}

func (q *Queue) filter(test func(*entry) bool) []*entry {
	return slices.DeleteFunc(slices.Clone(q.entries), func(e *entry) bool { return !test(e) })
}

func (q *Queue) byID(id string) *entry { return q.find(func(e *entry) bool { return e.ID == id }) }

// put returns the entry that this call left earlier, or else stores a new one.
func (q *Queue) put(tx *ledger.Tx, question Question) (*entry, error) {
	earlier := q.find(func(e *entry) bool { return q.askers[e.ID] == nil && e.matches(&question) })
	if earlier != nil {
		return earlier, nil
	}
	if len(q.OpenFor(question.Role)) >= maxPerRole {
		return nil, frame.Errorf(frame.Forbidden, "%s has reached the limit of %d open approvals", question.Role, maxPerRole).
			WithFix("ask your person to answer those that `bedsit approvals` lists")
	}
	e := &entry{Question: question}
	e.ID, e.Since = uuid.NewString(), frame.Timestamp(time.Now())
	e.save(tx)
	q.entries = append(q.entries, e)
	q.reportWhenOverdue(e)
	q.Asked.Emit(tx, e.Approval)
	return e, nil
}

// Leave puts the question of a refused message in the queue, and returns its id.
func (q *Queue) Leave(tx *ledger.Tx, question Question) (string, error) {
	e, err := q.put(tx, question)
	if err != nil {
		return "", err
	}
	return e.ID, nil
}

func (q *Queue) yesTo(question *Question) *entry {
	return q.find(func(e *entry) bool { return e.Answer != nil && e.Answer.Allow && e.matches(question) })
}

// IsApproved reports whether the person has said yes to this very message, and that yes is unused.
func (q *Queue) IsApproved(question Question) bool { return q.yesTo(&question) != nil }

// Use spends the yes that [Queue.IsApproved] found.
func (q *Queue) Use(tx *ledger.Tx, question Question) { q.remove(tx, q.yesTo(&question)) }

func (q *Queue) remove(tx *ledger.Tx, e *entry) {
	tx.Exec(`DELETE FROM approvals WHERE seq = ?`, e.seq)
	q.entries = slices.DeleteFunc(q.entries, func(other *entry) bool { return other == e })
}

// end closes an open question. The entry stays for as long as some call may take its answer.
func (q *Queue) end(tx *ledger.Tx, e *entry, end End, answer frame.Answer) {
	a := q.askers[e.ID]
	e.Answer = &answer
	if end == Withdrawn || a == nil && e.outlivesCall() && !e.awaitsResend() {
		q.remove(tx, e)
	} else {
		e.save(tx)
	}
	if a != nil {
		a.wake(tx)
	}
	q.Ended.Emit(tx, Ended{Approval: e.Approval, End: end, Answer: answer, Awaited: a != nil})
}

// awaitsResend is true if the entry is all that would let its message through.
func (e *entry) awaitsResend() bool {
	return e.outlivesCall() && e.Answer != nil && e.Answer.Allow && !e.Covered
}

// drop takes a question away, with any answer that it has.
func (q *Queue) drop(tx *ledger.Tx, e *entry) {
	if e.Answer == nil {
		q.end(tx, e, Withdrawn, frame.Answer{})
	} else {
		q.remove(tx, e)
	}
}

func (q *Queue) dropIfDeserted(tx *ledger.Tx, e *entry) {
	lasts := e.outlivesCall() && e.Answer == nil || e.awaitsResend()
	if q.askers[e.ID] == nil && !lasts {
		q.drop(tx, e)
	}
}

// ForgetRole takes away what a removed role asked, and what others asked about writing to it.
func (q *Queue) ForgetRole(tx *ledger.Tx, role string) {
	for _, e := range q.filter(func(e *entry) bool { return e.Role == role || e.To == role }) {
		q.drop(tx, e)
	}
}

// withdrawAll takes away a role's questions and unused answers, since the session that asked has gone.
func (q *Queue) withdrawAll(tx *ledger.Tx, role string) {
	for _, e := range q.filter(func(e *entry) bool { return e.Role == role }) {
		q.drop(tx, e)
	}
}

// ApproveCovered says yes to the open questions that a new allowance covers.
func (q *Queue) ApproveCovered(tx *ledger.Tx, covered func(frame.Approval) bool) {
	for _, e := range slices.Clone(q.entries) {
		if e.Answer == nil && covered(e.Approval) {
			e.Covered = true
			q.end(tx, e, Approved, frame.Answer{Allow: true})
		}
	}
}

// Open returns the open questions, oldest first.
func (q *Queue) Open() []frame.Approval { return q.open(func(*entry) bool { return true }) }

// OpenFor returns a role's open questions, oldest first.
func (q *Queue) OpenFor(role string) []frame.Approval {
	return q.open(func(e *entry) bool { return e.Role == role })
}

// Blocking returns those of a role's open questions for which one of its calls waits.
func (q *Queue) Blocking(role string) []frame.Approval {
	return q.open(func(e *entry) bool { return q.blocks(e, role) })
}

// BlockingOverdue returns those of [Queue.Blocking] that have been overdue.
func (q *Queue) BlockingOverdue(role string) []frame.Approval {
	return q.open(func(e *entry) bool { return e.Reported && q.blocks(e, role) })
}

func (q *Queue) blocks(e *entry, role string) bool {
	return e.Role == role && (!e.outlivesCall() || q.askers[e.ID] != nil)
}

func (q *Queue) open(test func(*entry) bool) (list []frame.Approval) {
	for _, e := range q.entries {
		if e.Answer == nil && test(e) {
			list = append(list, e.Approval)
		}
	}
	return list
}
