//go:build realhosts

package conformance

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// awaitQuestion waits until a question of bedsit's is in the queue, and in the terminal if the host can show one.
func (a *agent) awaitQuestion() {
	a.t.Helper()
	a.awaitApproval("")
	a.term.WaitFor(a.confirming)
}

func (a *agent) awaitNoQuestion() {
	a.t.Helper()
	a.awaitNoApprovals()
	if a.confirming != "" {
		a.awaitGone(a.confirming)
	}
}

// sayYes answers such a question, in the terminal if it is there.
func (a *agent) sayYes() {
	a.t.Helper()
	if a.confirming == "" {
		a.bedsit("approve", a.role)
		return
	}
	a.press(a.confirm)
}

func aMessageToABroaderAgentIsConfirmedInTheSendersTerminal(a *agent) {
	broader := a.rig.Mounted(fake.Command{Role: "broader", Origin: frame.Origin{Permissions: frame.Permissions{Modes: frame.Broadest()}}})
	sends := func() (text string, row approval) {
		a.awaitIdle()
		text = a.unique("note-")
		a.begin(a.use(frame.ToolSend, fields{"to": "broader", "text": text}))
		a.awaitQuestion()
		return text, a.awaitApproval(text)
	}

	_, row := sends()
	want(a.t, "the kind", row.Kind, "write")
	a.bedsit("deny", row.ID)
	a.awaitNoQuestion()

	text, _ := sends()
	// Without a dialog the call has not waited, and a note tells the model to repeat it.
	again := a.use(frame.ToolSend, fields{"to": "broader", "text": text})
	a.model.On("Send it again now", again)
	a.model.OnResult("Send it again now", again) // after a quick answer, the note comes with the call's result
	a.sayYes()
	wantIn(a.t, broader.Mail().Text, text)
	a.awaitNoApprovals()
	want(a.t, "the messages that went through", len(a.history(frame.LogQuery{Role: "broader"})), 1)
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

// testsCostOneQuestion is for a launched agent that may only edit.
func testsCostOneQuestion(a *agent) {
	a.setTestCommand("touch", "ran")
	ran := filepath.Join(a.home.Project, "ran")
	cue := a.begin(a.use(frame.ToolRunTests, fields{}))
	want(a.t, "the kind", a.awaitApproval("").Kind, "run")
	a.awaitQuestion()
	want(a.t, "the tests ran unapproved", exists(ran), false)
	a.sayYes()
	a.resultAfter(cue)
	want(a.t, "the tests ran", exists(ran), true)
}

func anAnswerFromOutsideClosesTheDialogWhileTheCallGoesOn(a *agent) {
	a.setTestCommand("sh", "-c", `until [ -e "$0" ]; do sleep 0.1; done`, "finish")
	cue := a.begin(a.use(frame.ToolRunTests, fields{}))
	a.awaitQuestion()
	a.bedsit("approve", a.role)
	a.awaitNoQuestion()
	a.home.WriteFile(filepath.Join(a.home.Project, "finish"), "")
	a.resultAfter(cue)
}

func (s *stage) setTestCommand(command ...string) {
	words, err := json.Marshal(command)
	rig.Must(s.t, err)
	s.home.WriteFile(filepath.Join(s.home.Project, ".bedsit.toml"), fmt.Sprintf("[test]\ncommand = %s\n", words))
}
