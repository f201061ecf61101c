package land

import (
	"cmp"
	"context"
	"strings"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// Feature joins the merge queue to the sidecar.
type Feature struct {
	*core.Sidecar

	mail      *mail.Store
	worktrees *workspace.Feature
	lanes     *lane.Feature
	launches  *launch.Feature

	mu sync.Mutex
	// callers holds who asked for each open landing, with the environment that is never stored.
	callers map[int64]workspace.Caller
	// listeners counts the calls that wait for landings.
	listeners map[listener]int
	// runners has an entry for each line whose goroutine runs.
	runners map[line]*runner
	// news is closed and replaced whenever a landing or a runner has changed.
	news chan struct{}
}

// Register adds landing to a sidecar.
func Register(sidecar *core.Sidecar, holders *roles.Roles, post *mail.Service, worktrees *workspace.Feature, lanes *lane.Feature, launches *launch.Feature) *Feature {
	s := &Feature{
		Sidecar: sidecar, mail: post.Store, worktrees: worktrees, lanes: lanes, launches: launches,
		callers: map[int64]workspace.Caller{}, listeners: map[listener]int{}, runners: map[line]*runner{}, news: make(chan struct{}),
	}
	worktrees.Landings, worktrees.Verdict = s, s.verdict
	launches.Landing = s
	post.Facts = s.facts
	post.Store.TaskEnded.Subscribe(s.taskEnded)
	holders.Left.Subscribe(s.workerLeft)
	s.OnStart(s.start)
	return s
}

// start takes up what the last sidecar left.
func (s *Feature) start() error {
	var left []*landing
	err := s.Ledger.Do(func(tx *ledger.Tx) error {
		left = open(tx, func(l *landing) bool { return l.State != waiting })
		return nil
	})
	for _, l := range left {
		s.wake(l.line())
	}
	return err
}

func (s *Feature) verdict(ctx context.Context, env program.Env, checkout string) (*frame.TestRun, error) {
	return s.lanes.Lanes.Verdict(ctx, lane.Caller{Cwd: checkout, Env: env})
}

// announce wakes the calls that wait for landings.
func (s *Feature) announce() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.news)
	s.news = make(chan struct{})
}

// store saves a landing in a state, and has everybody concerned look at it after the commit.
func (s *Feature) store(tx *ledger.Tx, l *landing, next state) {
	l.moveTo(tx, next)
	s.MarkChanged()
	s.publish(tx, l)
	id, line := l.ID, l.line()
	tx.AfterCommit(func() {
		switch next {
		case queued:
			s.wake(line)
		case ended:
			s.mu.Lock()
			delete(s.callers, id)
			s.mu.Unlock()
		}
		s.announce()
	})
}

func (s *Feature) publish(tx *ledger.Tx, l *landing) {
	report := l.report()
	text, _, _ := strings.Cut(cmp.Or(report.Detail, "For "+l.Target+"."), "\n")
	e := frame.Event{Kind: frame.EventLanding, Role: l.Worker, From: l.Asker, ID: l.Branch, Outcome: string(report.Outcome), Text: text}
	switch {
	case l.State == waiting && l.isAnswered():
		e.Kind = frame.EventLandingReturned
	case l.State == waiting || l.State == tidying:
		return
	}
	s.Publish(tx, e)
}
