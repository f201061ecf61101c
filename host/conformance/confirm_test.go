//go:build realhosts

package conformance

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestAMessageToABroaderAgentIsConfirmedInTheSendersTerminal(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		a, broader := s.start(r.guarded...), s.beside("pi").start()
		sends := func() (text string, row approval) {
			a.awaitIdle()
			text = a.unique("note-")
			a.begin(a.use(frame.ToolSend, fields{"to": broader.role, "text": text}))
			a.term.WaitFor(a.confirming)
			return text, a.awaitApproval(text)
		}

		_, row := sends()
		want(t, "the kind", row.Kind, "write")
		a.bedsit("deny", row.ID)
		a.awaitGone(a.confirming)

		text, _ := sends()
		a.press(a.confirm)
		a.model.WaitFor(text)
		a.awaitNoApprovals()
		want(t, "the messages that went through", len(a.history(frame.LogQuery{})), 1)
	})
}

func TestEachFirstMessageBetweenVendorsArrivesAfterAtMostOneAnswer(t *testing.T) {
	s := only(t, "claude")
	agents := []*agent{s.start(), s.beside("codex").start(), s.beside("pi").start()}
	// The narrower host writes first, since a reply needs no approval.
	for _, pair := range [][2]int{{1, 0}, {1, 2}, {0, 2}, {0, 1}, {2, 1}, {2, 0}} {
		from, to, text := agents[pair[0]], agents[pair[1]], s.unique("note-")
		s.model.On(text, realhost.Say("Noted."))
		from.awaitIdle()
		cue := from.begin(from.use(frame.ToolSend, fields{"to": to.role, "text": text}))
		s.await("a result or a question", func() bool {
			_, sent := s.findResultAfter(cue)
			return sent || len(s.approvals()) > 0
		})
		if len(s.approvals()) > 0 {
			s.bedsit("approve", from.role)
		}
		s.model.WaitFor(text)
		to.term.WaitFor("from " + from.role)
	}
}

func TestALaunchedAgentsTestsCostOneQuestion(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		a := launchedWithTests(t, r, "touch", "ran")
		ran := filepath.Join(a.home.Project, "ran")
		cue := a.begin(a.use(frame.ToolRunTests, fields{}))
		want(t, "the kind", a.awaitApproval("").Kind, "run")
		a.term.WaitFor(a.confirming)
		want(t, "the tests ran unapproved", exists(ran), false)
		a.press(a.confirm)
		a.resultAfter(cue)
		want(t, "the tests ran", exists(ran), true)
	})
}

func TestAnAnswerFromOutsideClosesTheDialogWhileTheCallGoesOn(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		const waits = `until [ -e "$0" ]; do sleep 0.1; done`
		a := launchedWithTests(t, r, "sh", "-c", waits, "finish")
		cue := a.begin(a.use(frame.ToolRunTests, fields{}))
		a.term.WaitFor(a.confirming)
		a.bedsit("approve", a.role)
		a.awaitGone(a.confirming)
		a.home.WriteFile(filepath.Join(a.home.Project, "finish"), "")
		a.resultAfter(cue)
	})
}

// launchedWithTests launches an agent that may only edit, in a project with this test command, and opens its terminal.
func launchedWithTests(t *testing.T, r route, command ...string) *agent {
	s := newStage(t, r)
	s.firstRun()
	words, err := json.Marshal(command)
	rig.Must(t, err)
	s.home.WriteFile(filepath.Join(s.home.Project, ".bedsit.toml"), fmt.Sprintf("[test]\ncommand = %s\n", words))
	a := &agent{stage: s, role: s.unique("launched")}
	s.bedsit("launch", r.host, "--role", a.role, "--mode=auto-accept-edits")
	a.term = s.home.Terminal("bedsit", "open", a.role)
	r.ready(a.term)
	a.awaitIdle()
	return a
}
