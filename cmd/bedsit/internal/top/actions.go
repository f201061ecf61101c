package top

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	tea "charm.land/bubbletea/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/host"
)

// callTool has no time limit, since a hook or a landing may take long.
func callTool[Data any](l *link, tool string, args any) (frame.Result[Data], error) {
	return host.Call[Data](l.ctx, l.conn.Load(), host.ToolCall{Tool: tool, Args: args, Env: os.Environ()})
}

func (*link) ring() tea.Cmd { return tea.Raw("\a") }

func (l *link) decide(d frame.Decision) tea.Cmd {
	return func() tea.Msg {
		var a frame.Approval
		err := l.request(frame.OpDecide, d, &a)
		verb := "Denied"
		if d.Always {
			verb = "Approved always"
		} else if d.Allow {
			verb = "Approved"
		}
		return outcome{text: fmt.Sprintf("%s: %s %s", verb, a.Role, a.Wants), err: err}
	}
}

func (l *link) stop(role string) tea.Cmd {
	return func() tea.Msg {
		result, err := callTool[frame.Launches](l, frame.ToolLaunch, frame.LaunchArgs{Stop: frame.Names(role)})
		return outcome{text: result.Text, err: err}
	}
}

func (l *link) diff(path string, page int) tea.Cmd {
	return func() tea.Msg {
		result, err := callTool[frame.WorktreeChanges](l, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeDiff, Path: path, Page: page})
		if err != nil {
			return outcome{err: err}
		}
		return result.Data
	}
}

func (l *link) worktree(args frame.WorktreeArgs) tea.Cmd {
	return func() tea.Msg {
		defer l.noteChange()
		result, err := callTool[frame.Raw](l, frame.ToolWorktree, args)
		return outcome{text: result.Text, err: err, sent: args.Action == frame.WorktreeCommit}
	}
}

func (l *link) request(op frame.Op, args, data any) error {
	ctx, cancel := context.WithTimeout(l.ctx, actionTime)
	defer cancel()
	return l.conn.Load().Request(ctx, op, args, data)
}

func (l *link) send(mail frame.Envelope) tea.Cmd {
	return func() tea.Msg {
		var sent frame.Sent
		err := l.request(frame.OpSend, mail, &sent)
		return outcome{text: wording.Sent(sent), err: err, sent: true}
	}
}

func (l *link) cancel(what frame.Cancel) tea.Cmd {
	return func() tea.Msg {
		var done frame.Completed
		err := l.request(frame.OpCancel, what, &done)
		return outcome{text: wording.Completed(done), err: err}
	}
}

func (l *link) markRead(ids []string) tea.Cmd {
	return func() tea.Msg {
		for _, id := range ids {
			if err := l.request(frame.OpAck, frame.Ack{TaskID: id}, nil); err != nil {
				return outcome{err: err}
			}
		}
		return outcome{text: "Marked as read."}
	}
}

func (l *link) history(role string) tea.Cmd {
	return func() tea.Msg {
		var page frame.Page
		query := frame.LogQuery{Role: role, Project: l.Query.Project, Limit: 50, MaxText: 2000}
		if err := l.request(frame.OpLog, query, &page); err != nil {
			return outcome{err: err}
		}
		return history{role, page.Entries}
	}
}

// open hands the terminal to a launched agent's. One without has only a log,
// which is shown in the view: `bedsit open` would print it and return.
func (l *link) open(role string) tea.Cmd {
	return func() tea.Msg {
		ctx, cancel := context.WithTimeout(l.ctx, actionTime)
		defer cancel()
		result, err := host.Call[frame.Launches](ctx, l.conn.Load(), host.ToolCall{Tool: frame.ToolLaunch, Args: frame.LaunchArgs{Show: role}})
		if err != nil {
			return outcome{err: err}
		}
		if len(result.Data.Agents) == 0 { // the answer may be another machine's
			return outcome{text: "There is nothing to show of " + role + ".", warning: true}
		}
		agent := result.Data.Agents[0]
		if agent.Tmux == "" || !agent.State.Live() {
			return logged{role, output{agent.Log, agent.Output}}
		}
		var said strings.Builder
		cmd := exec.Command(l.Binary, "open", "--", role)
		cmd.Stderr = &said
		return tea.ExecProcess(cmd, func(err error) tea.Msg {
			text := strings.TrimSpace(said.String())
			if err != nil && text != "" {
				err = errors.New(strings.TrimPrefix(text, "bedsit: "))
			}
			return outcome{err: err}
		})()
	}
}

func (l *link) tail(path string) tea.Cmd {
	const most = 32 << 10
	return func() tea.Msg {
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return outcome{err: err}
		}
		if len(text) > most {
			text = text[len(text)-most:]
			text = text[bytes.IndexByte(text, '\n')+1:]
		}
		return output{path, string(text)}
	}
}
