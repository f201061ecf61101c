package land

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// A listener is a role, or the operator, with a call that waits for a landing.
type listener struct {
	landing int64
	role    string
}

// listen notes that a call waits for the landings. Those that it asked for get its environment.
func (s *Feature) listen(list []*landing, who workspace.Caller) {
	s.mu.Lock()
	for _, l := range list {
		s.listeners[listener{l.ID, askerOf(who)}]++
	}
	s.mu.Unlock()
	s.lend(list, who)
}

func (s *Feature) stopListening(list []*landing, who workspace.Caller) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range list {
		key := listener{l.ID, askerOf(who)}
		s.listeners[key]--
		if s.listeners[key] <= 0 {
			delete(s.listeners, key)
		}
	}
}

// tellAsker sends a note on a landing that has ended, unless a call of its asker waits for it.
func (s *Feature) tellAsker(tx *ledger.Tx, l *landing) {
	s.mu.Lock()
	isAwaited := s.listeners[listener{l.ID, l.Asker}] > 0
	s.mu.Unlock()
	if !isAwaited {
		s.mail.Notify(tx, l.Asker, describe(l.report()))
	}
}

// leave ends a call's listening. No note was sent for the landings that ended meanwhile, so they
// replace their entries in the list or, if the call gets no answer, their notes are sent now.
func (s *Feature) leave(list []*landing, who workspace.Caller, answers bool) {
	stop := sync.OnceFunc(func() { s.stopListening(list, who) })
	defer stop() // if the job never runs
	err := s.Ledger.Do(func(tx *ledger.Tx) error {
		stop()
		for i, l := range list {
			for _, now := range load(tx, `id = ? AND state = 'ended'`, l.ID) {
				list[i] = now
				if !answers && now.Asker == askerOf(who) {
					s.tellAsker(tx, now)
				}
			}
		}
		return nil
	})
	if err != nil {
		s.Log.Warn().Err(err).Msg("cannot look for the landings that ended during a call")
	}
}

// await keeps the list up to date until every landing is answered or, if toTheEnd, has ended.
func (s *Feature) await(ctx context.Context, c *core.Call, list []*landing, toTheEnd bool) error {
	told := ""
	for {
		s.mu.Lock()
		news := s.news
		s.mu.Unlock()
		isOver := func(l *landing) bool { return l.State == ended || l.isAnswered() && !toTheEnd }
		err := s.Ledger.Do(func(tx *ledger.Tx) error {
			for i, l := range list {
				now := load(tx, `id = ?`, l.ID)
				if len(now) > 0 && !isOver(l) {
					list[i] = now[0]
				}
			}
			return nil
		})
		at := slices.IndexFunc(list, func(l *landing) bool { return !isOver(l) })
		if at < 0 || err != nil {
			return err
		}
		progress := s.progressOf(list[at])
		if progress != told && progress != "" {
			c.Progress(progress)
			told = progress
		}
		select {
		case <-news:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *Feature) progressOf(l *landing) string {
	if l.isAnswered() {
		return safetext.Excerpt(fmt.Sprintf("%s: %s; %s is mending it", l.Branch, l.Outcome, l.Worker), 400)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.runners[l.line()]
	if r != nil && l.State != waiting {
		return r.doing
	}
	return ""
}
