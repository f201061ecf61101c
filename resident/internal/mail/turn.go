package mail

import (
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Arrived follows a new session taking a role's claim. What its predecessor
// did not confirm goes out again, and so does the open task. After a
// replacement, which is a person's doing, the task starts no turn.
func (s *Store) Arrived(tx *ledger.Tx, role string, replacement bool) {
	b := s.box(role)
	b.endPromptWatch()
	b.turnState = turnState{state: frame.Idle, waiters: b.waiters}
	b.loop, b.guarded = loopCount{}, guardState{}
	s.followProject(tx, b)
	if !replacement {
		s.reportElsewhere(tx, b)
	}
	s.touch(b)
	s.recall(b, func(*pending) bool { return true })
	for _, t := range b.tasks {
		t.asked = false
		t.clearNotice(tx)
	}
	s.Halted.Emit(tx, Standstill{Role: role})
	t := b.current()
	if t == nil || t.attempt == 0 && b.pendingAt(t.envelope) != nil {
		return // nobody has seen it, so the first envelope is still right
	}
	first, _ := header(tx, t.first) // an open task's messages are never pruned
	again := withBody(tx, first)
	again.purpose, again.deliver, again.wake, again.depth = forAgain, "", wakeNow, 0
	again.letterID = ""
	if replacement {
		again.wake = wakeNever
	}
	s.withdraw(tx, b, t.envelope)
	t.envelope, t.attempt, t.idled = s.post(tx, again), t.attempt+1, 0
	t.save(tx)
}

// left follows a role losing its holder; why follows its name, as in "has quit".
// Its tasks stay open, and whoever gave them is told.
func (s *Store) left(tx *ledger.Tx, role, why string) {
	b := s.box(role)
	b.endPromptWatch()
	s.withdrawBlocked(tx, b)
	s.recall(b, func(*pending) bool { return true })
	for _, tasks := range bySender(b.tasks) {
		text := fmt.Sprintf("%s %s with task %s open (%s). The task stays open, and is assigned again when the role is next taken up.", role, why, tasks[0].id, tasks[0].title)
		more := len(tasks) - 1
		if more > 0 {
			text += fmt.Sprintf(" So do %d more of yours.", more)
		}
		if b.failure != "" {
			text += "\nIts last turn failed: " + b.failure
		}
		s.tellSender(tx, forGone, text, tasks...)
	}
	s.endWaitsFor(b, frame.WaitGone, role+" is gone. What you sent it is kept.", nil)
	s.Halted.Emit(tx, Standstill{Role: role, Why: frame.WaitGone, Text: role + " " + why + "."})
}

// tellSender sends one notice about tasks that have one sender, and returns its seq.
func (s *Store) tellSender(tx *ledger.Tx, why purpose, text string, tasks ...*task) int64 {
	first := tasks[0]
	return s.postAbout(tx, message{purpose: why, from: frame.Sidecar, to: first.sender, task: first.id, text: text, depth: first.depth}, tasks)
}

func (s *Store) postAbout(tx *ledger.Tx, m message, tasks []*task) int64 {
	why, notice := m.purpose, s.post(tx, m)
	for _, t := range tasks {
		if why != forBlocked { // which passes by itself
			t.notice = notice
			t.save(tx)
		}
		s.endWaitsOn(t, endOf(why), notice)
	}
	return notice
}

// Report is an activity and the role that declared it.
type Report struct {
	Role string
	frame.Activity
}

// Activity records what a session is doing, and returns the mail it pulls and
// the nudge it has earned. One that cannot be given a nudge earns none.
func (s *Store) Activity(tx *ledger.Tx, role string, a frame.Activity, by core.ClientID, nudgeable bool) (pulled frame.Pulled) {
	s.Reported.Emit(tx, Report{role, a})
	b := s.box(role)
	wasInTurn := b.state != frame.Idle
	if a.Prompt != nil || a.State == frame.Idle && b.mayBeInTurn() {
		b.leaveWaitsBehind()
	}
	afterRestart := b.stateLost
	b.stateLost = b.stateLost && a.State == ""
	if a.State != "" && (a.State != b.state || b.paused) {
		s.setState(tx, b, a.State)
	}
	if a.Prompt != nil {
		s.prompted(tx, b, *a.Prompt)
	}
	if a.Trouble != nil {
		s.setReason(b, &b.unconfirmable, safetext.Excerpt(*a.Trouble, 1000))
	}
	turnEnds := wasInTurn && b.state == frame.Idle
	betweenTurns := !wasInTurn && (a.State == frame.Idle || a.Prompt != nil)
	if turnEnds || betweenTurns {
		// A tool's result that was not confirmed by now never reached the model.
		s.recall(b, func(l *pending) bool { return l.fetched })
	}
	failed := a.Failure != "" && a.State == frame.Idle
	if failed {
		s.turnFailed(tx, b, a.Failure, afterRestart)
	} else if turnEnds && !a.Aborted {
		s.turnSucceeded(tx, b)
	}
	s.hold(tx, b, a.Holding, by)
	s.recheck(tx, role)
	if a.Pull != nil {
		midTurn := wasInTurn && !turnEnds && a.Prompt == nil
		pulled.Mail = s.pull(tx, b, *a.Pull, midTurn, b.state == frame.Idle && a.Prompt == nil, by)
	}
	if turnEnds && nudgeable && !a.Aborted && !failed && len(pulled.Mail) == 0 {
		pulled.Nudge = s.turnEnded(tx, b)
		b.nudged = pulled.Nudge != ""
	}
	if a.State == frame.Idle && a.Pull != nil && (len(pulled.Mail) > 0 || pulled.Nudge != "") {
		b.state = frame.Busy
	}
	if b.state == frame.Busy {
		b.unwakeable, b.knowAsleep, b.nudged, b.failureReported = "", nil, false, false
		if b.blockedBy == "" {
			s.Halted.Emit(tx, Standstill{Role: role})
		}
	} else if a.Unwakeable != nil { // only now is it known that no mail continues the turn
		s.cannotWake(tx, b, safetext.Excerpt(*a.Unwakeable, 200))
	}
	return pulled
}

// setReason leaves a role alone if nothing changes: hosts repeat their reasons, and a touch removes its no-mail file.
func (s *Store) setReason(b *box, reason *string, now string) {
	if *reason != now {
		*reason = now
		s.touch(b)
	}
}

func (s *Store) setState(tx *ledger.Tx, b *box, state frame.State) {
	switch {
	case state == b.state:
	case state == frame.Blocked:
		s.watchPrompt(b)
	case b.state == frame.Blocked:
		b.endPromptWatch()
		s.withdrawBlocked(tx, b)
	}
	b.state, b.declares, b.paused = state, true, false
	s.touch(b)
}

// cannotWake tells those whose sends were answered before this was known. The notice wakes none of them.
func (s *Store) cannotWake(tx *ledger.Tx, b *box, why string) {
	news := b.unwakeable == "" && why != ""
	s.setReason(b, &b.unwakeable, why)
	for _, w := range s.waiters {
		s.endWaitOnSleeper(w)
	}
	told := map[string]bool{b.role: true}
	for _, l := range b.owed {
		if news && wantsTurn(l) && !told[l.from] && l.from != sidecarOf(l.from) {
			told[l.from] = true
			s.post(tx, message{purpose: forNotice, from: frame.Sidecar, to: l.from, text: b.asleep(), wake: wakeNever, depth: s.box(l.from).loop.depth})
			s.Halted.Emit(tx, b.sleep(l.from))
		}
	}
}

func (b *box) asleep() string {
	return fmt.Sprintf("%s cannot be woken (%s). Your mail is kept for its next turn.", b.role, b.obstacle())
}

// prompted takes a prompt as the receipt for the messages it carries, or else as a person's.
func (s *Store) prompted(tx *ledger.Tx, b *box, prompt string) {
	ours := strings.Contains(prompt, launcher.Prompt)
	for line := range strings.Lines(prompt) {
		rest, marked := strings.CutPrefix(line, frame.Mark)
		if marked {
			id, _, _ := strings.Cut(strings.TrimSpace(rest), "]")
			s.confirm(tx, b, s.seqOf(tx, id))
			ours = true
		}
	}
	if !ours && !s.confirmMentioned(tx, b, prompt) {
		s.personSpoke(tx, b)
	}
	b.trouble, b.paused = "", false
	s.touch(b)
}

// confirmMentioned is for a prompt that has ids and no headers. A quoted line
// is some body's text, and is no receipt.
func (s *Store) confirmMentioned(tx *ledger.Tx, b *box, prompt string) (found bool) {
	for line := range strings.Lines(prompt) {
		if strings.HasPrefix(line, quoteMark) {
			continue
		}
		for _, id := range uuidPattern().FindAllString(line, -1) {
			seq := s.seqOf(tx, id)
			if seq != 0 {
				s.confirm(tx, b, seq)
				found = true
			}
		}
	}
	return found
}

var uuidPattern = lazy.Regexp(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// stallTurns is how many turns may leave a task open before its sender is told.
const stallTurns = 2

// turnEnded returns the nudge for the first turn that leaves a task open, and tells the sender of the second.
func (s *Store) turnEnded(tx *ledger.Tx, b *box) (nudge string) {
	t := b.current()
	if t == nil || t.idled >= stallTurns || b.pendingAt(t.envelope) != nil {
		return ""
	}
	// Ending a turn to wait for an answer, or for work given out since, is no neglect.
	n := len(b.sent)
	if t.asked || len(s.Approvals.OpenFor(b.role)) > 0 || n > 0 && b.sent[n-1].first > t.first {
		return ""
	}
	t.idled++
	if t.idled == stallTurns {
		text := b.role + " has twice ended its turn without a result"
		s.tellSender(tx, forStalled, fmt.Sprintf("%s for task %s (%s). The task stays open; write to it or ask your person.", text, t.id, t.title), t)
		s.Halted.Emit(tx, Standstill{Role: b.role, Why: frame.WaitStalled, Text: text + ".", Sender: t.sender})
		return ""
	}
	t.save(tx)
	return fmt.Sprintf("%s] Your turn ended with task %s from %s still open. If it is finished or cannot be done, call the complete tool now. Otherwise carry on.", frame.Mark, t.id, t.sender)
}

// OpenTask returns the id of the task that a role works on, or "".
func (s *Store) OpenTask(role string) string {
	t := s.box(role).current()
	if t != nil {
		return t.id
	}
	return ""
}
