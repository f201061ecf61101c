package claude

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// status is what Claude Code publishes about a process for `claude agents`.
type status struct {
	Session string `json:"sessionId"`
	Version string `json:"version"`
	Status  string `json:"status"`
	Since   int64  `json:"statusUpdatedAt"`
	// ParkedJob is set once the conversation has moved to a background process.
	ParkedJob string `json:"parkedJobId"`
}

// status returns the zero value if Claude Code publishes none, or is just writing it.
func (a *Adapter) status() (s status) {
	data, err := os.ReadFile(filepath.Join(a.configDir, "sessions", strconv.Itoa(a.process.PID)+".json"))
	if err != nil || json.Unmarshal(data, &s) != nil {
		return status{}
	}
	return s
}

// Observe implements [hook.Adapter]. Claude Code runs no hook when a person
// presses Escape or answers a permission prompt.
func (a *Adapter) Observe(_ context.Context, s hook.SeatState) (d hook.Declaration) {
	if s.State == frame.Idle {
		return d
	}
	published := a.status()
	switch {
	case published.Session != s.Session || published.Since <= s.Heard:
	case published.Status == "idle":
		d.Kind = hook.Halted
	case published.Status == "busy" && s.State == frame.Blocked:
		d.Kind = hook.Answered
	}
	return d
}

// inboxLine is one line of what a sender writes to Claude Code's inbox socket.
type inboxLine struct {
	Type  string `json:"type"`
	Token string `json:"token,omitempty"`
	// Session makes the inbox drop the line once another session has taken over.
	Session string `json:"session_id,omitempty"`
	Message struct {
		Role    string `json:"role"`
		Content string `json:"content"`
	} `json:"message,omitzero"`
}

// Wake implements [hook.Adapter].
func (a *Adapter) Wake(ctx context.Context, s hook.SeatState, prompt string) error {
	switch {
	case a.oneShot():
		return hook.ErrOneShot
	case a.status().ParkedJob != "":
		return errors.New("its conversation went to the background, where it has another role")
	}
	conn, err := a.dialInbox(ctx, s.Inbox.Path)
	if err != nil {
		return err
	}
	defer conn.Close()
	line := inboxLine{Type: "user", Session: s.Session}
	line.Message.Role, line.Message.Content = "user", prompt
	lines := json.NewEncoder(conn)
	return errors.Join(lines.Encode(inboxLine{Type: "auth", Token: s.Inbox.Token}), lines.Encode(line))
}
