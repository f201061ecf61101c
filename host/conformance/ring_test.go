//go:build realhosts

package conformance

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// Each host hands the task to the next, and adds its name to the result that it gets back.
// The last one closes the ring with a note to the first.
func TestATaskGoesRoundAllHostsAndItsResultComesBack(t *testing.T) {
	names := adapters.Names()
	first := only(t, names[0])
	ring := []*agent{{stage: first, role: names[0]}}
	for _, name := range names[1:] {
		ring = append(ring, &agent{stage: first.beside(name), role: name})
	}

	// A sender is shown the start of its task again, and must not take the cue for its own.
	cue := func(a *agent) string { return "The turn of " + a.role + "." }
	task := func(a *agent) string { return strings.Repeat("Pass this on.\n", 30) + cue(a) }
	for i, a := range ring {
		steps := []realhost.Step{a.use(frame.ToolSend, fields{"to": ring[0].role, "text": "The ring is closed."}), a.complete("Signed:" + a.role)}
		if i+1 < len(ring) {
			next := ring[i+1]
			steps = slices.Concat(
				[]realhost.Step{a.use(frame.ToolHandoff, fields{"to": next.role, "text": task(next)})},
				slices.Repeat([]realhost.Step{a.signOrWait(next)}, 5))
		}
		a.model.On(cue(a), steps...)
		a.model.OnResult(cue(a), steps...)
		a.joinRing()
	}

	result := first.bedsit("send", ring[0].role, "--task", "--wait", task(ring[0]))
	slices.Reverse(names)
	want(t, "the result", result, "Signed:"+strings.Join(names, ",")+"\n")
	first.model.WaitFor("The ring is closed.")
}

// joinRing launches the agent. All have one mode, since none may give a task to a broader one.
func (a *agent) joinRing() {
	a.firstRun()
	a.bedsit("launch", a.host, "--role", a.role, "--mode=approval-required")
	a.term = a.home.Terminal("bedsit", "open", a.role)
	a.ready(a.term)
	a.awaitIdle()
	if !a.can(adapter.Wake) {
		a.begin(a.use(frame.ToolWait, fields{}))
	}
}

var signatures = regexp.MustCompile(`Signed:[a-z,]+`)

// signOrWait completes the agent's task once it has the result of next, and until then waits for that.
func (a *agent) signOrWait(next *agent) realhost.Step {
	return func(r realhost.Request) realhost.Reply {
		if signed := signatures.FindString(r.News().Text()); signed != "" {
			return a.complete(signed + "," + a.role)(r)
		}
		if signatures.MatchString(r.Text()) {
			return realhost.Reply{Text: "Signed and passed back."}
		}
		return a.use(frame.ToolWait, fields{"from": next.role})(r)
	}
}
