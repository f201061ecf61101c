package mail

import (
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const maxWaitIDs = 1000

// setTargets points a wait at what its arguments name, and ends it if that has come already.
func (s *Store) setTargets(tx *ledger.Tx, w *Waiter, args frame.WaitArgs) error {
	ids := frame.Names(strings.Join(append([]string{args.ID}, args.IDs...), ",")).List()
	all := args.All || slices.Equal(ids, []string{frame.WaitAll})
	w.several = all || len(ids) > 1
	switch {
	case len(ids) > maxWaitIDs:
		return frame.Invalidf("ids", "one wait takes at most %d ids", maxWaitIDs).WithFix("wait for all")
	case args.All && len(ids) > 0:
		return frame.Invalidf("all", "give either ids or all")
	case all:
		s.awaitTasks(tx, w, s.outstanding(tx, w))
		return nil
	case len(ids) == 0 && args.ID != "":
		return noSuchTask(args.ID)
	case len(ids) == 0:
		return s.checkSender(w.on)
	}
	var tasks []*task
	for _, prefix := range ids {
		id, err := s.wholeID(tx, prefix)
		if err != nil {
			return err
		}
		t := s.taskOrItsMessage(tx, id)
		switch {
		case t == nil:
			return s.awaitReply(tx, w, id)
		case t.holder == w.role && t.outcome == "":
			return frame.Invalidf("id", "task %s is your own, so waiting cannot end it", t.id).WithFix("call complete")
		case !slices.ContainsFunc(tasks, func(other *task) bool { return other.id == t.id }):
			tasks = append(tasks, t)
		}
	}
	s.awaitTasks(tx, w, tasks)
	return nil
}

func (s *Store) checkSender(role string) error {
	if role == "" || role == frame.Operator {
		return nil
	}
	if frame.IsRemote(role) {
		_, err := s.Carrier.Find(role)
		return err
	}
	_, err := s.Lookup(role)
	return err
}

// outstanding returns the tasks that a waiter has given and has no result of yet, of the holders that its filters accept.
func (s *Store) outstanding(tx *ledger.Tx, w *Waiter) []*task {
	b := s.box(w.role)
	var tasks []*task
	for _, l := range b.owed {
		if l.purpose == forResult && !l.fetched {
			tasks = append(tasks, s.task(tx, l.task))
		}
	}
	return slices.DeleteFunc(append(tasks, b.sent...), func(t *task) bool {
		return t == nil || t.holder == w.role || w.on != "" && w.on != t.holder || w.among != nil && !w.among(t.holder)
	})
}

func (s *Store) awaitTasks(tx *ledger.Tx, w *Waiter, tasks []*task) {
	var lastResult int64
	w.on = ""
	for _, t := range tasks {
		since := t.first
		if w.role == frame.Operator && !t.asked { // its notes so far are answered, though they may be unread
			since = s.last
		}
		w.tasks, lastResult = append(w.tasks, awaitedTask{t.id, t.holder, since}), max(lastResult, t.result)
		if t.outcome != "" {
			continue
		}
		// An agent that has read the notice and waits again means to.
		notice, found := header(tx, t.notice)
		l := s.box(w.role).pendingAt(t.notice)
		unseen := l != nil && !l.fetched && !w.watchesOnly()
		if found && (unseen || w.role == frame.Operator && notice.purpose == forGone) {
			w.finish(endOf(notice.purpose), t.notice)
		}
	}
	if s.allEnded(w) {
		w.finish(frame.WaitSettled, lastResult)
	}
}

func (s *Store) awaitReply(tx *ledger.Tx, w *Waiter, id string) error {
	note, found := header(tx, s.seqOf(tx, id))
	switch {
	case !found:
		return noSuchTask(id)
	case w.several:
		return frame.Invalidf("ids", "%s is a note, and a wait for several ids takes only tasks", id).WithFix("wait for its reply alone")
	case note.from != w.role:
		return frame.Invalidf("id", "note %s was sent by %s", id, note.from).WithFix("wait for the reply to one of your own")
	}
	w.on, w.after = note.to, note.seq
	for m := range s.scan(tx, []string{between(w.on, w.role)}, note.seq, true) {
		if m.from == w.on && m.to == w.role {
			s.consider(w, &m)
		}
		if w.end != "" {
			break
		}
	}
	if isWithdrawn(tx, note.seq) {
		s.endWaitForReply(w)
	}
	return nil
}
