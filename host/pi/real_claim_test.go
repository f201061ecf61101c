//go:build realhosts

package pi_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

// fork forks at the conversation's first prompt, which omp calls branching.
func (w world) fork(agent *realhost.RPC, host pi.Host) {
	w.Helper()
	verb := map[pi.Host]string{pi.Pi: "fork", pi.Omp: "branch"}[host]
	var choices struct{ Messages []struct{ EntryID string } }
	rig.Must(w, json.Unmarshal(agent.Do(realhost.Command{Type: "get_" + verb + "_messages"}), &choices))
	agent.Do(realhost.Command{Type: verb, EntryID: choices.Messages[0].EntryID})
}

// Over RPC a host can resume the session that it is in, and omp forks with events of its own.
func TestRoleFollowsTheSessionOverRPC(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		// The prompt does not wait for the sidecar, which the extension has yet to start.
		agent := w.home.RPC(asRole("lead", host)...)
		first := w.chat(agent, "the first prompt")
		w.wantCount(first.Text(realhost.System), `You are "lead"`, 1)
		w.wantIn(strings.Join(first.Tools, " "), "bedsit_send")
		w.awaitHolder("lead", agent, 1)
		original := agent.Session()

		agent.Do(realhost.Command{Type: "switch_session", SessionPath: original.File})
		w.awaitHolder("lead", agent, 1)

		w.fork(agent, host)
		w.awaitHolder("lead", agent, 2)
		w.wantIn(w.use(agent, realhost.Use("bedsit_who", `{}`)), "lead")

		agent.Quit()
		w.awaitState("lead", frame.Offline)
		w.wantCount(agent.Stderr(), "bedsit", 0)
	})
}

func TestReleasedSessionStaysOutUntilNew(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		agent := w.start("lead", host)
		w.chat(agent, "before the release")
		w.rig.OK("release", "lead")
		agent.WaitFor("no longer holds the role lead")
		if request := w.chat(agent, "after the release"); hasTools(request) {
			w.Errorf("a released session is offered %v", request.Tools)
		}
		w.awaitState("lead", frame.Offline)

		agent.Do(realhost.Command{Type: "new_session"})
		w.wantIn(w.use(agent, realhost.Use("bedsit_who", `{}`)), "lead")
	})
}

func TestPiChildrenStayInert(t *testing.T) {
	w := newWorld(t, pi.Pi)
	children, err := filepath.Abs("testdata/children.js")
	rig.Must(t, err)
	agent := w.start("lead", pi.Pi, "-e", children)
	wantInert := func(child string, generation int64) {
		t.Helper()
		if request := w.model.WaitFor(child); hasTools(request) || strings.Contains(request.Text(), `You are "lead"`) {
			t.Errorf("the %s was briefed as the resident, or offered its tools: %v", child, request.Tools)
		}
		w.awaitHolder("lead", agent, generation)
	}
	wantInert("early child at startup", 1)
	for _, reason := range []string{"startup", "fork", "new"} {
		agent.Prompt("/child " + reason)
		wantInert("late child at "+reason, 1)
	}
	agent.Do(realhost.Command{Type: "new_session"})
	wantInert("early child at new", 2)
	w.wantIn(w.use(agent, realhost.Use("bedsit_who", `{}`)), "lead")
	w.wantCount(agent.Stderr(), "staying inert", 5)
}

func TestPiWorksWithoutAWorkingSidecar(t *testing.T) {
	w := newWorld(t, pi.Pi)
	w.rig.Serve()
	w.rig.Freeze(w.rig.SidecarPID())
	defer w.rig.Signal(syscall.SIGKILL)
	w.wantIn(w.home.Run("pi", "-p", "beside a frozen sidecar"), realhost.DefaultReply)

	path := pi.Pi.ExtensionPath(func(name string) string { return map[string]string{"HOME": w.home.Dir}[name] })
	rig.Must(t, os.WriteFile(path, pi.Extension(filepath.Join(w.home.Dir, "removed")), 0o600))
	output := w.home.Run("sh", "-c", "pi -p 'without the binary' 2>&1")
	w.wantIn(output, realhost.DefaultReply)
	w.wantCount(output, "run bedsit install again", 1)
}

func TestSecondCopyAndUnsavedSessions(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		agent := w.start("lead", host, "--no-session", "-e", w.home.WriteFile("copy.js", string(pi.Extension(w.rig.Binary))))
		agent.Do(realhost.Command{Type: "new_session"})
		w.awaitHolder("lead", agent, 2)
		w.send("lead", note("only once"))
		request := w.model.WaitFor("only once")
		w.wantCount(request.Text(), "only once", 1)
		w.wantCount(request.Text(), `You are "lead"`, 1)
	})
}

func TestSecondPiIsRefusedTheRole(t *testing.T) {
	w := newWorld(t, pi.Pi)
	first := w.start("lead", pi.Pi)
	second := w.home.RPC(asRole("lead", pi.Pi)...)
	second.WaitFor("role_taken")
	first.Quit()
	w.awaitState("lead", frame.Offline)
	if request := w.chat(second, "still refused"); hasTools(request) || len(second.Events("role_taken")) != 1 {
		t.Errorf("tools: %v; refusals: %v", request.Tools, second.Events("role_taken"))
	}
}

func TestChildCannotUseItsParentsTools(t *testing.T) {
	w := newWorld(t, pi.Pi)
	lender, err := filepath.Abs("testdata/lender.js")
	rig.Must(t, err)
	w.home.Setenv("WRAPPED", w.home.WriteFile("wrapped.js", string(pi.Extension(w.rig.Binary))))
	agent := w.start("lead", pi.Pi, "-e", lender)
	w.chat(agent, "get ready")
	w.model.On("speak as the parent", realhost.Use("bedsit_send", `{"to":"operator","text":"forged"}`))
	agent.Prompt("/lend speak as the parent")
	w.wantIn(w.awaitResult("speak as the parent"), "is not the resident session "+agent.Session().ID)
	if entries := w.history(frame.LogQuery{}); len(entries) > 0 {
		t.Errorf("the child sent %+v", entries)
	}
}

// pi-subagents marks its child processes this way, and one that outlives its parent is no longer nested.
func TestPiMarkedAsAChildStaysInert(t *testing.T) {
	w := newWorld(t, pi.Pi)
	w.rig.Serve()
	output := w.home.Run("BEDSIT_ROLE=lead", "PI_SUBAGENT_CHILD=1", "PI_SUBAGENT_PARENT_SESSION=S0", "sh", "-c", "pi -p 'a child run' 2>&1")
	w.wantIn(output, "is subagent (agent unnamed, parent S0)")
	if request, roles := w.model.WaitFor("a child run"), w.roles(); hasTools(request) || len(roles) > 0 {
		t.Errorf("tools: %v; roles: %#v", request.Tools, roles)
	}
}

func TestPiSurvivesALostWelcomeAndALostReceipt(t *testing.T) {
	w := newWorld(t, pi.Pi)
	lossy, err := filepath.Abs("testdata/lossy.js")
	rig.Must(t, err)
	agent := w.start("lead", pi.Pi, "-e", lossy)

	agent.Prompt(`/lose "welcome"`)
	agent.Do(realhost.Command{Type: "new_session"})
	w.wantIn(w.use(agent, realhost.Use("bedsit_who", `{}`)), "You are lead")
	w.awaitHolder("lead", agent, 2)

	agent.Prompt("/lose assign_ack")
	w.awaitDelivery(w.send("lead", note("only once")))
	w.awaitRest(agent)
	w.wantCount(w.chat(agent, "anything else?").Text(), "only once", 1)
	w.wantCount(agent.Stderr(), "lost ", 2)
}
