package workspace

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

const (
	// pruneStep is how many worktrees share a turn. A launch can get in between two turns.
	pruneStep = 50
	// pruneWorkers is how many of them are taken away at once.
	pruneWorkers = 16
)

// prune removes the orphans that hold no work: worktrees with no agent inside
// whose owner is not alive. It covers the caller's repository, or all.
func (m *Manager) prune(ctx context.Context, c Caller, all, dryRun bool) (pruned frame.WorktreesPruned, err error) {
	pruned = frame.WorktreesPruned{Removed: []frame.WorktreeRemoved{}, Kept: []frame.WorktreeKept{}}
	var here git.Checkout
	if !all {
		if here, err = m.locate(ctx, c); err != nil {
			return pruned, err
		}
	}
	if !dryRun {
		if err := c.permitBookkeeping(ctx, here.Root); err != nil {
			return pruned, err
		}
	}
	list, err := m.records(`?1 IN ('', repository) AND source != '' ORDER BY repository, path`, here.CommonDir)
	for len(list) > 0 && err == nil {
		step := list[:min(len(list), pruneStep)]
		other := slices.IndexFunc(step, func(w record) bool { return w.repository != step[0].repository })
		if other > 0 {
			step = step[:other]
		}
		err = m.pruneTurn(ctx, c, step, dryRun, &pruned)
		list = list[len(step):]
	}
	pruned.Note = m.withTrashWarning(pruned.Note)
	return pruned, err
}

func (m *Manager) pruneTurn(ctx context.Context, c Caller, step []record, dryRun bool, pruned *frame.WorktreesPruned) error {
	r, err := m.open(ctx, c, step[0].repository)
	if err != nil {
		return err
	}
	defer r.leave()
	waitForReaders := r.startReading(ctx, step)
	// Each plan must know of those before it. The rest runs side by side, and so shares its syncs.
	how := removal{dryRun: dryRun, orphanOnly: true}
	planned, failures := make([]*deletion, len(step)), make([]error, len(step))
	var taking errgroup.Group
	taking.SetLimit(pruneWorkers)
	for i, w := range step {
		planned[i], failures[i] = r.planRemoval(ctx, w, how)
		if failures[i] == nil {
			taking.Go(func() error {
				failures[i] = r.takeAway(ctx, planned[i], how)
				return nil
			})
		}
	}
	_ = taking.Wait() // each has a failure of its own
	waitForReaders()
	var begun []*deletion
	for i, d := range planned {
		if failures[i] == nil {
			begun = append(begun, d)
		} else if !errors.Is(failures[i], errRemovedMeanwhile) {
			pruned.Kept = append(pruned.Kept, frame.WorktreeKept{Path: d.result.Path, Branch: d.result.Branch, Reason: frame.AsError(failures[i]).Message})
		}
	}
	if !dryRun {
		err = r.finishRemoval(context.WithoutCancel(ctx), begun...)
	}
	for _, d := range begun {
		d.result.Trashed = d.result.Trashed[:min(len(d.result.Trashed), wording.ShownNames)] // so that thousands fit in one frame
		pruned.Removed = append(pruned.Removed, d.result)
	}
	pruned.Note = cmp.Or(r.note, pruned.Note)
	return errors.Join(err, ctx.Err())
}

// startReading reads the worktrees' statuses while the first are being removed. One that
// is out of date by its turn does no harm, since a removal reads it again at its last step.
func (r *repository) startReading(ctx context.Context, step []record) (wait func()) {
	// This comes first, since a git of ours that has not quite started looks like any other process.
	if list, err := Processes(r.caller.PIDs); err == nil {
		r.processes = list
	}
	r.readAhead = map[string]func() (checkoutStatus, error){}
	waiting := make(chan func() (checkoutStatus, error), len(step))
	for _, w := range step {
		r.readAhead[w.path] = sync.OnceValues(func() (checkoutStatus, error) { return r.readStatus(ctx, w.path) })
		waiting <- r.readAhead[w.path]
	}
	close(waiting)
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), 8) {
		readers.Go(func() {
			for read := range waiting {
				_, _ = read() // its removal gets the answer
			}
		})
	}
	return readers.Wait
}
