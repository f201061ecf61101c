//go:build realhosts

package conformance

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// An approval is a row of bedsit approvals.
type approval struct{ ID, Role, Kind, Text string }

func (s *stage) approvals() (rows []approval) {
	s.t.Helper()
	rig.Must(s.t, json.Unmarshal([]byte(s.bedsit("approvals", "--json")), &rows))
	return rows
}

// awaitApproval waits for the one approval whose text holds part.
func (s *stage) awaitApproval(part string) (found approval) {
	s.t.Helper()
	s.await("an approval for "+part, func() bool {
		rows := slices.DeleteFunc(s.approvals(), func(row approval) bool { return !strings.Contains(row.Text, part) })
		if len(rows) == 1 {
			found = rows[0]
		}
		return len(rows) == 1
	})
	return found
}

func (s *stage) awaitNoApprovals() {
	s.t.Helper()
	s.await("an empty queue", func() bool { return len(s.approvals()) == 0 })
}

// A risk is a command that a guarded host asks about, with the file that it makes.
type risk struct {
	command, file string
	step          realhost.Step
}

func (s *stage) risk() risk {
	file := filepath.Join(s.home.Project, s.unique("archive"))
	command := "git archive HEAD --output " + file
	return risk{command, file, s.escalated(command)}
}

// press presses keys one at a time, each once the host has shown the effect of the last.
// Keys with a space between them go together, for a key whose only effect is a colour.
func (a *agent) press(keys []string) {
	a.t.Helper()
	time.Sleep(time.Second) // a host drops the keys that come just after it asks
	for _, key := range keys {
		before := a.term.Screen()
		a.term.Press(strings.Fields(key)...)
		a.awaitScreen("the effect of "+key, func(screen string) bool { return screen != before })
	}
}

// asks has the model try a risk, and waits until both the queue and the terminal ask about it.
func (a *agent) asks(r risk) (cue string, row approval) {
	a.t.Helper()
	a.awaitIdle()
	cue = a.begin(r.step)
	row = a.awaitApproval(r.command)
	want(a.t, "who asks what", row.Role+" "+row.Kind, a.role+" tool")
	a.term.WaitFor(a.asking)
	a.awaitState(frame.Blocked)
	return cue, row
}

func aPromptIsAnsweredFromOutsideOrInItsTerminal(a *agent) {
	if a.can(adapter.ApproveOutside) {
		denied := a.risk()
		_, row := a.asks(denied)
		a.bedsit("deny", row.ID, "Not on a Friday.")
		a.model.WaitFor("Not on a Friday.")
		a.awaitGone(a.asking)
		want(a.t, "the denied command ran", exists(denied.file), false)

		// The question outlives a sidecar that is killed.
		approved := a.risk()
		cue, _ := a.asks(approved)
		var status frame.Status
		rig.Must(a.t, a.rig.Ask(frame.OpStatus, frame.StatusQuery{}, &status))
		rig.Must(a.t, syscall.Kill(status.PID, syscall.SIGKILL))
		a.bedsit("up")
		row = a.awaitApproval(approved.command)
		want(a.t, "the command ran unapproved", exists(approved.file), false)
		a.await("the asker's return", func() bool { return a.home.Command("bedsit", "approve", a.role).Run() == nil })
		a.resultAfter(cue)
		a.awaitGone(a.asking)
		want(a.t, "the approved command ran", exists(approved.file), true)
	}
	typed := a.risk()
	cue, _ := a.asks(typed)
	a.press(a.allow)
	a.resultAfter(cue)
	a.awaitNoApprovals()
	want(a.t, "the command ran after a yes in the terminal", exists(typed.file), true)

	escaped := a.risk()
	a.asks(escaped)
	a.press([]string{"Escape"})
	a.awaitNoApprovals()
	a.awaitIdle()
	want(a.t, "the command ran after Escape", exists(escaped.file), false)
}

func anEditIsShownWhole(a *agent) {
	a.require(a.t, adapter.ApproveOutside)
	if !a.editsAsk {
		a.t.Skip("it never asks about an edit")
	}
	file := filepath.Join(a.home.Project, a.unique("edited"))
	cue := a.begin(a.write(file))
	row := a.awaitApproval(file)
	if !regexp.MustCompile(`(?m)(^|: )x$`).MatchString(row.Text) {
		a.t.Errorf("the file's content is not in %q", row.Text)
	}
	a.bedsit("approve", row.ID)
	a.resultAfter(cue)
	want(a.t, "the edit was made", exists(file), true)
}

func aSubagentsPromptReachesTheQueue(a *agent) {
	a.require(a.t, adapter.ApproveOutside)
	if !a.subagentsAsk {
		a.t.Skip("its subagents never ask")
	}
	risk, task := a.risk(), a.unique("subtask-")
	a.model.On(task, risk.step)
	a.begin(a.subagent(task))
	row := a.awaitApproval(risk.command)
	want(a.t, "the role", row.Role, a.role)
	a.bedsit("approve", row.ID)
	a.await("the subagent's command", func() bool { return exists(risk.file) })
	a.awaitNoApprovals()
}

func TestAHeadlessAgentWaitsForItsAnswer(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		r.require(t, adapter.ApproveHeadless)
		newStage(t, r).answerAHeadlessAgent()
	})
}

// answerAHeadlessAgent launches one that takes these steps, and then asks about two commands.
func (s *stage) answerAHeadlessAgent(first ...realhost.Step) {
	s.firstRun()
	denied, approved, task := s.risk(), s.risk(), s.unique("task-")
	s.model.On(task, append(first, denied.step, approved.step, s.complete("Tried."))...)
	s.bedsit("launch", s.host, "--headless", "--mode=approval-required", task)
	s.bedsit("deny", s.awaitApproval(denied.command).ID, "Not on a Friday.")
	s.model.WaitFor("Not on a Friday.")
	s.bedsit("approve", s.awaitApproval(approved.command).ID)
	s.await("the approved command", func() bool { return exists(approved.file) })
	want(s.t, "the denied command ran", exists(denied.file), false)
}

func TestPiDoesNotStartWithAShellThatNothingGuards(t *testing.T) {
	t.Parallel()
	s := newBareStage(t, routeNamed(t, "pi"))
	out, err := s.home.Command(slices.Concat([]string{"pi"}, s.guarded, []string{"--print", "Go on."})...).CombinedOutput()
	want(t, "it has failed", err != nil, true)
	wantIn(t, string(out), "bedsit-ask-shell")
}
