package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/host"
)

const (
	// callPatience is how long a tool call waits for any sign of the sidecar.
	callPatience = 5 * time.Second
	// pulse is how often a long call checks on the sidecar and tells its host
	// that it goes on. Claude Code gives up on a call that stays silent.
	pulse = 20 * time.Second
	// maxAttempts bounds the repeats of a call whose sidecar keeps being replaced.
	maxAttempts = 5
)

// ToolRequest is a tool call as an MCP client makes it.
type ToolRequest struct {
	Tool       string
	Args, Meta json.RawMessage
	// Progress gets news while the call lasts.
	Progress func(text string)
	// Confirm, if set, asks the person, and returns nil if they have given no answer.
	Confirm func(context.Context, frame.Confirm) *frame.Answer
}

// Call runs a tool as the session that makes the call, and returns the text for the model.
func (l *Link) Call(ctx context.Context, r ToolRequest) (string, error) {
	d, err := l.client.Caller(r.Meta)
	if err != nil {
		return "", err
	}
	if adder, ok := l.client.(ArgAdder); ok {
		r.Args = WithoutArgs(r.Args, adder.AddedArgs()...)
	}
	if _, sleeps := l.adapter.(Sleeper); sleeps && r.Confirm == nil {
		r.Confirm = holdForAnswer(r.Progress)
	}
	call := host.ToolCall{Tool: r.Tool, Args: frame.Raw(r.Args), OpID: host.NewOpID(), Progress: r.Progress}
	repeatable := slices.Contains(frame.MailTools(), r.Tool)
	if !repeatable {
		call.Env = l.client.Environ()
	}
	for attempt := 1; ; attempt++ {
		text, err := l.attempt(ctx, &d, call, r)
		switch {
		case errors.Is(err, host.ErrLost) && repeatable && attempt < maxAttempts:
		case errors.Is(err, host.ErrLost):
			return "", fmt.Errorf("%w, so %s may or may not have run; check before you repeat it", err, r.Tool)
		case l.adapter != nil:
			return l.adapter.Defuse(text), err
		default:
			return text, err
		}
	}
}

func (l *Link) attempt(ctx context.Context, d *Declaration, call host.ToolCall, r ToolRequest) (string, error) {
	seat := l.client.Origin(d.Session).Seat
	calling, callEnded := context.WithCancel(ctx)
	defer callEnded()
	link, questions := *l, &confirmer{ctx: calling, show: r.Confirm}
	if r.Confirm != nil {
		link.options.Hello.Capabilities, link.options.OnPush = []frame.Capability{frame.CanConfirm}, questions.pushed
	}
	var conn *host.Conn
	digest := sync.OnceValue(func() string { return CallDigest(r.Tool, r.Args) }) // few calls need it
	err := l.store.update(ctx, seat, func(s *SeatState) (err error) {
		conn, err = link.mountCaller(ctx, s, d, call.Tool, digest)
		call.Approved = err == nil && len(s.Approvals) > 0 && s.takeApproval(digest())
		return err
	})
	if conn != nil {
		defer conn.Close()
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "", fmt.Errorf("%w; nothing was done. Ask your user to run `bedsit doctor`", err)
	} else if err != nil {
		return "", err
	}
	questions.conn.Store(conn)
	result, err := callWatched(ctx, conn, call)
	if err != nil || len(result.Receipts) == 0 {
		return result.Text, err
	}
	// If this fails the mail is delivered again, which beats withholding the result.
	_ = l.store.update(ctx, seat, func(s *SeatState) error {
		if ctx.Err() != nil || s.Session != d.Session {
			return nil
		}
		if l.adapter != nil {
			handOver(s, result.Receipts, true)
			s.noteFetched(result)
			return nil
		}
		// An unknown client has no transcript, so the result itself is the only receipt.
		s.Receipts = append(s.Receipts, result.Receipts...)
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		return l.report(ctx, s, s.activity())
	})
	return result.Text, nil
}

// mountCaller says hello as whoever makes a call, and leaves the verdict to the sidecar.
func (l *Link) mountCaller(ctx context.Context, s *SeatState, d *Declaration, tool string, digest func() string) (*host.Conn, error) {
	if d.Session == "" {
		vouched, ok := s.redeem(d.ToolUse, digest)
		if !ok {
			return nil, frame.Errorf(frame.NotResident, "no hook vouched for this call, so it cannot be told from a subagent's. "+
				"bedsit's hooks are off (--bare, disableAllHooks) or not installed; ask your user to run `bedsit doctor`")
		}
		*d = vouched
	}
	if d.Kind == SideStart || d.Session == s.Side {
		return nil, frame.Errorf(frame.NotResident,
			"session %s is a side conversation, and is not the resident session; staying inert. Go back to the main thread", d.Session)
	}
	if !d.Agent.IsSub() && l.leftBehind(s, *d) {
		if tool == frame.ToolWait || tool == frame.ToolRead {
			return nil, frame.Errorf(frame.Forbidden, "the turn that made this call is over, so it takes no mail; mail wakes you by itself, or call %s again", tool)
		}
		*d = Declaration{Session: d.Session} // it says nothing of the present turn
	}
	if !s.Hooked || s.Permissions.AtMost != nil {
		d.Permissions = cmp.Or(d.Permissions, d.Assumed)
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	if l.take(s, *d) {
		activity := s.activity()
		activity.Holding = s.holding()
		conn, _, err := l.inJSON().sync(ctx, s, activity)
		return conn, err
	}
	if !d.Agent.IsSub() && s.Reason != "" {
		// The sidecar would not know yet that this session has been replaced.
		return nil, frame.Errorf(frame.NotResident, "session %s is not the resident session %s of this process; staying inert", d.Session, s.Session)
	}
	origin := l.client.Origin(d.Session)
	origin.Agent = d.Agent
	return l.inJSON().dial(ctx, d.Session, origin)
}

// inJSON returns the link with the codec that passes a tool's arguments on as they came.
func (l Link) inJSON() *Link {
	l.options.Codec = frame.JSON
	return &l
}

// callWatched runs a call for as long as the sidecar shows signs of life.
func callWatched(ctx context.Context, conn *host.Conn, call host.ToolCall) (frame.Result[frame.Raw], error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause.For(ctx, pulse) {
			if err := ping(ctx, conn, pulse); errors.Is(err, context.DeadlineExceeded) {
				cancel(fmt.Errorf("%w, so %s may or may not have run. Ask your user to run `bedsit doctor`", err, call.Tool))
				conn.Close()
			} else if err == nil {
				call.Progress("")
			}
		}
	}()
	result, err := host.Call[frame.Raw](ctx, conn, call)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}
