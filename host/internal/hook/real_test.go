//go:build realhosts

package hook_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// A world is a sidecar, and a home in which real hosts have bedsit installed.
type world struct {
	*rig.Rig
	t     *testing.T
	home  *realhost.Home
	model *realhost.Model
	turns int
}

func newWorld(t *testing.T, hosts ...string) *world {
	t.Parallel()
	w := &world{Rig: rig.Serving(t), t: t, model: realhost.NewModel(t), home: realhost.NewHome(t)}
	w.home.Setenv("BEDSIT_HOME", w.Place.Home)
	w.home.AddPath(filepath.Dir(w.Binary))
	for _, host := range hosts {
		if host == claude.Name {
			w.home.AddClaude(w.model)
		} else {
			w.home.AddCodex(w.model)
		}
		w.home.Run("bedsit", "install", host)
	}
	return w
}

func use(tool, args string) realhost.Step { return realhost.Use(hook.ToolPrefix+tool, args) }

// turn submits a prompt whose script is steps, and returns what was new in the last request of its turn.
func (w *world) turn(term *realhost.Terminal, steps ...realhost.Step) string {
	w.t.Helper()
	w.turns++
	cue, done := fmt.Sprintf("prompt-%d.", w.turns), fmt.Sprintf("answer-%d.", w.turns)
	news := make(chan string, 10)
	w.model.On(cue, append(steps, func(r realhost.Request) realhost.Reply {
		news <- r.News().Text()
		return realhost.Reply{Text: done}
	})...)
	term.Submit(cue)
	term.WaitFor(done)
	return <-news
}

// settle waits until a role has no mail and its terminal takes a command.
func (w *world) settle(role string, term *realhost.Terminal) {
	w.t.Helper()
	realhost.Eventually(w.t, role+" to be idle with no mail", func() bool {
		info := w.Role(role)
		return info.State == frame.Idle && info.Unread == 0 && !strings.Contains(term.Screen(), "esc to interrupt")
	})
}

// wake sends an idle role a note, and waits until the model has it and the receipt is in.
func (w *world) wake(role string, term *realhost.Terminal) realhost.Request {
	w.t.Helper()
	w.settle(role, term)
	w.turns++
	text := fmt.Sprintf("note-%d.", w.turns)
	id := post(w.Rig, frame.SendArgs{To: frame.Names(role), Text: text})
	request := w.model.WaitFor(text)
	w.settle(role, term)
	want(w.t, "delivery", delivery(w.Rig, id), frame.Delivered)
	want(w.t, "copies in the conversation", strings.Count(request.Text(), text), 1)
	return request
}

func (w *world) roles() []frame.RoleInfo {
	var overview frame.Overview
	rig.Must(w.t, w.Ask(frame.OpOverview, frame.OverviewQuery{All: true}, &overview))
	return overview.Roles
}

// newRole waits for a role that is none of the known ones.
func (w *world) newRole(known ...string) (found frame.RoleInfo) {
	w.t.Helper()
	realhost.Eventually(w.t, "a new role", func() bool {
		for _, found = range w.roles() {
			if !strings.Contains(" "+strings.Join(known, " ")+" ", " "+found.Role+" ") {
				return true
			}
		}
		return false
	})
	return found
}

// mailInMidTurn shows delivery between tools and at the turn's end, with the model held back while the mail is sent.
func (w *world) mailInMidTurn(term *realhost.Terminal, shell realhost.Step) {
	w.t.Helper()
	gate := make(chan struct{})
	w.model.On("take your time", realhost.After(gate, shell))
	term.Submit("take your time")
	w.model.WaitFor("take your time")
	post(w.Rig, frame.SendArgs{Text: "for the turn's end", Deliver: frame.DeliverQueue})
	post(w.Rig, frame.SendArgs{Text: strings.Repeat("<&> ", 2100) + "between the tools"})
	close(gate)
	between := w.model.WaitFor("between the tools").News()
	if between.Text(realhost.Tool) == "" || strings.Contains(between.Text(), "for the turn") {
		w.t.Fatalf("after the tool, the model got %q", between.Text())
	}
	if end := w.model.WaitFor("for the turn").News().Text(); strings.Contains(end, "You have mail") {
		w.t.Fatalf("it took a wake-up: %q", end)
	}
	w.settle(role, term)
}

// subagentIsRefused has the resident take a task and its subagent try to complete it.
func (w *world) subagentIsRefused(term *realhost.Terminal, spawn realhost.Step) {
	w.t.Helper()
	refused := make(chan struct{})
	w.model.On("child's job", use(frame.ToolComplete, `{"outcome":"failed","summary":"by the child"}`))
	w.model.On("delegate this", spawn, realhost.After(refused, use(frame.ToolComplete, `{"outcome":"done","summary":"by the parent"}`)))
	post(w.Rig, frame.SendArgs{Text: "delegate this", Kind: frame.Task})
	w.model.WaitFor("is subagent")
	if w.Role(role).Task == nil {
		w.t.Fatal("the subagent settled the task")
	}
	close(refused)
	realhost.Eventually(w.t, "the parent's result", func() bool { return strings.Contains(w.OK("log"), "by the parent") })
	w.settle(role, term)
}

func TestRealClaudeAndCodexGiveEachOtherTasks(t *testing.T) {
	w := newWorld(t, claude.Name, codex.Name)
	terms := map[string]*realhost.Terminal{
		"writer":   w.home.Terminal("bedsit", "as", "writer", "--", "claude", "--permission-mode", "acceptEdits"),
		"reviewer": w.home.Terminal("bedsit", "as", "reviewer", "--", "codex", "-s", "workspace-write"),
	}
	terms["reviewer"].TrustCodexHooks()
	w.turn(terms["reviewer"]) // Codex mounts at its first prompt
	terms["writer"].WaitFor(realhost.ClaudeReady)
	for _, pair := range [][2]string{{"writer", "reviewer"}, {"reviewer", "writer"}} {
		from, to := pair[0], pair[1]
		w.settle(from, terms[from])
		w.settle(to, terms[to])
		w.model.On("a job for the "+to, use(frame.ToolComplete, fmt.Sprintf(`{"outcome":"done","summary":"the %s did it"}`, to)))
		w.turn(terms[from], use(frame.ToolSend, fmt.Sprintf(`{"to":%q,"kind":"task","text":"a job for the %[1]s"}`, to)), use(frame.ToolWait, `{}`))
		result := w.model.WaitFor("the " + to + " did it")
		want(t, "the result reached Claude Code", strings.Contains(result.Text(realhost.System), "Claude Code"), from == "writer")
	}
}
