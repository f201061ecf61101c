package hook_test

import (
	"context"
	"io"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func otherClient(t *testing.T) *puppet {
	p := newPuppet(rig.Serving(t), "some-editor", asWorker)
	p.serve()
	p.AwaitState(role, frame.Idle)
	return p
}

func TestAnotherClientDoesATaskThroughWaitAndRead(t *testing.T) {
	t.Parallel()
	p := otherClient(t)
	lead := p.Resident("lead")
	sent := lead.Send(frame.Task, role, "count the lines")
	wantIn(t, sent.Remark, "read or wait")

	text, _ := p.try(p.Context(), frame.ToolWait, `{}`, `{}`)
	wantIn(t, text, "count the lines")
	want(t, "delivery", delivery(p.Rig, sent.MsgID), frame.Delivered)
	_, ok := p.try(p.Context(), frame.ToolComplete, `{"outcome":"done","summary":"42 lines"}`, `{}`)
	want(t, "complete", ok, true)
	wantIn(t, lead.Mail().Text, "42 lines")

	note := lead.Send(frame.Note, role, "thank you")
	text, _ = p.try(p.Context(), frame.ToolRead, `null`, `{}`)
	wantIn(t, text, "thank you")
	want(t, "delivery", delivery(p.Rig, note.MsgID), frame.Delivered)
}

func TestAnotherClientIsOneResidentPerProcess(t *testing.T) {
	t.Parallel()
	p := otherClient(t)
	p.serve()
	_, ok := p.try(p.Context(), frame.ToolWho, `{}`, `{}`)
	want(t, "a second server's call", ok, true)
	want(t, "generation", p.Role(role).Generation, 1)
	want(t, "pid", p.Role(role).PID, p.pid)

	text, _ := newPuppet(p.Rig, "some-editor", asWorker).try(p.Context(), frame.ToolWho, `{}`, `{}`)
	wantIn(t, text, string(frame.RoleTaken))
	text, _ = p.child("some-editor", nil).try(p.Context(), frame.ToolWho, `{}`, `{}`)
	wantIn(t, text, string(frame.Nested))
}

func TestTheServerEndsWithItsHost(t *testing.T) {
	t.Parallel()
	p := otherClient(t)
	rig.Must(t, syscall.Kill(p.pid, syscall.SIGKILL))
	_ = p.client.Wait() // for the end of its output
	p.AwaitState(role, frame.Offline)
}

func TestBadArgumentsAreTheToolsError(t *testing.T) {
	t.Parallel()
	p := otherClient(t)
	text, ok := p.try(p.Context(), frame.ToolSend, `{"recipient":"lead"}`, `{}`)
	want(t, "success", ok, false)
	wantIn(t, text, "recipient")
	_, ok = p.try(p.Context(), frame.ToolWho, `{"wait_for_previous":true}`, `{}`)
	want(t, "success with an argument that the client adds", ok, true)
}

// waiting starts a wait, and returns once the sidecar holds it.
func waiting(ctx context.Context, p *puppet) <-chan string {
	connections := func() int {
		var status frame.Status
		rig.Must(p.T, p.Ask(frame.OpStatus, frame.StatusQuery{}, &status))
		return status.Connections
	}
	const watcherAndOurs = 2
	p.Eventually("only the watcher is connected", func() bool { return connections() == watcherAndOurs })
	result := make(chan string, 1)
	go func() {
		text, _ := p.try(ctx, frame.ToolWait, `{}`, `{}`)
		result <- text
	}()
	p.Eventually("the call is connected", func() bool { return connections() > watcherAndOurs })
	return result
}

func TestAWaitOutlivesTheSidecar(t *testing.T) {
	t.Parallel()
	p := otherClient(t)
	result := waiting(p.Context(), p)
	p.Signal(syscall.SIGKILL)
	p.OK("up")
	post(p.Rig, frame.SendArgs{Text: "after the crash"})
	wantIn(t, <-result, "after the crash")
}

func TestACancelledWaitTakesNoMail(t *testing.T) {
	t.Parallel()
	p := otherClient(t)
	ctx, cancel := context.WithCancel(p.Context())
	result := waiting(ctx, p)
	cancel()
	<-result
	result = waiting(p.Context(), p)
	post(p.Rig, frame.SendArgs{Text: "for the second wait"})
	wantIn(t, <-result, "for the second wait")
}

func TestTheServerEndsWithItsInputEvenInAWait(t *testing.T) {
	t.Parallel()
	p := newPuppet(rig.Serving(t), "some-editor", asWorker)
	in, out := p.spawn(p.Binary, "mcp")
	_, err := in.WriteString(handshake + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"wait"}}
`)
	rig.Must(t, err)
	p.AwaitState(role, frame.Idle)
	in.Close()
	output, err := io.ReadAll(out)
	rig.Must(t, err)
	for line := range strings.Lines(string(output)) {
		wantIn(t, line, `{"jsonrpc":"2.0"`)
	}
}

const handshake = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"x","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func TestPipedRequestsAreAnsweredWithNoOtherVariables(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	cmd := r.Command("mcp")
	cmd.Env = append([]string{"BEDSIT_HOME=" + r.Place.Home}, asWorker...)
	cmd.Stdin = strings.NewReader(handshake + `{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"who"}}` + "\n")
	output, err := cmd.Output()
	rig.Must(t, err)
	wantIn(t, string(output), "You are "+role)
}
