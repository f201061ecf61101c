package rig

import (
	"context"
	"errors"
	"os/exec"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
)

// Agent is a fake host whose shorthand ends the test on an error.
type Agent struct {
	*fake.Host
	rig *Rig
	// Welcome is the latest one that [Agent.Start] or [Agent.Replace] got.
	Welcome frame.Welcome
}

// Host starts a fake host with no session yet. It is killed when the test ends.
func (r *Rig) Host() *Agent {
	r.T.Helper()
	return r.HostFrom(r.Command("fake-host"))
}

// HostFrom is [Rig.Host] for a command of the test's own that runs `bedsit fake-host`.
func (r *Rig) HostFrom(cmd *exec.Cmd) *Agent {
	r.T.Helper()
	log := r.logFile()
	defer log.Close()
	cmd.Stderr = log
	h, err := fake.Start(cmd)
	Must(r.T, err)
	r.T.Cleanup(h.Kill)
	return &Agent{Host: h, rig: r}
}

// Resident starts a fake host and mounts a role in it.
func (r *Rig) Resident(role string) *Agent {
	r.T.Helper()
	return r.Mounted(fake.Command{Role: role})
}

// Mounted is [Rig.Resident] for a start with more to it. A session id is made up if it has none.
func (r *Rig) Mounted(start fake.Command) *Agent {
	r.T.Helper()
	if start.Session == "" {
		start.Session = uuid.NewString()
	}
	a := r.Host()
	Must(r.T, a.Start(start))
	return a
}

// Start says hello as a further session of the process.
func (a *Agent) Start(c fake.Command) error {
	c.Do, c.JSON = fake.DoStart, c.JSON || a.rig.JSON
	return a.welcomed(c)
}

// Replace replaces the session welcomed last; how is [fake.DoSwitch] or [fake.DoRestart].
func (a *Agent) Replace(how fake.Verb, next string, reason frame.Reason) {
	a.rig.T.Helper()
	Must(a.rig.T, a.welcomed(fake.Command{Do: how, Next: next, Reason: reason}))
}

func (a *Agent) welcomed(c fake.Command) error {
	var welcome frame.Welcome
	err := a.Do(a.rig.Context(), c, &welcome)
	if err == nil {
		a.Welcome = welcome
	}
	return err
}

// Play runs a command that has no data in its answer.
func (a *Agent) Play(c fake.Command) {
	a.rig.T.Helper()
	Must(a.rig.T, a.Do(a.rig.Context(), c, nil))
}

// Below starts a fake host as this one's child process.
func (a *Agent) Below() *Agent {
	a.rig.T.Helper()
	child, err := a.Child(a.rig.Context())
	Must(a.rig.T, err)
	return &Agent{Host: child, rig: a.rig}
}

// Shell runs bedsit from the agent's shell.
func (a *Agent) Shell(args ...string) (ran fake.Ran) {
	a.rig.T.Helper()
	Must(a.rig.T, a.Do(a.rig.Context(), fake.Command{Do: fake.DoRun, Argv: append([]string{a.rig.Binary}, args...)}, &ran))
	return ran
}

// Try runs a tool, and returns its result or its refusal.
func Try[Data any](a *Agent, tool string, args any) (result frame.Result[Data], err error) {
	err = a.Call(a.rig.Context(), tool, args, &result)
	return result, err
}

// Call runs a tool that must succeed.
func Call[Data any](a *Agent, tool string, args any) frame.Result[Data] {
	a.rig.T.Helper()
	result, err := Try[Data](a, tool, args)
	Must(a.rig.T, err)
	return result
}

// Send sends one role a note or a task.
func (a *Agent) Send(kind frame.MailKind, to, text string) frame.Sent {
	a.rig.T.Helper()
	return Call[frame.SendResult](a, frame.ToolSend, frame.SendArgs{To: frame.Names(to), Kind: kind, Text: text}).Data.Sent[0]
}

// Declare says what the session is doing.
func (a *Agent) Declare(activity frame.Activity) (pulled frame.Pulled) {
	a.rig.T.Helper()
	Must(a.rig.T, a.Request(a.rig.Context(), frame.OpActivity, activity, &pulled))
	return pulled
}

// Mail waits for the next message that was pushed to the host.
func (a *Agent) Mail() (assign frame.Assign) {
	a.rig.T.Helper()
	if err := a.Next(a.rig.Context(), frame.OpAssign, &assign); err != nil {
		a.rig.T.Fatalf("no mail for %s: %v", a.Welcome.Role, err)
	}
	return assign
}

// Expect waits for the next notification with this op.
func (a *Agent) Expect(op frame.Op, args any) {
	a.rig.T.Helper()
	if err := a.Next(a.rig.Context(), op, args); err != nil {
		a.rig.T.Fatalf("no %s for %s: %v", op, a.Welcome.Role, err)
	}
}

// ExpectNo fails if such a notification has come. A round trip first flushes
// out whatever the sidecar has pushed. Mail that a session confirms is reported
// a moment later, so for mail the session should be [fake.Withhold].
func (a *Agent) ExpectNo(op frame.Op) {
	a.rig.T.Helper()
	if err := a.Request(a.rig.Context(), frame.OpPing, nil, nil); err != nil && frame.CodeOf(err) != frame.NotResident {
		a.rig.T.Fatal(err)
	}
	now, cancel := context.WithCancel(context.Background())
	cancel()
	var args any
	if err := a.Next(now, op, &args); !errors.Is(err, context.Canceled) {
		a.rig.T.Fatalf("%s got an unexpected %s: %v %v", a.Welcome.Role, op, args, err)
	}
}
