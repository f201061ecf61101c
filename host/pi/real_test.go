//go:build realhosts

package pi_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

// A world is a home with real hosts and the extension installed. No sidecar runs until a host starts one.
type world struct {
	testing.TB
	home  *realhost.Home
	model *realhost.Model
	rig   *rig.Rig
}

func newWorld(t *testing.T, hosts ...pi.Host) world {
	t.Helper()
	t.Parallel()
	w := world{TB: t, home: realhost.NewHome(t), model: realhost.NewModel(t), rig: rig.New(t)}
	w.home.Setenv(socket.EnvHome, w.rig.Place.Home)
	for _, host := range hosts {
		if host == pi.Pi {
			w.home.AddPi(w.model)
		} else {
			w.home.AddOmp(w.model)
		}
		w.home.Run(w.rig.Binary, "install", string(host))
	}
	return w
}

func onBothHosts(t *testing.T, test func(w world, host pi.Host)) {
	t.Parallel()
	for _, host := range []pi.Host{pi.Pi, pi.Omp} {
		t.Run(string(host), func(t *testing.T) { test(newWorld(t, host), host) })
	}
}

func asRole(role string, host pi.Host, args ...string) []string {
	return append([]string{socket.EnvRole + "=" + role, string(host)}, args...)
}

// start runs a host in RPC mode, and waits until it has its role.
func (w world) start(role string, host pi.Host, args ...string) *realhost.RPC {
	w.Helper()
	agent := w.home.RPC(asRole(role, host, args...)...)
	agent.WaitFor(`"bedsit: ` + role)
	return agent
}

// roles returns the roster, which is empty while no sidecar runs. It never starts one.
func (w world) roles() []frame.RoleInfo {
	var overview frame.Overview
	_ = w.rig.Ask(frame.OpOverview, frame.OverviewQuery{All: true}, &overview)
	return overview.Roles
}

func (w world) awaitRole(name, what string, holds func(frame.RoleInfo) bool) (role frame.RoleInfo) {
	w.Helper()
	defer func() {
		if w.Failed() {
			w.Logf("%s was last seen as %#v", name, role)
		}
	}()
	realhost.Eventually(w, name+" to be "+what, func() bool {
		for _, role = range w.roles() {
			if role.Role == name {
				return holds(role)
			}
		}
		return false
	})
	return role
}

func (w world) awaitState(role string, state frame.State) {
	w.Helper()
	w.awaitRole(role, string(state), func(r frame.RoleInfo) bool { return r.State == state })
}

// awaitHolder checks that the claim comes to the host's present session, in the given generation.
func (w world) awaitHolder(role string, agent *realhost.RPC, generation int64) {
	w.Helper()
	session := agent.Session().ID
	got := w.awaitRole(role, "held by "+session, func(r frame.RoleInfo) bool { return r.Session == session && r.State == frame.Idle })
	if got.Generation != generation || got.PID != agent.Pid() {
		w.Fatalf("want generation %d in process %d, got %#v", generation, agent.Pid(), got)
	}
}

// send writes to a role as the operator.
func (w world) send(to string, envelope frame.Envelope) (sent frame.Sent) {
	w.Helper()
	envelope.To = frame.To(to)
	rig.Must(w, w.rig.Ask(frame.OpSend, envelope, &sent))
	return sent
}

func note(text string) frame.Envelope {
	return frame.Envelope{Kind: frame.Note, Body: frame.Body{Text: text}}
}
func task(text string) frame.Envelope {
	return frame.Envelope{Kind: frame.Task, Body: frame.Body{Text: text}}
}

func (w world) history(query frame.LogQuery) []frame.Entry {
	w.Helper()
	var page frame.Page
	rig.Must(w, w.rig.Ask(frame.OpLog, query, &page))
	return page.Entries
}

func (w world) entry(sent frame.Sent) frame.Entry {
	w.Helper()
	return w.history(frame.LogQuery{ID: sent.MsgID})[0]
}

func (w world) awaitDelivery(sent frame.Sent) {
	w.Helper()
	realhost.Eventually(w, "the receipt of "+sent.MsgID, func() bool { return w.entry(sent).Delivery == frame.Delivered })
}

// awaitResult waits until the model has the answer to the first tool call that follows cue.
func (w world) awaitResult(cue string) string {
	w.Helper()
	return w.model.Wait("a tool result after "+cue, func(r realhost.Request) bool {
		return strings.Contains(r.Text(realhost.User), cue) && afterCue(r, cue).Text(realhost.Tool) != ""
	}).News().Text(realhost.Tool)
}

func afterCue(r realhost.Request, cue string) realhost.Request {
	r.Messages = r.Messages[slices.IndexFunc(r.Messages, func(m realhost.Message) bool {
		return m.From == realhost.User && strings.Contains(m.Text, cue)
	}):]
	return r
}

// use has the agent's model call one tool, and returns the result once the turn is over.
func (w world) use(agent *realhost.RPC, step realhost.Step) string {
	w.Helper()
	cue := fmt.Sprintf("use a tool (%d)", len(w.model.Requests()))
	w.model.On(cue, step)
	agent.Prompt(cue)
	result := w.awaitResult(cue)
	w.awaitRest(agent)
	return result
}

// chat has one exchange with the model, and returns what the model was sent.
func (w world) chat(agent *realhost.RPC, prompt string) realhost.Request {
	w.Helper()
	agent.Prompt(prompt)
	request := w.model.WaitFor(prompt)
	w.awaitRest(agent)
	return request
}

func (w world) awaitRest(agent *realhost.RPC) {
	w.Helper()
	realhost.Eventually(w, "the turn's end", func() bool { return !agent.Session().Streaming })
}

func shell(command string) realhost.Step {
	quoted, _ := json.Marshal(command)
	return realhost.Use("bash", `{"command":`+string(quoted)+`}`)
}

// heldShell returns a shell call that runs until release is called, and a function that waits for its start.
func (w world) heldShell() (step realhost.Step, started, release func()) {
	dir, err := os.MkdirTemp(w.home.Dir, "held")
	rig.Must(w, err)
	flag := filepath.Join(dir, "running")
	started = func() {
		realhost.Eventually(w, "the shell command's start", func() bool {
			_, err := os.Stat(flag)
			return err == nil
		})
	}
	return shell(fmt.Sprintf("touch %s; while test -e %[1]s; do sleep 0.05; done; echo released", flag)), started, func() { rig.Must(w, os.Remove(flag)) }
}

func hasTools(r realhost.Request) bool {
	return slices.ContainsFunc(r.Tools, func(name string) bool { return strings.HasPrefix(name, pi.ToolPrefix) })
}

func (w world) wantCount(text, part string, want int) {
	w.Helper()
	if got := strings.Count(text, part); got != want {
		w.Errorf("want %q %d times, got it %d times in:\n%s", part, want, got, text[max(len(text)-3000, 0):])
	}
}

func (w world) wantIn(text, part string) {
	w.Helper()
	if !strings.Contains(text, part) {
		w.Errorf("want %q in:\n%s", part, text[max(len(text)-3000, 0):])
	}
}
