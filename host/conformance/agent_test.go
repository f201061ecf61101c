//go:build realhosts

package conformance

import (
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// promptPrefix starts the prompts that the scenarios type.
const promptPrefix = "prompt-"

// An agent is the stage's host, running in a terminal.
type agent struct {
	*stage
	term *realhost.Terminal
	role string
	// lastAnswer is the text that ended the latest prompt's turn.
	lastAnswer string
}

// start starts the host with further arguments, and returns once it has a role and is idle.
func (s *stage) start(args ...string) *agent {
	s.t.Helper()
	known := s.roleNames()
	a := &agent{stage: s, role: s.unique("worker")}
	a.term = s.home.Terminal(append(s.argv(a.role), args...)...)
	s.ready(a.term)
	if !s.can(adapter.RoleAtStart) {
		a.prompt()
	}
	if !s.can(adapter.NamedRole) {
		a.role = s.newRole(known)
	}
	a.awaitIdle()
	return a
}

func (a *agent) info() frame.RoleInfo { return a.roleInfo(a.role) }

// settled is info, once the terminal has the conversation that its prompts go to.
func (a *agent) settled() frame.RoleInfo {
	a.t.Helper()
	if a.opensEmpty {
		a.turn()
	}
	return a.info()
}

func (a *agent) awaitState(state frame.State) {
	a.t.Helper()
	a.await(a.role+" to be "+string(state), func() bool { return a.info().State == state })
}

func (a *agent) awaitScreen(what string, shows func(screen string) bool) {
	a.t.Helper()
	a.await("the screen to show "+what, func() bool { return shows(a.term.Screen()) })
}

func (a *agent) awaitGone(text string) {
	a.t.Helper()
	a.awaitScreen("no "+text, func(screen string) bool { return !strings.Contains(screen, text) })
}

// awaitIdle waits until the host and the sidecar agree that no turn runs.
func (a *agent) awaitIdle() {
	a.t.Helper()
	a.await(a.role+" to be idle", func() bool {
		return a.info().State == frame.Idle && !strings.Contains(a.term.Screen(), a.working)
	})
}

// begin types a prompt that the model answers with steps, and returns once the model has it.
func (a *agent) begin(steps ...realhost.Step) (cue string) {
	a.t.Helper()
	cue = a.unique(promptPrefix)
	a.model.On(cue, steps...)
	a.term.Submit(cue)
	if a.dropsEnter {
		a.enterUntilTaken(cue)
	}
	a.model.WaitFor(cue)
	return cue
}

// enterUntilTaken presses Enter again for as long as the line waits unsent.
func (a *agent) enterUntilTaken(line string) {
	a.t.Helper()
	pressed := time.Now()
	a.await("the host to take "+line, func() bool {
		if slices.ContainsFunc(a.model.Requests(), func(r realhost.Request) bool { return strings.Contains(r.News().Text(), line) }) {
			return true
		}
		if time.Since(pressed) > 2*time.Second && !strings.Contains(a.term.Screen(), a.working) {
			a.term.Press("Enter")
			pressed = time.Now()
		}
		return false
	})
}

// prompt is begin followed by a last answer, which it waits for. It returns the request for that answer.
func (a *agent) prompt(steps ...realhost.Step) realhost.Request {
	a.t.Helper()
	answer, last := a.unique("answer-"), make(chan realhost.Request, 1)
	a.begin(append(steps, func(r realhost.Request) realhost.Reply {
		select {
		case last <- r:
		default: // the host asked again
		}
		return realhost.Reply{Text: answer}
	})...)
	a.term.WaitFor(answer)
	a.lastAnswer = answer
	return <-last
}

// turn is prompt, and then waits until the agent is idle.
func (a *agent) turn(steps ...realhost.Step) realhost.Request {
	a.t.Helper()
	request := a.prompt(steps...)
	a.awaitIdle()
	return request
}

// note sends the agent a note with a new text.
func (a *agent) note(flags ...string) mail {
	a.t.Helper()
	return a.send(a.role, a.unique("note-"), flags...)
}

// awaitReceipt waits until the model has the mail and the sidecar knows that, and returns the first request with it.
func (a *agent) awaitReceipt(m mail) realhost.Request {
	a.t.Helper()
	request := a.model.WaitFor(m.text)
	a.await("the receipt of "+m.text, func() bool { return a.delivery(m) == frame.Delivered })
	wantCount(a.t, request.Text(), m.text, 1)
	return request
}

// promptUnlessWoken has the person type a prompt if mail cannot wake the host.
func (a *agent) promptUnlessWoken() {
	a.t.Helper()
	if !a.can(adapter.Wake) {
		a.awaitIdle()
		a.term.Submit(a.unique(promptPrefix))
	}
}

// receive is awaitReceipt for an agent that is not in a turn. If mail cannot wake the host, its person types a prompt.
func (a *agent) receive(m mail) realhost.Request {
	a.t.Helper()
	a.promptUnlessWoken()
	request := a.awaitReceipt(m)
	a.awaitIdle()
	return request
}

// wakeInTerminal has the agent receive a note, in the conversation that its terminal shows.
func (a *agent) wakeInTerminal() realhost.Request {
	a.t.Helper()
	text, answer := a.unique("note-"), a.unique("answer-")
	a.model.On(text, realhost.Say(answer))
	request := a.receive(a.send(a.role, text))
	a.term.WaitFor(answer)
	return request
}

// wantOnce checks in a further turn that the conversation holds each mail once.
func (a *agent) wantOnce(mails ...mail) {
	a.t.Helper()
	a.awaitIdle()
	conversation := a.turn().Text(realhost.User, realhost.Tool)
	for _, m := range mails {
		wantCount(a.t, conversation, m.text, 1)
	}
}

// wantResident checks that the conversation in the terminal can act as the role.
func (a *agent) wantResident() {
	a.t.Helper()
	wantIn(a.t, a.turn(a.use(frame.ToolWho, fields{})).News().Text(realhost.Tool), "You are "+a.role)
}

// briefing is how the model is told its role.
func (a *agent) briefing() string { return `You are "` + a.role + `"` }
