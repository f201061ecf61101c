package resident_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestTheStockPluginsHeartbeatsDriveTheNudge(t *testing.T) {
	r := serving(t)
	lead, w := r.Resident("lead"), dialWire(t, r)
	wantText(t, w.ok(stockHello), `"op":"welcome"`, `"host_capabilities":[]`, `"delivered_tasks":[]`, `"cluster"`)
	task := lead.Send(frame.Task, "scribe", "Take the minutes").TaskID
	wantText(t, string(w.hear().Args), `"task_id":"`+task, `"scope":"role"`, `"prose":"You are`)
	w.ok(`{"id":2,"op":"assign_ack","args":{"task_id":"` + task + `","accepted":true}}`)
	beat := func(seq int, agent string) string {
		return fmt.Sprintf(`{"id":3,"op":"report","args":{"kind":"heartbeat","data":{"task_id":%q,"generation":1,"seq":%d,"observed":{"agent":%q}}}}`, task, seq, agent)
	}
	w.ok(beat(1002, "running"))
	w.ok(beat(1001, "idle"))
	wantEqual(t, "state after a stale beat", r.Role("scribe").State, frame.Busy)
	w.say(beat(1003, "idle"))
	wantEqual(t, "push", w.hear().Op, frame.OpNudge)
	w.hear()

	complete := `{"id":4,"op":"report","args":{"kind":"complete","data":{"task_id":"` + task + `","outcome":"done","head":"Taken \ud83d"}}}`
	w.ok(complete)
	wantText(t, lead.Mail().Text, "Taken")
	wantText(t, w.ok(complete), `"already_settled":{"state":"done"`)

	// It says goodbye without waiting for the answer.
	w.say(`{"id":5,"op":"detach","args":{"reason":"pi:quit"}}`)
	w.Close()
	r.AwaitState("scribe", frame.Offline)
}

// vector reads a public test vector of the base protocol, from the folder that BEDSIT_VECTORS names.
func vector(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(os.Getenv("BEDSIT_VECTORS"), name))
	rig.Must(t, err)
	var v struct{ Frame string }
	rig.Must(t, json.Unmarshal(data, &v))
	return v.Frame
}

func TestPublicVectors(t *testing.T) {
	if os.Getenv("BEDSIT_VECTORS") == "" {
		t.Skip("set BEDSIT_VECTORS to a folder with Onlyne's wire vectors")
	}
	request := func(name string) string { return `{"id":1,` + vector(t, "adapter_"+name+".json")[1:] }

	t.Run("errors", func(t *testing.T) {
		files, _ := filepath.Glob(filepath.Join(os.Getenv("BEDSIT_VECTORS"), "error_*.json"))
		codes := map[frame.Code]bool{}
		for _, file := range files {
			var reply struct{ Error frame.Error }
			rig.Must(t, frame.JSON.Unmarshal(frame.Raw(vector(t, filepath.Base(file))), &reply))
			encoded, _ := frame.JSON.Marshal(reply.Error)
			wantText(t, vector(t, filepath.Base(file)), string(encoded))
			codes[reply.Error.Code] = true
		}
		for _, code := range []frame.Code{
			frame.Invalid, frame.UnknownOp, frame.BadFrame, frame.FrameTooLarge, frame.ProtocolVersion, frame.Unauthorized, frame.Forbidden,
			frame.NotAdmin, frame.ACLDenied, frame.UnknownRole, frame.RecipientOffline, frame.Duplicate, frame.Conflict, frame.CodeInternal,
		} {
			wantEqual(t, "a vector spells "+string(code), codes[code], true)
			delete(codes, code)
		}
		wantEqual(t, "codes that we lack", len(codes), 0)
	})

	t.Run("agents", func(t *testing.T) {
		r := serving(t)
		planner, builder := dialWire(t, r), dialWire(t, r)
		seated := func(hello, seat string) string {
			return strings.TrimSuffix(hello, "}}") + `,"origin":{"seat":"` + seat + `"}}}`
		}
		planner.ok(seated(request("plugin_hello"), "1"))
		builder.ok(seated(strings.Replace(request("plugin_hello_plan_example"), "planner", "builder", 1), "2"))
		_, err := dialWire(t, r).ask(request("tools_hello"))
		wantRefusal(t, err, frame.Unauthorized)

		planner.ok(request("plugin_send"))
		var ours, theirs struct{ Args frame.Assign }
		rig.Must(t, frame.JSON.Unmarshal(builder.hear().Args, &ours.Args))
		rig.Must(t, frame.JSON.Unmarshal(frame.Raw(vector(t, "adapter_host_assign.json")), &theirs))
		if a, b := ours.Args, theirs.Args; a.TaskID != b.TaskID || a.Generation != b.Generation || a.Envelope.Kind != b.Envelope.Kind ||
			*a.Envelope.From != *b.Envelope.From || a.Envelope.To != b.Envelope.To || a.Envelope.Body != b.Envelope.Body {
			t.Errorf("our assign %+v\ntheirs %+v", a, b)
		}
		_, err = planner.ask(request("plugin_send_downstream"))
		wantRefusal(t, err, frame.Conflict)
		planner.ok(request("plugin_send_note"))
		builder.ok(request("plugin_report"))
		builder.ok(request("plugin_report_complete"))
		wantText(t, builder.ok(request("plugin_send_completion")), "already_settled", "finished")
		wantText(t, logged(r, frame.LogQuery{ID: ours.Args.TaskID})[1].Text, "the full result", "/workspace/result.txt")

		var nudge struct{ Args frame.Nudge }
		rig.Must(t, frame.JSON.Unmarshal(frame.Raw(vector(t, "adapter_host_nudge.json")), &nudge))
		encoded, _ := frame.JSON.Marshal(frame.Request{Op: frame.OpNudge, Args: nudge.Args})
		wantEqual(t, "nudge", string(encoded), vector(t, "adapter_host_nudge.json"))
	})
}
