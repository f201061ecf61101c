package qwen

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// glance is how often the events are read while a prompt is open.
const glance = 40 * time.Millisecond

// promptMark finds a prompt among the events.
type promptMark struct {
	// After is the length of the events before it.
	After int64
	// Call is the digest of the call that it is about.
	Call string
}

// route says how a prompt is answered. Qwen Code shows its dialog only once the hook has ended.
func (a *Adapter) route(d *hook.Declaration, input json.RawMessage) {
	q := d.Question
	events, err := os.Stat(a.channel().events)
	wantsMore := q.Tool == "ask_user_question" || q.Tool == "exit_plan_mode" // than a yes or a no
	headless := a.process.Has(launcher.Prompt)
	switch {
	case headless && wantsMore:
		d.Deny = "nobody is at a terminal to answer this; say it to whoever gave you the task, with send or complete"
	case headless:
		q.Route, q.Headless, q.MustAnswer = hook.ByHook, true, true
	case err != nil, wantsMore:
		q.Route = hook.InTerminal
	case d.Agent != nil: // the events leave out a subagent's prompts
		q.Route, q.Hidden = hook.ByHook, true
	default:
		q.Route = hook.ByAdapter
		q.Offer, _ = json.Marshal(promptMark{events.Size(), hook.CallDigest(q.Tool, input)}) // a number and a string
	}
}

// controlEvent is the event for a prompt, or for its answer.
type controlEvent struct {
	Type    string
	ID      string `json:"request_id"`
	Request struct {
		Tool  string `json:"tool_name"`
		Input json.RawMessage
	}
	Response struct {
		ID string `json:"request_id"`
	}
}

// AnswerPrompt implements [hook.PromptAnswerer]. The terminal shows the prompt too, and the first answer counts.
func (a *Adapter) AnswerPrompt(ctx context.Context, link *hook.Link, q hook.Question) error {
	var mark promptMark
	if err := json.Unmarshal(q.Offer, &mark); err != nil {
		return err
	}
	file, err := os.Open(a.channel().events)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.Seek(mark.After, io.SeekStart); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	events := bufio.NewReader(growingFile{ctx, file})
	prompt, err := findEvent(events, func(e controlEvent) bool {
		return e.Type == "control_request" && hook.CallDigest(e.Request.Tool, e.Request.Input) == mark.Call && a.takePrompt(e.ID)
	})
	if err != nil {
		return err
	}
	go func() {
		defer cancel()
		_, _ = findEvent(events, func(e controlEvent) bool { return e.Response.ID == prompt.ID }) // it fails only once ctx has ended
	}()
	answer, err := link.Ask(ctx, q.Session, q.Ask)
	switch {
	case ctx.Err() != nil: // answered in the terminal
		return nil
	case err != nil:
		return err
	}
	if err := a.channel().confirm(prompt.ID, answer.Allow); err != nil || answer.Allow {
		return err
	}
	// A no carries no reason and ends the turn, which nobody may be there to start again.
	denial := fmt.Sprintf("%s] Your person has denied your call of %s. %s", frame.Mark, q.Tool, answer.Reason)
	_ = link.Tell(context.WithoutCancel(ctx), q.Session, denial) // the no stands without it
	return nil
}

// takePrompt is true once for each prompt, so that two equal calls get an answer each.
func (a *Adapter) takePrompt(id string) bool {
	_, taken := a.answering.LoadOrStore(id, nil)
	return !taken
}

func findEvent(events *bufio.Reader, wanted func(controlEvent) bool) (controlEvent, error) {
	for {
		line, err := events.ReadBytes('\n')
		if err != nil {
			return controlEvent{}, err
		}
		var e controlEvent
		if json.Unmarshal(line, &e) == nil && wanted(e) {
			return e, nil
		}
	}
}

// growingFile waits for more at the file's end, until ctx ends.
type growingFile struct {
	ctx  context.Context
	file *os.File
}

func (g growingFile) Read(p []byte) (int, error) {
	for {
		n, err := g.file.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if !pause.For(g.ctx, glance) {
			return 0, g.ctx.Err()
		}
	}
}
