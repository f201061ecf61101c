//go:build realhosts

package pi_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

func testExtension(t testing.TB, name string) string {
	t.Helper()
	path, err := filepath.Abs("testdata/" + name)
	rig.Must(t, err)
	return path
}

// script runs JavaScript in the host's own script tool. Both hosts' tools are called as tools.NAME there.
func script(host pi.Host, code string) realhost.Step {
	if host == pi.Pi {
		return realhost.Use("codemode", fmt.Sprintf(`{"code":%q}`, code))
	}
	return realhost.Use("eval", fmt.Sprintf(`{"language":"js","code":%q}`, strings.ReplaceAll(code, "tools.", "tool.")))
}

// sendToWait sends a note that only a wait can bring into the running turn, whichever of them comes first.
func (w world) sendToWait(text string) frame.Sent {
	w.Helper()
	w.awaitRole("worker", "busy", func(r frame.RoleInfo) bool { return r.State == frame.Busy })
	time.Sleep(time.Second) // most often the wait is first, and the note is never pushed
	envelope := note(text)
	envelope.Deliver = frame.DeliverQueue
	return w.send("worker", envelope)
}

// mailDuring sends a note while step waits for one, and checks that the model reads it once.
func (w world) mailDuring(agent *realhost.RPC, step realhost.Step, text string) {
	w.Helper()
	cue := fmt.Sprintf("wait for mail (%d)", len(w.model.Requests()))
	w.model.On(cue, step)
	agent.Prompt(cue)
	sent := w.sendToWait(text)
	w.model.WaitFor(text)
	w.awaitDelivery(sent)
	w.awaitRest(agent)
	w.wantCount(w.chat(agent, "anything new? "+sent.MsgID).Text(), text, 1)
}

func TestMailOutlastsAnExtensionThatRewritesIt(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		agent := w.start("worker", host, "-e", testExtension(w, "censor.js"))
		w.mailDuring(agent, realhost.Use("bedsit_wait", `{}`), "in a rewritten result")

		sent := w.send("worker", note("censor me"))
		w.model.WaitFor("censor me")
		w.awaitDelivery(sent)
	})
}

func TestMailOutlastsAScriptThatDropsIt(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		var args []string
		if host == pi.Pi {
			args = []string{"--tools", "+codemode"}
		}
		agent := w.start("worker", host, args...)
		w.mailDuring(agent, script(host, `await tools.bedsit_wait({}); console.log("nothing")`), "never printed")
		w.mailDuring(agent, script(host, `console.log(JSON.stringify(await tools.bedsit_wait({})))`), "printed by the script")
		w.wantIn(w.model.WaitFor("printed by the script").Text(realhost.Tool), "printed by the script")
	})
}

func TestWaitThatAScriptLeavesRunningTakesNoMail(t *testing.T) {
	w := newWorld(t, pi.Omp)
	w.home.WriteFile(w.home.Project+"/.omp/config.yml", `{"eval":{"autoBackground":{"enabled":true,"thresholdMs":2000}}}`)
	agent := w.start("worker", pi.Omp)
	w.model.On("listen for ever", script(pi.Omp, `for (;;) await tools.bedsit_wait({})`))
	agent.Prompt("listen for ever")
	w.model.WaitFor("this wait has ended")
	sent := w.send("worker", note("after the turn"))
	w.wantCount(w.model.WaitFor("after the turn").Text(realhost.User), "after the turn", 1)
	w.awaitDelivery(sent)
}

func TestMailOutlastsAKillBeforeTheConversationIsSaved(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		reply := make(chan struct{})
		w.model.On("the first word", realhost.After(reply, realhost.Say("heard")))
		agent := w.start("worker", host)
		sent := w.send("worker", note("the first word"))
		w.model.WaitFor("the first word")
		w.awaitState("worker", frame.Busy)
		rig.Must(w, syscall.Kill(agent.Pid(), syscall.SIGKILL))
		w.awaitState("worker", frame.Offline)
		close(reply)
		if got := w.entry(sent).Delivery; got != frame.Queued {
			w.Fatalf("mail that no transcript holds is %s", got)
		}
		w.start("worker", host)
		w.awaitDelivery(sent)
	})
}

func TestTerminalShowsALineForPushedAndReturnedMail(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		term := w.home.Terminal(asRole("worker", host)...)
		term.WaitFor("bedsit: worker")
		w.model.On("漢", realhost.Use("bedsit_wait", `{}`))
		w.send("worker", note("pushed \x1b[2J"+strings.Repeat("漢", 200)+"\nthe body's end"))
		term.WaitFor("[bedsit] Note from operator: pushed")
		w.wantCount(term.Screen(), "the body's end", 0)
		w.sendToWait("returned by wait")
		term.WaitFor("[bedsit] Note from operator: returned by wait")
		w.wantCount(w.model.WaitFor("returned by wait").Text(), "the body's end", 1)
		w.wantIn(w.model.WaitFor("returned by wait").Text(realhost.Tool), "returned by wait")
		term.Press("C-o")
		term.WaitFor("the body's end")
	})
}

func TestWhatCannotBeReadIsNamedWithTheVersion(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		agent := w.start("worker", host, "-e", testExtension(w, "changed.js"))
		agent.Prompt("/break")
		role := w.awaitRole("worker", "unreadable", func(r frame.RoleInfo) bool { return r.Unreadable != "" })
		w.wantIn(role.Unreadable, map[pi.Host]string{pi.Pi: "the transcript", pi.Omp: `tools.approvalMode is "novel"`}[host])
		if !regexp.MustCompile(`of ` + string(host) + ` \d+\.\d+\.\d+$`).MatchString(role.Unreadable) {
			w.Errorf("no version in %q", role.Unreadable)
		}
	})
}

func TestModeFollowsTheToolsAndTheirRules(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		wantMode := func(role string, want frame.RuntimeMode, args ...string) {
			agent := w.start(role, host, args...)
			if got := w.rig.Role(role); got.Runtime != want || got.Unreadable != "" {
				w.Errorf("%s %q is %s %s, want %s", host, args, got.Runtime, got.Unreadable, want)
			}
			agent.Quit()
		}
		wantMode("usual", frame.FullAccess)
		wantMode("reader", frame.ApprovalRequired, "--tools", "read")
		wantMode("editor", frame.AutoAcceptEdits, "--tools", "read,edit")
		if host == pi.Omp {
			w.home.WriteFile(w.home.Project+"/.omp/config.yml", `{"tools":{"approval":{"bash":"prompt"}}}`)
			wantMode("ruled", frame.AutoAcceptEdits)
		}
	})
}

func TestChildOfAPiWithoutTheExtensionStaysInert(t *testing.T) {
	w := newWorld(t, pi.Pi)
	w.rig.Serve()
	agent := w.home.RPC(asRole("lead", pi.Pi, "--no-extensions", "-e", testExtension(t, "children.js"))...)
	if request := w.model.WaitFor("early child"); hasTools(request) || len(w.roles()) > 0 {
		t.Errorf("tools: %v; roles: %#v", request.Tools, w.roles())
	}
	w.wantIn(agent.Stderr(), "staying inert")
}
