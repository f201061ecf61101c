package resident

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/scratch"
)

const (
	// sweepStep is how many sessions or launches one job forgets, so that mail keeps flowing.
	sweepStep = 200
	// maxLeftovers keeps the answer well inside a frame.
	maxLeftovers = 1000
	maxAge       = 100 * 365 * 24 * time.Hour
)

func cleanupOps() map[frame.Op]handler {
	return map[frame.Op]handler{frame.OpCleanup: slow(operators|shells, cleanUp)}
}

// sweep is one clean-up in progress.
type sweep struct {
	frame.Cleanup
	s       *sidecar
	before  time.Time
	cleaned frame.Cleaned
}

func cleanUp(s *sidecar, ctx context.Context, c *call, args frame.Cleanup) (frame.Cleaned, error) {
	if !(args.OlderThan >= 0 && args.OlderThan <= maxAge.Seconds()) {
		return frame.Cleaned{}, frame.Invalidf("older_than", "the age must be between zero and 100 years")
	}
	w := &sweep{Cleanup: args, s: s, before: time.Now().Add(-time.Duration(args.OlderThan * float64(time.Second)))}
	w.cleaned = frame.Cleaned{DryRun: args.DryRun, Items: []frame.Leftover{}}
	if !args.DryRun {
		c.allowed = operators
	}
	if err := c.do(func(*ledger.Tx, caller) error { return w.checkRole() }); err != nil {
		return frame.Cleaned{}, err
	}
	for _, step := range []func(context.Context) error{w.scratch, w.launchLogs, w.testLogs, w.history} {
		if err := step(ctx); err != nil {
			return frame.Cleaned{}, err
		}
	}
	items := w.cleaned.Items
	slices.SortStableFunc(items, func(a, b frame.Leftover) int { return cmp.Compare(b.Bytes, a.Bytes) })
	w.cleaned.Items = items[:min(len(items), maxLeftovers)]
	if args.Role == "" || args.DryRun || len(w.cleaned.Problems) > 0 {
		return w.cleaned, nil
	}
	// The role goes last, so that a removal that fails halfway can be repeated.
	return w.cleaned, s.ledger.Do(func(*ledger.Tx) error {
		if err := w.checkRole(); err != nil {
			return err
		}
		s.view.changed = true
		return s.claims.Retire(args.Role)
	})
}

// checkRole refuses to remove a role that is in use.
func (w *sweep) checkRole() error {
	if w.Role == "" {
		return nil
	}
	role, err := w.s.mail.Lookup(w.Role)
	switch {
	case err != nil:
		return err
	case !role.Free():
		return frame.Errorf(frame.RoleTaken, "%s is %s, so it stays; end that agent first", role.Name, w.s.state(role))
	case !w.s.mail.HoldsNothing(role.Name):
		return frame.Errorf(frame.Conflict, "%s has unread mail or an open task, so it stays; see `bedsit log`, and give up what it is owed with `bedsit cancel --role %[1]s` and a task it gave with `bedsit cancel ID`", role.Name)
	}
	return nil
}

func (w *sweep) covers(role string, ended time.Time) bool {
	return (w.Role == "" || role == w.Role) && !ended.After(w.before)
}

func (w *sweep) count(kind *frame.Amount, item frame.Leftover) {
	kind.Count++
	kind.Bytes += item.Bytes
	w.cleaned.Bytes += item.Bytes
	w.cleaned.Items = append(w.cleaned.Items, item)
}

// succeeded notes a failure, which does not stop the rest.
func (w *sweep) succeeded(err error) bool {
	if err != nil && len(w.cleaned.Problems) < maxLeftovers {
		w.cleaned.Problems = append(w.cleaned.Problems, err.Error())
	}
	return err == nil
}

// scratchInUse returns the test for a session that holds a claim, that the
// operator released but that still runs, or whose folder an agent works in.
func (s *sidecar) scratchInUse(tx *ledger.Tx) func(scratch.Session) bool {
	live, residents := map[string]bool{}, s.residents(tx)
	for role := range s.claims.Roles() {
		live[role.Session] = true
	}
	for row := range tx.Rows(`SELECT record FROM former`) {
		var former claim.Former
		if json.Unmarshal(row.Blob(0), &former) == nil && former.Barred {
			live[former.Session] = true
		}
	}
	root, entered := folder(s.scratchRoot())+"/", map[string]bool{}
	for _, r := range residents {
		if below, ok := strings.CutPrefix(r.Dir, root); ok {
			name, _, _ := strings.Cut(below, "/")
			entered[name] = true
		}
	}
	return func(session scratch.Session) bool { return live[session.ID] || entered[scratchName(session.ID)] }
}

func (w *sweep) scratch(ctx context.Context) error {
	var ended []scratch.Session
	err := w.s.ledger.Do(func(tx *ledger.Tx) error {
		ended = slices.DeleteFunc(scratch.Sessions(tx, w.s.scratchRoot(), w.Role, w.before), w.s.scratchInUse(tx))
		return nil
	})
	for step := range slices.Chunk(ended, sweepStep) {
		if err = cmp.Or(err, ctx.Err()); err == nil {
			err = w.discard(step)
		}
	}
	if !w.DryRun {
		for _, failure := range scratch.EmptyTrash(w.s.scratchRoot()) {
			w.succeeded(failure)
		}
	}
	return err
}

func (w *sweep) discard(sessions []scratch.Session) error {
	sizes := map[string]int64{}
	sessions = slices.DeleteFunc(sessions, func(session scratch.Session) bool {
		bytes, changed := scratch.Measure(session.Folder)
		sizes[session.ID] = bytes
		return changed.After(w.before) // something still writes there
	})
	return w.s.ledger.Do(func(tx *ledger.Tx) error {
		for _, session := range slices.DeleteFunc(sessions, w.s.scratchInUse(tx)) {
			if !w.DryRun {
				if discarded, err := session.Discard(tx); !w.succeeded(err) || !discarded {
					continue
				}
			}
			w.count(&w.cleaned.Scratch, frame.Leftover{Role: session.Role, Path: session.Folder, Bytes: sizes[session.ID]})
		}
		return nil
	})
}

func (w *sweep) launchLogs(ctx context.Context) error {
	var ended []launch.Record
	err := w.s.ledger.Do(func(tx *ledger.Tx) error {
		ended = slices.DeleteFunc(launch.Ended(tx), func(r launch.Record) bool { return !w.covers(r.Role, r.Ended) })
		return nil
	})
	for step := range slices.Chunk(ended, sweepStep) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			break
		}
		var gone []string
		for _, r := range step {
			item := frame.Leftover{Role: r.Role, Path: launch.Folder(w.s.Place.Home, r.ID)}
			if item.Bytes, _ = scratch.Measure(item.Path); w.DryRun || w.succeeded(scratch.RemoveAll(item.Path)) {
				w.count(&w.cleaned.LaunchLogs, item)
				gone = append(gone, r.ID)
			}
		}
		if !w.DryRun {
			err = w.s.ledger.Do(func(tx *ledger.Tx) error {
				for _, id := range gone {
					launch.Forget(tx, id)
				}
				return nil
			})
		}
	}
	return err
}

func (w *sweep) testLogs(context.Context) error {
	logs, err := w.s.lane.Logs()
	for _, log := range logs {
		if w.covers(log.Role, log.Ended) && (w.DryRun || w.succeeded(os.RemoveAll(log.Path))) {
			w.count(&w.cleaned.TestLogs, frame.Leftover{Role: log.Role, Path: log.Path, Bytes: log.Bytes})
		}
	}
	return err
}

func (w *sweep) history(ctx context.Context) (err error) {
	pruning := mail.Pruning{Before: w.before, Role: w.Role, DryRun: w.DryRun}
	for done := false; !done && err == nil; {
		err = cmp.Or(ctx.Err(), w.s.ledger.Do(func(tx *ledger.Tx) error {
			done = w.s.mail.Prune(tx, &pruning)
			return nil
		}))
	}
	w.cleaned.Messages = frame.Amount{Count: pruning.Messages, Bytes: pruning.Bytes}
	w.cleaned.Bytes += pruning.Bytes
	return err
}
