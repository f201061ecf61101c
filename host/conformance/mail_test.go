//go:build realhosts

package conformance

import (
	"bytes"
	"image"
	"image/png"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

func mailWakesAnIdleAgentAndItsPersonSeesIt(a *agent) {
	a.require(a.t, adapter.Wake)
	sender := a.rig.Resident("the-sender")
	for range 2 { // before the first prompt if the host allows, and after one
		subject := a.unique("subject-")
		m := mail{id: sender.Send(frame.Note, a.role, subject+"\nThe rest of it.").MsgID, text: subject}
		wantIn(a.t, a.awaitReceipt(m).Text(), a.briefing())
		if a.can(adapter.ShowMail) {
			line := regexp.MustCompile(`the-sender.*\n?.*` + subject + `|` + subject + `.*the-sender`) // a host may wrap it
			a.awaitScreen("a line with sender and subject", line.MatchString)
		}
		a.wantOnce(m)
	}
}

func mailComesBetweenToolsAndAtATurnsEnd(a *agent) {
	a.require(a.t, adapter.MailInTurn)
	answer := make(chan struct{})
	a.begin(realhost.After(answer, a.shell("echo ran $((6*7)); exit 3")), realhost.Say("The turn is over."))
	a.awaitState(frame.Busy)
	queued := a.note("--queue")
	steered := []mail{a.note(), a.note()}
	want(a.t, "mail that the model has not seen", a.delivery(steered[0]), frame.Queued)
	close(answer)

	between := a.awaitReceipt(steered[0])
	wantIn(a.t, between.News().Text(), "ran 42")
	_, rest, _ := strings.Cut(between.News().Text(), steered[0].text)
	wantIn(a.t, rest, steered[1].text)
	wantCount(a.t, between.Text(), queued.text, 0)
	wantIn(a.t, a.awaitReceipt(queued).Text(realhost.Assistant), "The turn is over.")
	a.wantOnce(append(steered, queued)...)
}

func anAgentGivesATaskAndGetsItsResultOnce(a *agent) {
	helper := a.rig.Mounted(fake.Command{Role: "helper", Origin: frame.Origin{Permissions: frame.Permissions{Modes: frame.Narrowest()}}})
	give := a.use(frame.ToolSend, fields{"to": "helper", "kind": string(frame.Task), "text": "A job."})
	wantIn(a.t, a.resultAfter(a.begin(give, a.use(frame.ToolWait, fields{}))), "is sent to helper")
	wantIn(a.t, helper.Mail().Text, "A job.")
	a.term.WaitFor(a.calling)
	rig.Call[struct{}](helper, frame.ToolComplete, fields{"outcome": string(frame.OutcomeDone), "summary": "The job's result."})

	a.model.WaitFor("The job's result.")
	a.await("the result's receipt", func() bool { return a.info().Unread == 0 })
	a.wantOnce(mail{text: "The job's result."})
}

func mailComesAfterThePersonHasStoppedAWait(a *agent) {
	a.begin(a.use(frame.ToolWait, fields{}))
	a.term.WaitFor(a.calling)
	a.stopTurn()
	a.awaitIdle()
	m := a.note()
	a.receive(m)
	a.wantOnce(m)
}

// A tool call that has returned is no evidence that the model has its result.
func TestAWaitWhoseResultIsLostLosesNoMail(t *testing.T) {
	t.Parallel()
	for _, r := range routes(t) {
		for _, lost := range r.lostCalls {
			for _, release := range append(r.earlierInstalls(t), "today") {
				t.Run(r.name+"/"+lost.name+"/"+release, func(t *testing.T) {
					r.require(t, adapter.Evidence)
					t.Parallel()
					s := newBareStage(t, r)
					if release == "today" {
						s.bedsit("install", r.host)
					} else {
						s.installAsOf(release)
					}
					for name, value := range lost.env {
						s.home.Setenv(name, value)
					}
					loseAWait(s.start(), lost.step)
				})
			}
		}
	}
}

func loseAWait(a *agent, wait realhost.Step) {
	// This mail is there when the wait starts.
	answer := make(chan struct{})
	a.begin(realhost.After(answer, wait))
	during := a.note()
	close(answer)
	a.awaitReceipt(during)
	a.awaitIdle()

	// This comes once the turn has left the wait behind.
	a.turn(wait)
	after := a.note()
	a.receive(after)
	a.wantOnce(during, after)
}

func aKilledSidecarLosesNothing(a *agent) {
	before := a.settled()
	kill := func() {
		var status frame.Status
		rig.Must(a.t, a.rig.Ask(frame.OpStatus, frame.StatusQuery{}, &status))
		rig.Must(a.t, syscall.Kill(status.PID, syscall.SIGKILL))
		a.await("the host to start another sidecar", func() bool {
			var next frame.Status
			return a.rig.Ask(frame.OpStatus, frame.StatusQuery{}, &next) == nil && next.PID != status.PID
		})
	}

	a.begin(a.use(frame.ToolWait, fields{}))
	a.term.WaitFor(a.calling)
	kill()
	waitedFor := a.note()
	a.awaitReceipt(waitedFor)
	a.awaitIdle()

	kill()
	whileIdle := a.note()
	a.receive(whileIdle)
	a.wantOnce(waitedFor, whileIdle)
	a.wantResident()
	want(a.t, "the generation", a.info().Generation, before.Generation)
}

func aHostWorksOnWhileThePersonKeepsTheSidecarDown(a *agent) {
	a.require(a.t, adapter.KeepRole)
	a.turn()
	before := a.info()
	a.bedsit("down")
	wantIn(a.t, a.prompt(a.use(frame.ToolWho, fields{})).News().Text(realhost.Tool), "bedsit up")
	a.awaitGone(a.working)
	a.replacements[0].do(a, before.Session)
	a.prompt()
	want(a.t, "a sidecar runs", a.rig.Ask(frame.OpStatus, frame.StatusQuery{}, nil) == nil, false)

	a.bedsit("up")
	a.await("the claim to follow", func() bool { return a.info().Generation == before.Generation+1 })
	a.awaitIdle()
	a.wakeInTerminal()
	a.wantResident()
}

func longMailIsCutAndCanBeReadOn(a *agent) {
	// Hosts cut long context themselves, and count these characters in different ways.
	text := "The start. " + strings.Repeat("<é&> ", 16000) + "The very end."
	long := a.send(a.role, text)
	long.text = "The start."
	first := a.receive(long).Text()
	wantIn(a.t, first, "Cut here")
	wantCount(a.t, first, "The very end.", 0)
	rest := a.use(frame.ToolRead, frame.ReadArgs{ID: long.id, Offset: len(text) - 20})
	wantIn(a.t, a.turn(rest).News().Text(realhost.Tool), "The very end.")
}

func anImageComesWithItsMail(a *agent) {
	var picture bytes.Buffer
	rig.Must(a.t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 64, 64))))
	file := a.home.WriteFile("picture.png", picture.String())
	wantImage := func(request realhost.Request) {
		a.t.Helper()
		want(a.t, "the model has the image", slices.ContainsFunc(request.News().Messages, func(m realhost.Message) bool { return m.Images == 1 }), true)
	}
	wantImage(a.receive(a.note("--image", file)))

	goOn := make(chan struct{})
	a.begin(realhost.After(goOn, a.use(frame.ToolWho, fields{})))
	inTurn := a.note("--image", file)
	close(goOn)
	request := a.awaitReceipt(inTurn)
	wantImage(request)

	// This is the way for a model that takes no images.
	wantIn(a.t, request.News().Text(), "It comes with an image.")
	a.awaitIdle()
	_, saved, _ := strings.Cut(a.turn(a.use(frame.ToolRead, frame.ReadArgs{ID: inTurn.id})).News().Text(realhost.Tool), "Image: ")
	saved, _, _ = strings.Cut(saved, "\n")
	want(a.t, "the file "+saved+" exists", exists(saved), true)
}

func interruptStopsATurn(a *agent) {
	a.require(a.t, adapter.Interrupt)
	a.begin(a.use(frame.ToolWait, fields{}))
	a.term.WaitFor(a.calling)
	a.bedsit("interrupt", a.role)
	a.awaitIdle()

	a.begin(realhost.After(make(chan struct{}), realhost.Say("never")))
	a.model.On("Drop everything.", realhost.Say("Dropped."))
	urgent := a.send(a.role, "Drop everything.", "--interrupt")
	a.awaitReceipt(urgent)
	a.wantOnce(urgent)
}
