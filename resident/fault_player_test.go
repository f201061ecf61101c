package resident_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
)

// mortal is a fake host that may be killed at any moment.
type mortal struct {
	*fake.Host
	killed atomic.Bool
}

func (m *mortal) doomed() bool { return m.killed.Load() }

func (m *mortal) kill() {
	m.killed.Store(true)
	m.Kill()
}

// player keeps one role at work, in one host after another.
type player struct {
	*storm
	role    string
	dice    *rand.Rand
	host    atomic.Pointer[mortal]
	session string
	// open are the tasks that it has seen and must complete, and ended the last one that it did.
	open  []string
	ended string
}

func (p *player) play() {
	for p.ctx.Err() == nil {
		h, err := p.spawn()
		if err != nil {
			p.history.fail("start a host: %v", err)
			return
		}
		p.host.Store(h)
		for err = p.mount(""); err == nil; err = p.step() {
			p.steps.Add(1)
		}
		if killed := errors.Is(err, fake.ErrExited) && h.doomed(); !killed && p.ctx.Err() == nil {
			p.history.fail("%s: %v", p.role, err)
		}
		h.kill()
		p.collect()
	}
}

func (p *player) step() error {
	p.collect()
	if p.calm.Load() {
		time.Sleep(5 * time.Millisecond)
		return cmp.Or(p.prompt(), p.complete())
	}
	switch roll := p.dice.IntN(100); {
	case roll < 45:
		return p.send(frame.Note)
	case roll < 55:
		return p.send(frame.Task)
	case roll < 80:
		return p.complete()
	case roll < 85:
		return p.prompt()
	case roll < 91:
		return p.intrude()
	}
	reason := pick(p.dice, frame.New, frame.Resume, frame.Fork)
	return pick(p.dice, p.switchInPlace, p.restart, p.supplant)(reason)
}

// collect takes the mail that has reached the conversation.
func (p *player) collect() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	for a := (frame.Assign{}); p.host.Load().Next(now, frame.OpAssign, &a) == nil; a = (frame.Assign{}) {
		p.history.received(p.role, p.machine, a)
		if a.Envelope.Kind == frame.Task && !slices.Contains(p.open, a.TaskID) {
			p.open = append(p.open, a.TaskID)
		}
	}
}

func (p *player) do(c fake.Command, data any) error { return p.host.Load().Do(p.ctx, c, data) }

// mount starts a new session, and waits out the rival.
func (p *player) mount(reason frame.Reason) error {
	start := fake.Command{Role: p.role, Session: uuid.NewString(), Reason: reason, JSON: p.dice.IntN(2) == 0}
	if reason != "" {
		start.Origin.Replaces = p.session
	}
	p.session = start.Session
	for {
		if err := p.hello(p.host.Load(), start); frame.CodeOf(err) != frame.RoleTaken {
			return err
		}
		time.Sleep(time.Millisecond)
	}
}

func (p *player) send(kind frame.MailKind) error {
	post := p.history.sending(kind, p.role, p.machine, pick(p.dice, p.roles...))
	var result frame.Result[frame.SendResult]
	err := p.do(sendCommand(p.session, post), &result)
	if err == nil {
		p.history.acknowledged(post, cmp.Or(result.Data.Sent[0].TaskID, result.Data.Sent[0].MsgID))
	}
	return err
}

func sendCommand(session string, post *posting) fake.Command {
	args := fmt.Appendf(nil, `{"to":%q,"kind":%q,"text":%q}`, post.to, post.kind, post.text)
	return fake.Command{Do: fake.DoCall, Session: session, Tool: frame.ToolSend, Args: args}
}

// complete ends the oldest open task. With none, it tries to end the last one again.
func (p *player) complete() error {
	if len(p.open) > 0 {
		p.ended = p.open[0]
	} else if p.ended == "" {
		return nil
	}
	args := frame.CompleteArgs{TaskID: p.ended, Outcome: frame.OutcomeDone, Summary: "verdict " + uuid.NewString()}
	var result frame.Result[frame.Completed]
	err := p.host.Load().Call(p.ctx, frame.ToolComplete, args, &result)
	if err == nil {
		p.history.completed(p.machine, args.Summary, result.Data)
		p.open = p.open[min(len(p.open), 1):]
	}
	return err
}

// prompt is a person's, which lets through mail that is held after too many hops.
func (p *player) prompt() error {
	return p.host.Load().Request(p.ctx, frame.OpActivity, frame.Activity{Prompt: new("go on")}, nil)
}

// intrude has a subagent or a second session of the holder's process ask for the claim.
func (p *player) intrude() error {
	start, want := fake.Command{Role: p.role, Session: uuid.NewString()}, frame.NotResident
	if p.dice.IntN(2) == 0 {
		start.Reason, start.Origin.Agent, want = frame.Fork, &frame.Agent{Kind: frame.AgentSub, ID: "sub", ParentID: p.session}, frame.Subagent
	}
	return refusedAs(want, p.hello(p.host.Load(), start))
}

func refusedAs(want frame.Code, err error) error {
	if frame.CodeOf(err) == want {
		return nil
	}
	return errors.Join(fmt.Errorf("expected the refusal %s", want), err)
}

func (p *player) switchInPlace(reason frame.Reason) error {
	var welcome frame.Welcome
	p.session = uuid.NewString()
	err := p.do(fake.Command{Do: fake.DoSwitch, Next: p.session, Reason: reason}, &welcome)
	if err == nil {
		p.history.welcomed(p.host.Load(), welcome)
	}
	return err
}

// restart counts as leaving, since the claim lapses if the successor is late.
func (p *player) restart(reason frame.Reason) error {
	p.history.leaving(p.host.Load(), p.role)
	if err := p.do(fake.Command{Do: fake.DoDetach, Reason: reason}, nil); err != nil {
		return err
	}
	return p.mount(reason)
}

// supplant replaces the session while it is still connected, and then has it try to send.
func (p *player) supplant(reason frame.Reason) error {
	former := p.session
	if err := p.mount(reason); err != nil {
		return err
	}
	post := p.history.sending(frame.Note, "a replaced session", p.machine, p.role)
	p.history.refused(post)
	if err := refusedAs(frame.NotResident, p.do(sendCommand(former, post), nil)); err != nil {
		return err
	}
	return p.do(fake.Command{Do: fake.DoDrop, Session: former}, nil)
}
