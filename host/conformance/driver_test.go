//go:build realhosts

package conformance

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// A driver tells the scenarios how a person and a model use one host.
type driver struct {
	// otherRoutes gives the command that starts each of the descriptor's other routes.
	otherRoutes map[string]func(role string) []string
	// differsIn gives, for a route that is the same as the main one in all else, the only test that it needs.
	differsIn map[string]string
	// setUp prepares the home for the scenarios. It may be nil.
	setUp func(*stage)
	// ready waits until the terminal takes a prompt, and answers the questions of a first run.
	ready func(*realhost.Terminal)
	// opensEmpty is true if the host has no conversation until the first prompt, whose conversation then takes the role over.
	opensEmpty bool
	// stop are the keys that stop a turn, if Escape alone does not.
	stop []string
	// saved matches the names of the files that hold its conversations, if *.jsonl does not.
	saved string
	// shellMark is set if its shell is not told the session. It is the variable that marks that shell as an agent's.
	shellMark string
	// hiddenFromShell are the variables that it needs for the model, and keeps from its shell.
	hiddenFromShell []string
	// badLogin is set if it words a provider's refusal of the key itself. It is a part of those words.
	badLogin string
	// dropsEnter is true if it ignores Enter for a moment after a turn was stopped, with no sign on the screen.
	dropsEnter bool
	// needsFirstRun is true if a launch works only once ready has answered those questions.
	needsFirstRun bool
	// working is on the screen while a turn runs, and calling while one of bedsit's tools does.
	working, calling string
	// asking is on the screen while the host asks its person to approve a tool, if it ever does.
	asking string
	// guarded are the arguments with which it asks before escalated runs a command.
	guarded   []string
	escalated func(command string) realhost.Step
	// editsAsk and subagentsAsk are true if it then also asks about an edit, and about a subagent's command.
	editsAsk, subagentsAsk bool
	// confirming is on the screen while the host shows a question of bedsit's, if it can.
	confirming string
	// allow are the keys that say yes to that, and confirm those that say yes to a question of bedsit's.
	allow, confirm []string
	// headless are the arguments that run one prompt, which follows them, without a terminal.
	headless []string
	// continued are the arguments that go on with the folder's latest conversation.
	continued []string

	// toolPrefix comes before the names of bedsit's tools.
	toolPrefix string
	shell      func(command string) realhost.Step
	write      func(path string) realhost.Step
	subagent   func(prompt string) realhost.Step
	// lostCalls are the ways to call bedsit's wait tool so that the model does not get the result.
	lostCalls []lostCall

	// replacements put another conversation in the terminal. They run in this order, and the first starts a new one.
	replacements []replacement
	// aside asks a question beside the conversation, if the host has a way to.
	aside *aside
	// compacted is on the screen once /compact has finished, or compact if the command has another name.
	compacted, compact string

	// modes starts with the host's default.
	modes []mode
	// otherModel is a model that is not the host's default.
	otherModel string
	// unconfined are the arguments that let the shell reach the sidecar and the model, if it needs any.
	unconfined []string
	// ceilings gives what a launched agent can do without asking, for each of bedsit launch's flags.
	ceilings map[string][]deed
}

// A lostCall is a call of wait that its turn leaves behind, or whose result the host drops.
type lostCall struct {
	name string
	step realhost.Step
	// env is added to the host's environment.
	env map[string]string
}

// A replacement does its work in a's terminal, and returns once the host takes input again.
// first is the id of the terminal's first session.
type replacement struct {
	name string
	do   func(a *agent, first string)
}

// resume is the name of the replacement that goes back to the first session.
const resume = "resume"

// typed is the replacement that takes one command, after which the screen shows done.
func typed(command, done string) replacement {
	return replacement{command[1:], func(a *agent, _ string) {
		doneBefore := strings.Contains(a.term.Screen(), done)
		a.term.Submit(command)
		if doneBefore {
			a.awaitGone(a.lastAnswer)
		}
		a.term.WaitFor(done)
	}}
}

// switched waits until the terminal shows a conversation without the model's latest answer.
func (a *agent) switched() {
	a.t.Helper()
	a.awaitGone(a.lastAnswer)
	a.ready(a.term)
}

// clearing is the replacement by a /clear that only empties the screen.
var clearing = replacement{"clear", func(a *agent, _ string) {
	a.term.Submit("/clear")
	a.switched()
}}

// resumeByID is the replacement by a /resume that takes a session's id.
var resumeByID = replacement{resume, func(a *agent, first string) {
	a.term.Submit("/resume " + first)
	a.switched()
}}

// An aside is a side conversation: the command that starts it, what is on the screen once the
// model has tried a tool in it, and how to leave it.
type aside struct {
	command, ended string
	leave          func(*agent)
}

// stopTurn presses the keys that stop a turn.
func (a *agent) stopTurn() {
	if a.stop == nil {
		pressEscape(a)
		return
	}
	a.press(a.stop)
}

func pressEscape(a *agent) { a.term.Press("Escape") }

// A mode is a way to set a host's permissions, by arguments and then a command, and what that counts as.
type mode struct {
	args    []string
	command string
	// shown is on the screen once the host has carried the command out.
	shown string
	want  frame.Modes
}

func acting(runtime frame.RuntimeMode) frame.Modes {
	return frame.Modes{Runtime: runtime, Interaction: frame.InteractionDefault}
}

func planning(runtime frame.RuntimeMode) frame.Modes {
	return frame.Modes{Runtime: runtime, Interaction: frame.Plan}
}

var drivers = map[string]func() driver{
	"pi": piDriver, "omp": ompDriver, "claude": claudeDriver, "codex": codexDriver,
	"opencode": opencodeDriver, "qwen": qwenDriver, "copilot": copilotDriver, "gemini": geminiDriver,
}

// A route is one host, started in one way.
type route struct {
	driver
	// name is the host's, or HOST-ROUTE for one of its other routes.
	name, host string
	cannot     adapter.Limits
	argv       func(role string) []string
}

// routes lists every route of every host that bedsit knows.
func routes(t testing.TB) (all []route) {
	for _, host := range adapters.All() {
		if drivers[host.Name] == nil {
			t.Fatalf("%s has no driver", host.Name)
		}
		d := drivers[host.Name]()
		all = append(all, route{d, host.Name, host.Name, host.Cannot, as(host.Name)})
		for _, other := range host.OtherRoutes {
			if d.otherRoutes[other.Name] == nil {
				t.Fatalf("the driver of %s cannot start its route %s", host.Name, other.Name)
			}
			all = append(all, route{d, host.Name + "-" + other.Name, host.Name, other.Cannot, d.otherRoutes[other.Name]})
		}
	}
	return all
}

func routeNamed(t testing.TB, name string) route {
	for _, r := range routes(t) {
		if r.name == name {
			return r
		}
	}
	t.Fatalf("no route is called %s", name)
	return route{}
}

// as starts a command with bedsit as.
func as(command ...string) func(role string) []string {
	return func(role string) []string { return append([]string{"bedsit", "as", role, "--"}, command...) }
}

func (r route) can(ability adapter.Ability) bool {
	_, lacks := r.cannot[ability]
	return !lacks
}

// require skips the test if the host declares that it lacks one of the abilities.
func (r route) require(t testing.TB, abilities ...adapter.Ability) {
	t.Helper()
	for _, ability := range abilities {
		if !r.can(ability) {
			t.Skipf("%s: %s", ability, r.cannot[ability])
		}
	}
}

// onEveryRoute runs a scenario as one parallel subtest for each route.
func onEveryRoute(t *testing.T, scenario func(*testing.T, route), needs ...adapter.Ability) {
	t.Parallel()
	for _, r := range routes(t) {
		t.Run(r.name, func(t *testing.T) {
			r.require(t, needs...)
			test := r.differsIn[strings.TrimPrefix(r.name, r.host+"-")]
			if test != "" && !strings.HasPrefix(t.Name(), test+"/") {
				t.Skip("it differs from the main route only in " + test)
			}
			t.Parallel()
			scenario(t, r)
		})
	}
}

// onEveryHost is onEveryRoute for a scenario in which bedsit chooses the route.
func onEveryHost(t *testing.T, scenario func(*testing.T, route)) {
	t.Parallel()
	for _, name := range adapters.Names() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			scenario(t, routeNamed(t, name))
		})
	}
}

// only returns a stage for a parallel test of what one route alone has.
func only(t *testing.T, name string) *stage {
	t.Parallel()
	return newStage(t, routeNamed(t, name))
}

// use calls one of bedsit's tools.
func (d driver) use(tool string, args any) realhost.Step { return call(d.toolPrefix+tool, args) }

func (d driver) complete(summary string) realhost.Step {
	return d.use(frame.ToolComplete, fields{"outcome": string(frame.OutcomeDone), "summary": summary})
}

// fields are a tool's arguments.
type fields map[string]string

func call(tool string, args any) realhost.Step {
	text, err := json.Marshal(args)
	if err != nil {
		panic(err)
	}
	return realhost.Use(tool, string(text))
}
