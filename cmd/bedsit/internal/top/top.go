// Package top is the live view of a sidecar in a terminal.
//
// The model is pure: it turns keys and overviews into lines and into requests
// for actions. This file is its only link to the sidecar and the terminal.
package top

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/host"
)

// Config says what to show.
type Config struct {
	// Conn is the first connection. Run closes it.
	Conn *host.Conn
	// Dial makes the next one, after a loss.
	Dial  func(context.Context) (*host.Conn, error)
	Query frame.OverviewQuery
	// Binary is the path of bedsit, whose open command attaches to an agent.
	Binary string
}

const (
	// restTime gathers a burst of changes into one redraw.
	restTime = 100 * time.Millisecond
	// staleTime is the most that a branch, which git changes behind the sidecar's back, may lag.
	staleTime  = 10 * time.Second
	redialTime = 500 * time.Millisecond
	actionTime = 30 * time.Second
)

// Run shows the view until the person quits or ctx ends.
func Run(ctx context.Context, config Config) error {
	inner, stop := context.WithCancel(ctx)
	defer stop()
	link := &link{ctx: inner, Config: config}
	link.conn.Store(config.Conn)
	home, _ := os.UserHomeDir() // without one, paths are shown whole

	options := []tea.ProgramOption{tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(30)}
	if os.Getenv("NO_COLOR") != "" { // the library knows only some of its values
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	program := tea.NewProgram(newModel(link, home, time.Now()), options...)
	go link.feed(program.Send)
	_, err := program.Run()
	if ctx.Err() == nil {
		return err
	}
	return nil
}

// A link carries out the model's actions, and feeds it the sidecar's news.
type link struct {
	Config
	ctx  context.Context
	conn atomic.Pointer[host.Conn]
}

func (l *link) feed(tell func(tea.Msg)) {
	for {
		conn := l.conn.Load()
		err := l.follow(conn, tell)
		conn.Close()
		for ; err != nil; conn, err = l.Dial(l.ctx) {
			tell(lost{err})
			if !l.sleep(redialTime) {
				return
			}
		}
		l.conn.Store(conn)
	}
}

// follow passes on an overview for each change, until the connection fails.
func (l *link) follow(conn *host.Conn, tell func(tea.Msg)) error {
	for {
		var overview frame.Overview
		if err := conn.Request(l.ctx, frame.OpOverview, l.Query, &overview); err != nil {
			return err
		}
		tell(overview)
		l.sleep(restTime)
		ctx, cancel := context.WithTimeout(l.ctx, staleTime)
		_ = conn.Request(ctx, frame.OpWatch, overview.Revision, nil) // a lasting error comes again above
		cancel()
	}
}

func (l *link) sleep(d time.Duration) (alive bool) {
	select {
	case <-time.After(d):
		return true
	case <-l.ctx.Done():
		return false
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
		agent := result.Data.Agents[0]
		if agent.Tmux == "" || !agent.State.Live() {
			return logged{role, agent.Log}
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
