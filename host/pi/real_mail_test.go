//go:build realhosts

package pi_test

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

func complete(summary string) realhost.Step {
	return realhost.Use("bedsit_complete", `{"outcome":"done","summary":"`+summary+`"}`)
}

func TestMailCarriesAnImageAndExpandsNoFileName(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		w.start("worker", host)
		w.home.WriteFile(w.home.Project+"/secret.txt", "the file's content")
		var picture bytes.Buffer
		rig.Must(w, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
		envelope := note("see this, and @secret.txt")
		envelope.Body.Image = &frame.Image{MIME: "image/png", DataBase64: base64.StdEncoding.EncodeToString(picture.Bytes())}
		w.awaitDelivery(w.send("worker", envelope))

		request := w.model.WaitFor("see this")
		w.wantCount(request.Text(realhost.System), `You are "worker"`, 1)
		w.wantCount(request.Text(), "the file's content", 0)
		if !slices.ContainsFunc(request.Messages, func(m realhost.Message) bool { return m.Images == 1 }) {
			w.Error("the image did not reach the model")
		}
	})
}

func TestOpenTaskSurvivesNewAndCompaction(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		agent := w.start("worker", host)
		sent := w.send("worker", task("mend the fence"))
		w.awaitRole("worker", "stalled after its nudge", func(r frame.RoleInfo) bool { return strings.HasPrefix(r.Attention, "stopped") })
		if turns := len(w.model.Requests()); turns != 2 {
			w.Fatalf("want the task's turn and the nudge's, got %d", turns)
		}

		agent.Do(realhost.Command{Type: "new_session"})
		agent.WaitFor("worker (1 unread)")
		w.awaitHolder("worker", agent, 2)
		request := w.chat(agent, "where were we?")
		w.wantCount(request.Text(realhost.User), "partly done", 1)
		w.wantCount(request.Text(realhost.Assistant), realhost.DefaultReply, 0)

		w.awaitRole("worker", "stalled again", func(r frame.RoleInfo) bool { return strings.HasPrefix(r.Attention, "stopped") })
		w.chat(agent, "one more exchange")
		agent.Do(realhost.Command{Type: "compact"})
		w.model.On("finish now", complete("mended"))
		w.send("worker", note("finish now"))
		request = w.model.WaitFor("finish now")
		w.wantCount(request.Text(realhost.User), "partly done", 0)
		w.wantIn(request.Text(realhost.System), "Your open task is "+sent.TaskID)
		w.awaitRole("worker", "without a task", func(r frame.RoleInfo) bool { return r.Task == nil })
	})
}

func TestPrintModeDoesItsQueuedTaskAndExits(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		w.start("worker", host).Quit()
		w.awaitState("worker", frame.Offline)
		sent := w.send("worker", task("paint the shed"))
		// The first turn leaves the task open, so only a nudge gets it done.
		w.model.On("paint the shed", realhost.Say("later"), complete("painted"), realhost.Say("all done"))

		w.wantIn(w.home.Run(asRole("worker", host, "-p", "do what your mail says")...), "all done")
		w.wantIn(w.model.Requests()[0].Text(), "paint the shed")
		if got := w.entry(sent).Outcome; got != frame.OutcomeDone {
			w.Errorf("the task is %q", got)
		}
		w.awaitState("worker", frame.Offline)
	})
}

func TestTerminal(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		term := w.home.Terminal(asRole("worker", host)...)
		term.WaitFor("bedsit: worker")
		busyWithMail := func(prompt, mail string) frame.Sent {
			held, started, _ := w.heldShell()
			w.model.On(prompt, held)
			term.Submit(prompt)
			started()
			sent := w.send("worker", note(mail))
			term.WaitFor("bedsit: worker (1 unread)")
			return sent
		}
		settled := func(generation int64) {
			w.awaitRole("worker", "idle in a new session", func(r frame.RoleInfo) bool {
				return r.Generation == generation && r.State == frame.Idle && r.Unread == 0
			})
		}

		sent := busyWithMail("first job", "mail before Escape")
		term.Press("Escape")
		w.awaitDelivery(sent)
		w.wantCount(w.model.WaitFor("mail before Escape").Text(), "mail before Escape", 1)
		term.WaitFor("mail before Escape")
		settled(1)

		sent = busyWithMail("second job", "mail before /new")
		term.Submit("/new")
		w.awaitDelivery(sent)
		w.wantCount(w.model.WaitFor("mail before /new").Text(), "second job", 0)
		settled(2)

		before := w.rig.Role("worker")
		term.Submit(map[pi.Host]string{pi.Pi: "/reload", pi.Omp: "/restart"}[host])
		if host == pi.Pi {
			term.WaitFor("Reloaded")
		} else {
			w.awaitState("worker", frame.Disconnected)
		}
		w.model.On("who are you?", realhost.Use("bedsit_who", `{}`))
		w.send("worker", note("who are you?"))
		w.wantIn(w.awaitResult("who are you?"), "worker")
		if after := w.rig.Role("worker"); after.Session != before.Session || after.Generation != before.Generation {
			w.Errorf("reloading moved the claim from %#v to %#v", before, after)
		}
	})
}

func TestAgentsStopWakingEachOtherUntilAPersonSpeaks(t *testing.T) {
	w := newWorld(t, pi.Pi, pi.Omp)
	agents := map[string]*realhost.RPC{"a": w.start("a", pi.Pi), "b": w.start("b", pi.Omp)}
	w.model.On("ping", realhost.Use("bedsit_send", `{"to":"b","text":"pong","deliver":"queue"}`))
	w.model.On("pong", realhost.Use("bedsit_send", `{"to":"a","text":"ping","deliver":"queue"}`))
	awaitHeld := func(after int) (count int) {
		realhost.Eventually(t, "mail that wakes nobody", func() bool {
			entries := w.history(frame.LogQuery{Limit: 200})
			count = len(entries)
			return count > after && entries[count-1].Delivery == frame.DeliveryHeld
		})
		return count
	}
	agents["a"].Prompt("ping")
	count := awaitHeld(0)

	// Each host must report its person's prompts, or the talk would stop again at once.
	for _, prompt := range [][2]string{{"a", "ping"}, {"b", "pong"}} {
		w.awaitRest(agents[prompt[0]])
		agents[prompt[0]].Prompt(prompt[1])
		count = awaitHeld(count + 10)
	}
}

func TestMailWaitsForCompaction(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		agent := w.start("worker", host)
		w.chat(agent, "one exchange")
		w.chat(agent, "another exchange")
		before := len(w.model.Requests())
		summarised := make(chan struct{})
		w.model.HoldSideRequests(summarised)
		agent.Send(realhost.Command{Type: "compact"})
		realhost.Eventually(w, "the request for a summary", func() bool { return len(w.model.Requests()) > before })
		sent := w.send("worker", note("sent during compaction"))
		agent.WaitFor("worker (1 unread)")
		close(summarised)

		w.awaitDelivery(sent)
		w.awaitRest(agent)
		text := w.chat(agent, "and afterwards").Text()
		w.wantCount(text, "sent during compaction", 1)
		w.wantCount(text, "one exchange", 0)
	})
}

func TestPiKeepsItsCommandLinePromptWhenMailIsWaiting(t *testing.T) {
	w := newWorld(t, pi.Pi)
	w.start("worker", pi.Pi).Quit()
	w.awaitState("worker", frame.Offline)
	w.send("worker", note("waiting mail"))
	w.home.Terminal(asRole("worker", pi.Pi, "the opening prompt")...)
	w.wantIn(w.model.WaitFor("waiting mail").Text(), "the opening prompt")
}

func TestCompactionInMidTurnKeepsTheAwaitedTask(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		w.start("worker", host).Quit()
		w.home.WriteFile(w.home.Project+"/.omp/config.yml", `{"compaction":{"thresholdTokens":30000}}`)
		w.home.WriteFile(".pi/agent/settings.json", `{"defaultProvider":"mock","defaultModel":"`+realhost.ChatModel+`","compaction":{"keepRecentTokens":1,"reserveTokens":1970000}}`)
		agent := w.start("lead", host)
		w.model.On("hand it out",
			realhost.Use("bedsit_send", `{"to":"worker","kind":"task","text":"dig the well"}`),
			shell("true "+strings.Repeat("filler ", 30000)), shell("true"), shell("true"))
		agent.Prompt("hand it out")
		request := w.model.Wait("a request after compaction", func(r realhost.Request) bool {
			return len(r.Tools) > 0 && !strings.Contains(r.Text(), "hand it out")
		})
		w.wantIn(request.Text(), "You are waiting for task")
	})
}
