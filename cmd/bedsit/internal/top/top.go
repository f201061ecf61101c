// Package top is the live view of a sidecar in a terminal.
//
// The model is pure: it turns keys and overviews into lines and into requests
// for actions. This file and actions.go are its only links to the sidecar and the terminal.
package top

import (
	"context"
	"os"
	"sync/atomic"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"github.com/bedsit-dev/bedsit/frame"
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
	restTime = 50 * time.Millisecond
	// staleTime is the most that a branch or a file, which changes behind the sidecar's back, may lag.
	staleTime  = 10 * time.Second
	redialTime = 500 * time.Millisecond
	actionTime = 30 * time.Second
)

// Run shows the view until the person quits or ctx ends.
func Run(ctx context.Context, config Config) error {
	inner, stop := context.WithCancel(ctx)
	defer stop()
	link := &link{ctx: inner, Config: config, changed: make(chan struct{}, 1)}
	link.conn.Store(config.Conn)
	home, _ := os.UserHomeDir() // without one, paths are shown whole

	options := []tea.ProgramOption{tea.WithContext(ctx), tea.WithoutSignalHandler(), tea.WithFPS(30)}
	if os.Getenv("NO_COLOR") != "" { // the library knows only some of its values
		options = append(options, tea.WithColorProfile(colorprofile.ASCII))
	}
	model := newModel(link, home, time.Now())
	model.oneProject = config.Query.Project != ""
	program := tea.NewProgram(model, options...)
	go link.feed(program.Send)
	go link.feedWorktrees(program.Send)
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
	// changed holds a token if the worktrees may have changed since they were listed.
	changed chan struct{}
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
		open, err := l.approvals(conn)
		if err != nil {
			return err
		}
		tell(overview)
		tell(open)
		l.noteChange()
		l.sleep(restTime)
		ctx, cancel := context.WithTimeout(l.ctx, staleTime)
		_ = conn.Request(ctx, frame.OpWatch, overview.Revision, nil) // a lasting error comes again above
		cancel()
	}
}

func (l *link) approvals(conn *host.Conn) (open approvals, err error) {
	for query := (frame.ApprovalsQuery{}); ; {
		var page frame.Approvals
		err := conn.Request(l.ctx, frame.OpApprovals, query, &page)
		open, query.After = append(open, page.Approvals...), page.Next
		if err != nil || page.Next == 0 {
			return open, err
		}
	}
}

func (l *link) noteChange() {
	select {
	case l.changed <- struct{}{}:
	default:
	}
}

// feedWorktrees lists the worktrees after each change. That runs git in each
// of them, so it has a goroutine of its own, and rests most of the time.
func (l *link) feedWorktrees(tell func(tea.Msg)) {
	for {
		select {
		case <-l.changed:
		case <-l.ctx.Done():
			return
		}
		began := time.Now()
		result, err := callTool[worktrees](l, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeList, All: true})
		tell(listing{result.Data, err})
		l.sleep(max(10*time.Since(began), time.Second))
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
