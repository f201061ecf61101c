package land

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

// A worker is the live agent in a landing's worktree. Its role is empty if there is none.
type worker struct {
	role, launcher string
	hasTask, busy  bool
}

// workersIn lists the live agents in a landing's worktree. Only a job may call it.
func (s *Feature) workersIn(l *landing) (list []worker) {
	for role := range s.Claims.Roles() {
		if role.Held() && (files.Within(role.MountedIn, l.Path) || files.Within(role.Cwd, l.Path)) {
			list = append(list, worker{role.Name, role.LaunchedBy, s.mail.OpenTask(role.Name) != "", s.mail.RoleState(role) != frame.Idle})
		}
	}
	return list
}

// workerIn prefers the agent that the landing knows, and then one that was launched.
func (s *Feature) workerIn(l *landing) (found worker) {
	for _, w := range s.workersIn(l) {
		if w.role == l.Worker {
			return w
		}
		if found.launcher == "" {
			found = w
		}
	}
	return found
}

// mender is who can do something about a failure.
type mender bool

const (
	itsWorker mender = true
	nobody    mender = false
)

// fail hands a landing back to its worker if that can help, and else ends it.
func (s *Feature) fail(ctx context.Context, l *landing, outcome frame.LandOutcome, detail string, by mender) {
	s.update(ctx, l, func(tx *ledger.Tx, now *landing) {
		now.Outcome, now.Detail = outcome, safetext.Cut(strings.ToValidUTF8(detail, "?"), 8<<10)
		if by == itsWorker {
			s.handBack(tx, now)
		}
		if now.Task == "" {
			s.end(tx, now)
		} else { // it is tried again after that task
			s.store(tx, now, waiting)
		}
	})
}

// handBack gives the live worker the task of mending a landing, if the asker may, and sets l.Task.
func (s *Feature) handBack(tx *ledger.Tx, l *landing) {
	inside := s.workerIn(l)
	if l.Task != "" || inside.role == "" || inside.role == l.Asker {
		return
	}
	if l.HandBacks == maxHandBacks {
		l.Detail += fmt.Sprintf("\n%s has tried twice to mend it, and is not asked again.", inside.role)
		return
	}
	sent, err := s.mail.Send(tx, mail.Draft{From: l.Asker, To: []string{inside.role}, Kind: frame.Task, Text: mendingTask(l)})
	if err != nil {
		l.Detail += fmt.Sprintf("\nIt could not be handed back to %s: %s", inside.role, reason(err))
		return
	}
	l.Task, l.Worker = sent[0].TaskID, inside.role
	l.HandBacks++
}

func mendingTask(l *landing) string {
	steps := "Mend that in your worktree, and use the worktree tool's commit."
	switch l.Outcome {
	case frame.LandConflict:
		steps = "Use the worktree tool's sync, edit the files in conflict until no markers remain, and use its commit."
	case frame.LandTestsFailed:
		steps = "Use the worktree tool's sync to get " + l.Target + ", then make run_tests pass in your worktree."
	}
	return fmt.Sprintf("bedsit could not land your branch %s on %s. %s\n\n%s Then complete this task as done, and bedsit tries again.", l.Branch, l.Target, l.Detail, steps)
}

// end ends a landing, and tells those who are not waiting for it.
func (s *Feature) end(tx *ledger.Tx, l *landing) {
	s.store(tx, l, ended)
	s.tellAsker(tx, l)
	if l.Outcome.OK() {
		return
	}
	launcher := s.workerIn(l).launcher
	if launcher != "" && launcher != l.Asker {
		s.mail.Notify(tx, launcher, describe(l.report()))
	}
}

// taskEnded queues the landing that waited for a task, if that is done.
func (s *Feature) taskEnded(tx *ledger.Tx, task mail.EndedTask) {
	for _, l := range open(tx, func(l *landing) bool { return l.Task == task.ID }) {
		l.Task = ""
		switch {
		case l.State != waiting:
			l.save(tx)
		case task.Outcome == frame.OutcomeDone:
			l.Summary = task.Head
			s.requeue(tx, l)
		case l.Outcome == "": // the task's result has told the launcher
			l.Outcome, l.Detail = frame.LandRefused, fmt.Sprintf("Its task ended as %s.", task.Outcome)
			s.store(tx, l, ended)
		default:
			l.Detail += fmt.Sprintf("\nThe task of mending it ended as %s: %s", task.Outcome, task.Head)
			s.end(tx, l)
		}
	}
}

// workerLeft fails the task of mending a landing when its worker is gone, which ends the landing.
func (s *Feature) workerLeft(tx *ledger.Tx, left roles.Departure) {
	for _, l := range open(tx, func(l *landing) bool { return l.Worker == left.Name && l.Task != "" && l.Task != l.LaunchTask }) {
		s.mail.Fail(tx, l.Task, left.Name+" "+left.Why+".", "")
	}
}

// describe words a landing for a person or a model.
func describe(l frame.Landing) string {
	text := map[frame.LandOutcome]string{
		frame.Landed:     fmt.Sprintf("Landed %s on %s as %.12s.", l.Branch, l.Into, l.Commit),
		frame.LandEmpty:  fmt.Sprintf("%s has nothing that %s lacks.", l.Branch, l.Into),
		frame.LandQueued: fmt.Sprintf("%s is queued for %s.", l.Branch, l.Into),
	}[l.Outcome]
	text = strings.TrimSpace(cmp.Or(text, fmt.Sprintf("%s did not land (%s):", cmp.Or(l.Branch, "The worktree"), l.Outcome)) + " " + l.Detail)
	if l.HandedTo != "" {
		return text + "\n" + l.HandedTo + " has the task of mending it. It is queued again when that is done, and a note says how it ends."
	}
	if l.Outcome == frame.LandConflict {
		return text + fmt.Sprintf("\nRun `bedsit worktree sync %s`, edit those files there, and land it again.", l.Branch)
	}
	return text
}

// reason is an error's text without its code.
func reason(err error) string {
	if frame.CodeOf(err) == "" {
		return err.Error()
	}
	return frame.AsError(err).Message
}
