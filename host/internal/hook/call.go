package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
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
}

// Call runs a tool as the session that makes the call, and returns the text for the model.
func (l *Link) Call(ctx context.Context, r ToolRequest) (string, error) {
	d, err := l.adapter.Caller(r.Meta)
	if err != nil {
		return "", err
	}
	call := host.ToolCall{Tool: r.Tool, Args: frame.Raw(r.Args), OpID: host.NewOpID(), Progress: r.Progress}
	repeatable := slices.Contains(frame.MailTools(), r.Tool)
	if !repeatable {
		call.Env = l.process.Environ() // Codex shows its MCP servers only a few variables
	}
	for attempt := 1; ; attempt++ {
		text, err := l.attempt(ctx, &d, call)
		switch {
		case !errors.Is(err, host.ErrLost):
			return defuse(text), err
		case !repeatable || attempt == maxAttempts:
			return "", fmt.Errorf("%w, so %s may or may not have run; check before you repeat it", err, r.Tool)
		}
	}
}

func (l *Link) attempt(ctx context.Context, d *Declaration, call host.ToolCall) (string, error) {
	seat := l.adapter.Origin(d.Session).Seat
	var conn *host.Conn
	err := l.store.update(ctx, seat, func(m *Memory) (err error) {
		conn, err = l.mountCaller(ctx, m, d)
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
	result, err := callWatched(ctx, conn, call)
	if err != nil || len(result.Receipts) == 0 {
		return result.Text, err
	}
	// If this fails the mail is delivered again, which beats withholding the result.
	_ = l.store.update(ctx, seat, func(m *Memory) error {
		switch {
		case ctx.Err() != nil || m.Session != d.Session:
		case m.Hooked:
			m.hand(d.Turn, result.Receipts)
			m.Heard = time.Now().UnixMilli()
		default: // nothing better than the result itself will show that it arrived
			m.Receipts = append(m.Receipts, result.Receipts...)
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			return l.report(ctx, m, m.activity(Unknown))
		}
		return nil
	})
	return result.Text, nil
}

// mountCaller says hello as whoever makes a call, and leaves the verdict to the sidecar.
func (l *Link) mountCaller(ctx context.Context, m *Memory, d *Declaration) (*host.Conn, error) {
	if d.Session == "" {
		vouched, ok := m.redeem(d.ToolUse)
		if !ok {
			return nil, frame.Errorf(frame.NotResident, "no hook vouched for this call, so it cannot be told from a subagent's. "+
				"bedsit's hooks are off (--bare, disableAllHooks) or not installed; ask your user to run `bedsit doctor`")
		}
		*d = vouched
	}
	if d.Session == m.Aside {
		return nil, frame.Errorf(frame.NotResident,
			"session %s is a side conversation, and is not the resident session; staying inert. Go back to the main thread", d.Session)
	}
	if !m.Hooked || m.Permissions.AtMost != nil {
		d.Permissions = d.Assumed
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	if m.Take(*d, time.Now(), m.recorder()) {
		conn, _, err := l.inJSON().tell(ctx, m, m.activity(Unknown))
		return conn, err
	}
	origin := l.adapter.Origin(d.Session)
	if origin.Agent = d.Agent; !d.Agent.IsSub() && m.Reason != "" {
		// The sidecar would not know yet that this session has been replaced.
		return nil, frame.Errorf(frame.NotResident, "session %s is not the resident session %s of this process; staying inert", d.Session, m.Session)
	}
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
		for pause(ctx, pulse) {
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

// pause waits, and reports whether ctx still lasts.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
