package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"sync"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Recover finishes or rolls back the changes that a kill interrupted. It first
// waits for any git that outlived the kill. What it cannot recover is tried
// again, with the caller's environment, before the next change to that repository.
func (m *Manager) Recover(ctx context.Context) {
	m.recoverIn(ctx, "")
	m.clearStaging()
}

// recoverIn recovers one repository, or every one.
func (m *Manager) recoverIn(ctx context.Context, only string) {
	interrupted, err := m.interrupted()
	if err != nil {
		m.log.Error().Err(err).Msg("cannot look for interrupted worktree changes")
	}
	var all sync.WaitGroup
	for common, gitFolder := range interrupted {
		if only != "" && common != only {
			continue
		}
		all.Go(func() {
			// A caller's environment is never stored; where its git lives is.
			env := program.Env{"PATH=" + gitFolder + ":/usr/bin:/bin"}
			r := &repository{Manager: m, caller: Caller{Env: env}, common: common, recovering: true}
			err := r.enter(ctx)
			for errors.Is(err, errGitOutlived) && ctx.Err() == nil {
				err = r.enter(ctx)
			}
			if err == nil {
				r.leave()
			} else if ctx.Err() == nil {
				m.log.Error().Err(err).Str("repository", common).Msg("cannot recover interrupted worktree changes")
			}
		})
	}
	all.Wait()
}

// recoverAll deals with every change that has begun in the repository. Whoever
// began one has lost the lock, so it was interrupted. A failure blocks only its own worktree.
func (r *repository) recoverAll(ctx context.Context) {
	r.stuck = map[string]error{}
	report := func(path, change string, err error) {
		r.stuck[path] = err
		r.log.Err(err).Str("worktree", path).Str("change", change).Msg("recovering an interrupted change")
	}
	list, err := r.records(`repository = ? AND state IN ('adding', 'carrying', 'removing', 'deleting')`, r.common)
	for _, w := range list {
		report(w.path, string(w.state), r.recoverWorktree(ctx, w))
	}
	merges, mergesErr := r.openMerges(r.common)
	for _, g := range merges {
		_, err := r.concludeMerge(ctx, g)
		report(g.path, "merging", err)
	}
	if err := errors.Join(err, mergesErr); err != nil {
		report("", "", err)
	}
}

func (r *repository) recoverWorktree(ctx context.Context, w record) error {
	switch w.state {
	case adding:
		return r.recoverAddition(ctx, w)
	case carrying:
		note, err := r.finishCarry(ctx, w)
		if note != "" {
			r.log.Warn().Str("worktree", w.path).Msg(note)
		}
		return err
	case removing:
		return r.putBack(w)
	default:
		// What was known about its files went with the sidecar, so all that are left go to the trash.
		return r.finishRemoval(ctx, &deletion{record: w})
	}
}

// recoverAddition rolls an addition back, unless somebody has found the
// checkout and worked in it since.
func (r *repository) recoverAddition(ctx context.Context, w record) error {
	if !exists(r.common) {
		return r.advance(&w, ready) // nothing can be checked, so nothing is deleted
	}
	w.gitDir = r.registrations()[w.path]
	// Git writes the index once it has written every file.
	if w.gitDir == "" || !exists(w.path) || exists(filepath.Join(w.gitDir, "locked")) || !exists(filepath.Join(w.gitDir, "index")) {
		_, err := r.discard(ctx, w)
		return err
	}
	in, err := r.inspect(ctx, w)
	if err != nil {
		return err
	}
	if w.saved != "" && r.matches(ctx, w.path, w.saved) {
		in.edited, in.untracked = nil, nil // the source still has these
	}
	if in.head == w.base && in.checkWork(w.path) == nil && r.mayRemove(w, removal{}) == nil {
		_, err := r.discard(ctx, w)
		return err
	}
	return r.advance(&w, ready)
}

var errNeedsCaller = errors.New("this checkout uses filters such as LFS, so it is left for the next worktree command, which has the user's settings")

// mayWriteFiles keeps recovery from checking files out without the filters that the user has set up.
func (r *repository) mayWriteFiles(ctx context.Context, g git.Git) error {
	if !r.recovering {
		return nil
	}
	filtered, err := g.Run(ctx, "ls-files", "--", ":(exclude,attr:!filter)")
	if filtered != "" || err != nil {
		return errors.Join(errNeedsCaller, err)
	}
	return nil
}
