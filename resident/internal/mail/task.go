package mail

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const (
	defaultHopBudget = 8
	maxHopBudget     = 64
	maxHead          = 800 // bytes; the stock plugin's 200 characters always fit
	maxFiles         = 256
)

// task is a row of the tasks table, which explains the fields.
type task struct {
	id                    string
	first, created        int64
	sender, holder, title string
	parent, family        string
	hop, budget, depth    int
	envelope              int64
	attempt, idled        int
	notice                int64
	outcome               frame.Outcome
	head                  string
	ended, result         int64
	project               string
	// asked is true while its holder's note to its sender has had no answer. It is not stored.
	asked bool
}

const taskColumns = `id, first, created, sender, holder, title, parent, family, hop, budget, depth,
	envelope, attempt, idled, notice, outcome, head, settled, result, project`

func scanTask(r ledger.Row) *task {
	return &task{
		id: r.Text(0), first: r.Int64(1), created: r.Int64(2), sender: r.Text(3), holder: r.Text(4), title: r.Text(5),
		parent: r.Text(6), family: r.Text(7), hop: r.Int(8), budget: r.Int(9), depth: r.Int(10),
		envelope: r.Int64(11), attempt: r.Int(12), idled: r.Int(13), notice: r.Int64(14),
		outcome: frame.Outcome(r.Text(15)), head: r.Text(16), ended: r.Int64(17), result: r.Int64(18), project: r.Text(19),
	}
}

func (t *task) save(tx *ledger.Tx) {
	tx.Exec(`INSERT OR REPLACE INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		t.id, t.first, t.created, t.sender, t.holder, t.title, t.parent, t.family, t.hop, t.budget, t.depth,
		t.envelope, t.attempt, t.idled, t.notice, t.outcome, t.head, t.ended, t.result, t.project)
}

func (t *task) clearNotice(tx *ledger.Tx) {
	if t.notice != 0 {
		t.notice = 0
		t.save(tx)
	}
}

// firstID returns the id of the message that first assigned a task.
func (s *Store) firstID(tx *ledger.Tx, t *task) string {
	first := message{seq: t.first}
	if frame.IsRemote(t.sender) {
		first, _ = header(tx, t.first) // it is pruned only with the task
	}
	return s.idOf(&first)
}

func (t *task) info() frame.TaskInfo {
	return frame.TaskInfo{ID: t.id, From: t.sender, To: t.holder, Title: t.title, Since: timestamp(t.created)}
}

func (t *task) alreadyEnded() frame.Completed {
	return frame.Completed{TaskID: t.id, AlreadySettled: &frame.Verdict{State: t.outcome, SettledAt: timestamp(t.ended), Head: t.head}}
}

// task returns a task, open or not, or nil.
func (s *Store) task(tx *ledger.Tx, id string) *task {
	t := s.open[id]
	if t != nil || id == "" {
		return t
	}
	for row := range tx.Rows(`SELECT `+taskColumns+` FROM tasks WHERE id = ?`, id) {
		return scanTask(row)
	}
	return nil
}

// IsOpen reports whether a task exists and has not ended.
func (s *Store) IsOpen(id string) bool { return s.open[id] != nil }

func (s *Store) track(t *task) {
	holder, sender := s.box(t.holder), s.box(t.sender)
	s.open[t.id], sender.sent = t, append(sender.sent, t)
	holder.addTask(t, s.projectOf(t.holder))
}

// newTask opens a task for the message that is posted next.
func (s *Store) newTask(tx *ledger.Tx, d *Draft, to string) *task {
	t := &task{
		id: d.TaskID, first: s.last + 1, envelope: s.last + 1, created: time.Now().UnixMilli(), sender: d.From, holder: to,
		title: cmp.Or(safetext.Excerpt(d.Text, 100), "(an image)"), budget: defaultHopBudget, depth: s.box(d.From).loop.depth,
		project: s.projectOf(to),
	}
	if !s.isNewID(tx, t.id) {
		t.id = uuid.NewString()
	}
	t.family = t.id
	p := d.parent
	if p != nil {
		t.parent, t.family, t.hop, t.budget = p.id, p.family, p.hop+1, p.budget
	} else if d.HopBudget != nil {
		t.budget = *d.HopBudget
	}
	t.save(tx)
	s.track(t)
	s.touchRole(d.From)
	return t
}

func noSuchTask(id string) error {
	return frame.Errorf(frame.TaskNotFound, "there is no task or message %q", safetext.Cut(id, 80)).WithFix("look its id up with the read tool or `bedsit log`")
}

func notYours(format string, args ...any) *frame.Error {
	return &frame.Error{Code: frame.Forbidden, Field: "task_id", Message: fmt.Sprintf(format, args...)}
}

// held returns the task that a role means: the one named, or its open one. It may have ended.
func (s *Store) held(tx *ledger.Tx, role, id string) (*task, error) {
	b := s.box(role)
	if id == "" {
		// A second call to complete must not end a task that the model has not seen.
		t := b.current()
		if t == nil {
			return nil, frame.Invalidf("task_id", "%s has no open task", role).WithFix("send a note instead")
		}
		envelope := b.pendingAt(t.envelope)
		if envelope != nil && t.attempt == 0 && (b.betweenTasks || envelope.takenBy == 0) {
			return nil, frame.Invalidf("task_id", "%s has no open task yet: the next one has not reached it", role).WithFix("read your mail first")
		}
		if slices.ContainsFunc(b.owed, func(l *pending) bool { return l.purpose == forNotice && l.task != "" }) {
			return nil, frame.Invalidf("task_id", "one of %s's tasks has just been cancelled, so say which you mean; the open one is %s", role, t.id)
		}
		return t, nil
	}
	id, err := s.wholeID(tx, id)
	if err != nil {
		return nil, err
	}
	t := s.taskOrItsMessage(tx, id)
	switch {
	case t == nil:
		return nil, noSuchTask(id)
	case t.holder != role:
		return nil, notYours("task %s is held by %s, not by %s", t.id, t.holder, role).
			WithFix("leave task_id out to mean your open task; one that you gave can only be cancelled")
	case slices.Contains(b.elsewhere, t):
		return nil, notYours("task %s belongs to the project %s, and waits for a %s there", t.id, t.project, role).
			WithFix("leave it open, or ask your person to run `bedsit cancel %s`", frame.ShortID(t.id))
	case t.outcome == "" && t != b.current():
		return nil, frame.Invalidf("task_id", "task %s is still in line; the open task is %s", t.id, b.current().id).WithFix("complete that one first")
	}
	return t, nil
}

// taskOrItsMessage also takes the id of a message that assigns the task, since the two are easily confused.
func (s *Store) taskOrItsMessage(tx *ledger.Tx, id string) *task {
	m, found := header(tx, s.seqOf(tx, id))
	if found && m.kind() == frame.Task {
		id = m.task
	}
	return s.task(tx, id)
}

// Handoff sends a draft as a child of the sender's open task, which stays open.
func (s *Store) Handoff(tx *ledger.Tx, parentID string, d Draft) ([]frame.Sent, error) {
	first, err := s.repeated(tx, d.From, d.Retry)
	if first != nil || err != nil {
		return first, err
	}
	parent, err := s.held(tx, d.From, parentID)
	switch {
	case err != nil:
		return nil, frame.Invalidf("task_id", "%s", frame.AsError(err).Cause()).WithFix("to give new work, send a task")
	case parent.outcome != "":
		return nil, frame.Invalidf("task_id", "task %s has ended as %s, and cannot be handed on", parent.id, parent.outcome).WithFix("to give new work, send a task")
	case parent.hop >= parent.budget:
		return nil, frame.Invalidf("hop_budget", "task %s has used its budget of %d handoffs", parent.id, parent.budget).
			WithFix("do it yourself, or complete it as blocked")
	case slices.Contains(d.To, d.From):
		return nil, frame.Invalidf("to", "%s holds this task already", d.From).WithFix("name another role")
	}
	d.Kind, d.parent = frame.Task, parent
	return s.Send(tx, d)
}

// Complete ends a role's task, and sends the result back. The first verdict stands.
// The outcome cancelled also ends a task that the role gave.
func (s *Store) Complete(tx *ledger.Tx, role string, r frame.ReportData, retry Retry) (frame.Completed, error) {
	first, err := s.repeated(tx, role, retry)
	if err := cmp.Or(err, checkReport(r)); err != nil {
		return frame.Completed{}, err
	}
	if first != nil {
		return frame.Completed{TaskID: first[0].TaskID}, nil
	}
	r.TaskID, err = s.wholeID(tx, r.TaskID)
	if err != nil {
		return frame.Completed{}, err
	}
	given := s.taskOrItsMessage(tx, r.TaskID)
	if given != nil && given.sender == role && given.holder != role && r.Outcome == frame.Cancelled {
		return s.cancel(tx, given, role, r.Head, retry), nil
	}
	t, err := s.held(tx, role, r.TaskID)
	if err != nil {
		return frame.Completed{}, err
	}
	if t.outcome != "" {
		return t.alreadyEnded(), nil
	}
	b := s.box(role)
	s.markDelivered(tx, b, t.envelope) // a result is the best of receipts
	b.betweenTasks = true
	s.endTask(tx, t, role, r, retry)
	return frame.Completed{TaskID: t.id}, nil
}

// HasEnded reports whether a task was a role's, and has ended.
func (s *Store) HasEnded(tx *ledger.Tx, role, id string) bool {
	t := s.task(tx, id)
	return t != nil && t.holder == role && t.outcome != ""
}

// PassOnLateResult sends a result for a task that had ended as a note, unless it
// repeats the verdict, and reports whether it did. It may be meant for the
// role's open task, so that one's sender gets it too.
func (s *Store) PassOnLateResult(tx *ledger.Tx, role string, r frame.ReportData) bool {
	ended, open := s.taskOrItsMessage(tx, r.TaskID), s.box(role).current()
	if ended == nil || ended.outcome == r.Outcome && ended.head == headOf(r) {
		return false
	}
	intro := fmt.Sprintf("This result (%s) came for task %s, which had already ended as %s.", r.Outcome, ended.id, ended.outcome)
	tasks := []*task{ended}
	if open != nil {
		intro += fmt.Sprintf(" It may be meant for task %s, which stays open.", open.id)
		if open.sender != ended.sender {
			tasks = append(tasks, open)
		}
	}
	for _, t := range tasks {
		s.post(tx, message{purpose: forNote, from: role, to: t.sender, text: intro + "\n\n" + resultText(r), depth: t.depth})
	}
	return true
}

func checkReport(r frame.ReportData) error {
	switch {
	case !slices.Contains([]frame.Outcome{frame.OutcomeDone, frame.Failed, frame.Cancelled, frame.OutcomeBlocked}, r.Outcome):
		return frame.Invalidf("outcome", "the outcome is %q", safetext.Cut(string(r.Outcome), 40)).
			WithFix("use done, failed, cancelled or blocked")
	case len(r.Details) > frame.MaxDetails:
		return frame.Invalidf("details", "the details have %d bytes, over the limit of %d (64 KiB)", len(r.Details), frame.MaxDetails).
			WithFix("save them to a file and name it in files")
	case len(r.Head) > frame.MaxDetails:
		return frame.Invalidf("head", "the summary has %d bytes, over the limit of %d (64 KiB)", len(r.Head), frame.MaxDetails).
			WithFix("keep it to one line")
	case len(r.Files) > maxFiles || len(strings.Join(r.Files, "")) > frame.MaxDetails:
		return frame.Invalidf("files", "name at most %d files, in at most 64 KiB", maxFiles).WithFix("name their folder instead")
	}
	for _, file := range r.Files {
		if !filepath.IsAbs(file) {
			return frame.Invalidf("files", "%q is not an absolute path", safetext.Cut(file, 200)).WithFix("give the whole path, from /")
		}
	}
	return nil
}

var factsMark = lazy.Regexp(`(?i)\[\s*bedsit\s+saw\s*\]`)

func resultText(r frame.ReportData) string {
	parts := slices.Compact([]string{r.Head, r.Details})
	if len(r.Files) > 0 {
		parts = append(parts, "Files:\n"+strings.Join(r.Files, "\n"))
	}
	for i := range parts { // only the sidecar's own paragraph may carry the mark
		parts[i] = factsMark().ReplaceAllLiteralString(parts[i], "[the agent says]")
	}
	parts = append(parts, r.Facts)
	return strings.ToValidUTF8(strings.Join(slices.DeleteFunc(parts, func(p string) bool { return p == "" }), "\n\n"), "\ufffd")
}

func headOf(r frame.ReportData) string { return safetext.Excerpt(cmp.Or(r.Head, r.Details), maxHead) }

func (s *Store) endTask(tx *ledger.Tx, t *task, by string, r frame.ReportData, retry Retry) {
	t.outcome, t.head, t.ended = r.Outcome, headOf(r), time.Now().UnixMilli()
	result := message{purpose: forResult, from: by, to: t.sender, task: t.id, text: resultText(r), report: &r, depth: t.depth, letterID: retry.letterID}
	t.result = s.postAnswering(tx, result, retry, advice{})
	t.save(tx)
	holder, sender := s.box(t.holder), s.box(t.sender)
	holder.tasks, sender.sent = without(holder.tasks, t), without(sender.sent, t)
	holder.elsewhere = without(holder.elsewhere, t)
	delete(s.open, t.id)
	s.touch(holder)
	s.endWaitsOn(t, frame.WaitSettled, t.result)
	s.TaskEnded.Emit(tx, EndedTask{ID: t.id, Sender: t.sender, Holder: t.holder, By: by, Outcome: t.outcome, Head: t.head})
}

// EndedTask is a task that has just ended.
type EndedTask struct {
	ID, Sender, Holder string
	// By is who ended it: its holder, the operator or the sidecar.
	By      string
	Outcome frame.Outcome
	Head    string
}

func without[T comparable](list []T, item T) []T {
	at := slices.Index(list, item)
	if at >= 0 {
		return slices.Delete(list, at, at+1)
	}
	return list
}

// Fail ends an open task that cannot be done, such as that of an agent that never started.
func (s *Store) Fail(tx *ledger.Tx, id, head, details string) {
	t := s.open[id]
	if t != nil {
		s.withdraw(tx, s.box(t.holder), t.envelope)
		s.endTask(tx, t, frame.Sidecar, frame.ReportData{Outcome: frame.Failed, Head: head, Details: safetext.Cut(details, frame.MaxDetails)}, Retry{})
	}
}
