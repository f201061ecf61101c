package mail

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// listedTasks is how many tasks the text of a wait spells out.
const listedTasks = 20

// waitAnswer gives a wait its message, after any older mail that has not gone out.
func (s *Store) waitAnswer(tx *ledger.Tx, b *box, w *Waiter) (answer Answer[frame.Waited]) {
	answer.Data.End = w.end
	if w.leftBehind {
		answer.Text = cmp.Or(w.reason, "Mail has come. The turn that began this wait is over, so the mail is delivered by itself.")
		return answer
	}
	var fetched Answer[frame.Page]
	if w.role != frame.Operator { // a command prints one message, so it takes only that
		fetched = s.fetch(tx, b, b.ready(nil), w.by)
	}
	answer.Receipts, answer.Attachments = fetched.Receipts, fetched.Attachments
	parts := []string{fetched.Text}
	m, found := header(tx, w.trigger)
	if found {
		m = withText(tx, m, whole)
		parts = append(parts, s.addTrigger(tx, w, &m, &answer))
	} else {
		answer.Data.Reason, parts = w.reason, []string{w.reason, fetched.Text}
	}
	if found && s.isFromHolder(w, &m) {
		parts = append(parts, fmt.Sprintf("The task of %s stays open, and it is not reminded of it until you write to it. Answer with send, then wait again.", m.from))
	}
	var summary string
	answer.Data.Tasks, summary = s.progress(tx, w)
	if w.several || w.end == frame.WaitSettled && !found { // the result may have been pruned
		parts = append(parts, summary)
	}
	if w.end == frame.WaitSettled {
		answer.Data.Outcome = overallOutcome(answer.Data.Tasks)
	}
	answer.Text = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
	return answer
}

// addTrigger adds the message that ended a wait to its answer, and returns its text unless the answer has that already.
func (s *Store) addTrigger(tx *ledger.Tx, w *Waiter, m *message, answer *Answer[frame.Waited]) string {
	entry := s.entry(tx, m, 0)
	answer.Data.Message, answer.Data.Outcome = &entry, entry.Outcome
	if w.end != frame.WaitSettled && w.end != frame.WaitMail {
		answer.Data.Reason = safetext.Cut(m.text, toolText)
	}
	if slices.Contains(answer.Receipts, entry.ID) {
		return ""
	}
	// A command prints the results of several tasks one by one, and a holder's note only in passing.
	leftUnread := w.watchesOnly() || w.role == frame.Operator && (w.several && m.purpose == forResult || s.isFromHolder(w, m))
	b := s.box(w.role)
	l := b.pendingAt(m.seq)
	if l != nil && !leftUnread {
		b.handOut(l, w.by)
		l.fetched, answer.Receipts = true, append(answer.Receipts, entry.ID)
	} else if l != nil && w.role == frame.Operator && m.purpose == forNote {
		l.shownBy = append(l.shownBy, w.by)
	}
	text, attachments := s.asText(tx, m, 0, toolText)
	answer.Attachments = append(answer.Attachments, attachments...)
	return text
}

// progress tells how far each of a wait's tasks is, as data and as text.
func (s *Store) progress(tx *ledger.Tx, w *Waiter) (tasks []frame.TaskProgress, text string) {
	var lines []string
	for _, awaited := range w.tasks {
		t := s.task(tx, awaited.id)
		if t == nil { // it has ended and been pruned
			continue
		}
		tasks = append(tasks, frame.TaskProgress{TaskID: t.id, Holder: t.holder, Outcome: t.outcome})
		if len(lines) < listedTasks {
			lines = append(lines, s.progressLine(t))
		}
	}
	more := len(tasks) - len(lines)
	if more > 0 {
		lines = append(lines, fmt.Sprintf("There are %d more tasks.", more))
	}
	if len(tasks) == 0 && w.several {
		return nil, "No task that you gave is open."
	}
	return tasks, strings.Join(lines, "\n")
}

func (s *Store) progressLine(t *task) string {
	if t.outcome != "" {
		return fmt.Sprintf("Task %s ended as %s (%s): %q", t.id, t.outcome, t.holder, safetext.Excerpt(t.head, shortQuestion))
	}
	info := frame.RoleInfo{Role: t.holder, State: frame.Offline}
	role := s.claims.Role(t.holder)
	if role != nil {
		info.State = s.RoleState(role)
	} else if frame.IsRemote(t.holder) {
		known, _ := s.Carrier.Find(t.holder) // one that is not known counts as offline
		if known.Away != "" {
			return fmt.Sprintf("Task %s is open; %s holds it, and the machine %s", t.id, t.holder, known.Away)
		}
		info.State = known.State
	}
	s.Describe(&info)
	return strings.TrimSuffix(fmt.Sprintf("Task %s is open; %s is %s, and %s", t.id, t.holder, info.State, info.Attention), ", and ")
}

// overallOutcome is done if every task is, and else the first outcome that is not.
func overallOutcome(tasks []frame.TaskProgress) frame.Outcome {
	for _, t := range tasks {
		if t.Outcome != frame.OutcomeDone {
			return t.Outcome
		}
	}
	return frame.OutcomeDone
}

// fetch hands out messages in a tool's result.
func (s *Store) fetch(tx *ledger.Tx, b *box, messages iter.Seq[*pending], by core.ClientID) (result Answer[frame.Page]) {
	var texts []string
	mail, more := s.fill(tx, b, messages, toolText, by, true)
	for _, assign := range mail {
		texts, result.Receipts = append(texts, assign.Text), append(result.Receipts, assign.Envelope.ID)
		result.Attachments = append(result.Attachments, assign.Attachments...)
	}
	result.Data.More = more
	if more {
		texts = append(texts, "There is more unread mail; call read.")
	}
	result.Text = strings.Join(texts, "\n\n")
	return result
}
