package resident_test

import (
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestEachTestRunIsAnEvent(t *testing.T) {
	r := newLaneRig(t, `cp results.xml "$1"; ! grep -q failure results.xml`)
	r.write(".bedsit.toml", `test.command = ["sh", "test.sh", "{junit}"]`)
	r.write("results.xml", `<testsuite><testcase name="adds"><failure/></testcase></testsuite>`)
	<-startTests(r.Resident("coder"))
	r.write("results.xml", `<testsuite><testcase name="adds"/></testsuite>`)
	r.OK("test")
	r.OK("test", "--last") // runs nothing

	var page frame.Events
	rig.Must(t, r.Ask(frame.OpEvents, frame.EventsQuery{}, &page))
	var runs []frame.Event
	for _, event := range page.Events {
		if event.Kind == frame.EventTests {
			runs = append(runs, event)
		}
	}
	wantEqual(t, "the number of runs", len(runs), 2)
	wantEqual(t, "the first", runs[0].Role+" "+runs[0].Outcome, "coder failed")
	wantEqual(t, "the second", runs[1].Role+" "+runs[1].Outcome, "operator passed")
	wantText(t, runs[0].Text, "1 failed", r.Dir)
}
