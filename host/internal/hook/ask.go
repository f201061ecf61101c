package hook

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

const (
	// glance is how often the host is looked at while its prompt is in the queue.
	glance = 40 * time.Millisecond
	// hiddenHold is how long a hook keeps a prompt that the host shows only after the hook has ended.
	hiddenHold = 20 * time.Second
	// launchedHold is the same for a launched agent, whose terminal is seldom looked at.
	launchedHold = 10 * time.Minute
	// headlessOutage is how long a question that no terminal shows waits for a lost sidecar.
	headlessOutage = 30 * time.Second
)

var (
	errNotOurs      = errors.New("the prompt is not of the resident session")
	errTerminalOnly = errors.New("only a terminal can answer the prompt")
)

// Ask puts a permission prompt of a session, or of one of its subagents, to the operator.
// It asks again after a restart of the sidecar. Ending ctx withdraws the question.
func (l *Link) Ask(ctx context.Context, session string, ask frame.Ask) (frame.Answer, error) {
	ask.Key = rand.Text()
	if len(ask.Text) > frame.MaxText { // nobody may approve what they cannot see
		ask.Text, ask.TerminalOnly = safetext.Cut(ask.Text, frame.MaxText), true
	}
	if ask.Headless && ask.TerminalOnly {
		return frame.Answer{}, errTerminalOnly
	}
	conn, err := l.dialToAsk(ctx, session)
	for err == nil {
		var answer frame.Answer
		err = conn.Request(ctx, frame.OpAsk, ask, &answer)
		conn.Close()
		if err == nil && ask.TerminalOnly {
			return frame.Answer{}, errTerminalOnly
		}
		if err == nil {
			return answer, nil
		}
		if errors.Is(err, host.ErrLost) {
			conn, err = l.redialToAsk(ctx, session, ask.Headless)
		}
	}
	return frame.Answer{}, err
}

func (l *Link) dialToAsk(ctx context.Context, session string) (conn *host.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	link := *l
	link.options.Patience = headlessOutage
	err = l.store.update(ctx, l.client.Origin(session).Seat, func(s *SeatState) (err error) {
		if s.Session != session || l.dormant(s) {
			return errNotOurs
		}
		conn, _, err = link.sync(ctx, s, s.activity())
		return err
	})
	if err != nil && conn != nil {
		conn.Close()
	}
	return conn, err
}

func (l *Link) redialToAsk(ctx context.Context, session string, headless bool) (*host.Conn, error) {
	if headless {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, headlessOutage)
		defer cancel()
	}
	for wait := glance; pause.For(ctx, wait); wait = min(2*wait, round) {
		conn, err := l.dialToAsk(ctx, session)
		if err == nil || host.IsFinal(err) || errors.Is(err, errNotOurs) {
			return conn, err
		}
	}
	return nil, ctx.Err()
}

// raise brings a hook's question to the queue. It returns the operator's answer, or nil to leave the prompt to the host.
func (l *Link) raise(d Declaration) (*frame.Answer, error) {
	q := *d.Question
	q.Session, q.Turn = d.Session, d.Turn
	if d.Agent.IsSub() {
		q.Subagent = d.Agent.ID
	}
	if q.Route != ByHook {
		_, err := l.store.addQuestion(q)
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		if l.client.Process().Wait(ctx) == nil {
			cancel()
		}
	}()
	if !q.Headless {
		file, err := l.store.addQuestion(q)
		if err != nil {
			return nil, err
		}
		defer file.remove()
		hold := hiddenHold
		if os.Getenv(socket.EnvTicket) != "" {
			hold = launchedHold
		}
		go func() {
			defer cancel()
			if l.awaitDialog(ctx, file, q.Hidden, hold) {
				l.awaitDialogsEnd(ctx, file)
			}
		}()
	}
	answer, err := l.Ask(ctx, q.Session, q.Ask)
	switch {
	case err == nil:
		l.answered(d)
		return &answer, nil
	case ctx.Err() != nil && q.Subagent != "" && (q.Hidden || !l.hasDialog()):
		q.Route = InTerminal // it may be shown only now
		_, err = l.store.addQuestion(q)
		return nil, err
	}
	return nil, nil // the hook has reported any outage already
}

// answered declares that the session no longer waits for its person.
func (l *Link) answered(d Declaration) {
	ctx, cancel := context.WithTimeout(context.Background(), shortPatience)
	defer cancel()
	// If this fails, the next hook declares it.
	_ = l.store.update(ctx, l.client.Origin(d.Session).Seat, func(s *SeatState) error {
		if !l.take(s, Declaration{Kind: Answered, Session: d.Session, Agent: d.Agent}) {
			return nil
		}
		return l.report(ctx, s, s.activity())
	})
}

// hasDialog reports whether the host shows a dialog. One that does not tell is taken to show it.
func (l *Link) hasDialog() bool {
	dialogs, ok := l.adapter.(Dialogs)
	return !ok || dialogs.HasDialog()
}

// awaitDialog reports whether the host shows a dialog in good time, while the question stands.
func (l *Link) awaitDialog(ctx context.Context, file questionFile, hidden bool, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for hidden || !l.hasDialog() {
		if !file.exists() || !pause.For(ctx, glance) {
			return false
		}
	}
	return true
}

// awaitDialogsEnd returns once the host's dialog has closed, or a later event has ended the question.
func (l *Link) awaitDialogsEnd(ctx context.Context, file questionFile) {
	for ctx.Err() == nil && l.hasDialog() && file.exists() {
		pause.For(ctx, glance)
	}
}
