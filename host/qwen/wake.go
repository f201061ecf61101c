package qwen

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net"
	"os"

	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// The variables by which a terminal session tells its child processes of its inbox.
const (
	envInbox = "QWEN_CODE_MESSAGING_SOCKET"
	envToken = "QWEN_CODE_MESSAGING_TOKEN" //nolint:gosec // a variable's name
)

// inboxLine is one line of Qwen Code's cross-session protocol.
type inboxLine struct {
	Version int    `json:"msgV"`
	Type    string `json:"type"`
	Token   string `json:"token,omitempty"`
	ID      string `json:"msgId,omitempty"`
	From    string `json:"fromName,omitempty"`
	// Session makes the inbox drop the line once another session has taken over.
	Session string `json:"toSessionId,omitempty"`
	Message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"message,omitzero"`
}

// Wake implements [hook.Adapter]. It submits the prompt as if it were typed, so a hook fetches the mail.
func (a *Adapter) Wake(_ context.Context, _ hook.SeatState, prompt string) error {
	return a.channel().write(struct {
		Type string `json:"type"`
		Text string `json:"text"`
	}{"submit", prompt})
}

// inboxAdapter is for a process without a [channel], which only its inbox can wake. That is the
// second choice: if the provider refuses a message from there, Qwen Code repeats it until that works.
type inboxAdapter struct{ *Adapter }

// Wake implements [hook.Adapter].
func (a inboxAdapter) Wake(ctx context.Context, s hook.SeatState, prompt string) error {
	return a.putInInbox(ctx, s.Session, prompt)
}

func (a *Adapter) putInInbox(ctx context.Context, session, text string) error {
	conn, err := a.dialInbox(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	line := inboxLine{Version: 1, Type: "user", ID: rand.Text(), From: hook.ServerName, Session: session}
	line.Message.Role, line.Message.Content = "user", text
	lines := json.NewEncoder(conn)
	return errors.Join(lines.Encode(inboxLine{Version: 1, Type: "auth", Token: os.Getenv(envToken)}), lines.Encode(line))
}

// CheckInbox implements [hook.MailCarrier].
func (a inboxAdapter) CheckInbox(ctx context.Context) error {
	conn, err := a.dialInbox(ctx)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (a *Adapter) dialInbox(ctx context.Context) (net.Conn, error) {
	if a.oneShot() {
		return nil, hook.ErrOneShot
	}
	return dialect.DialInbox(ctx, os.Getenv(envInbox), a.process, title)
}
