package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// glance needs no lock. It leaves out the files that bedsit copied in.
func (m *Manager) glance(ctx context.Context, g git.Git, root string) (gitStatus, error) {
	copies, err := m.copiesIn(root)
	if err != nil {
		return gitStatus{}, err
	}
	lines, err := runStatus(ctx, g)
	s := parseStatus(lines)
	s.untracked, _ = copies.separate(s.untracked)
	return s, err
}

// work reads a worktree's facts. Its Files are all of them.
func (m *Manager) work(ctx context.Context, c Caller, root, target string) (*frame.Work, error) {
	g := git.New(c.Env, root).Strict()
	s, err := m.glance(ctx, g, root)
	if err != nil {
		return nil, err
	}
	w := &frame.Work{Branch: s.branch, Into: target, Files: slices.Concat(s.edited, s.untracked), Tests: frame.WorkUntested}
	w.Uncommitted = len(w.Files)
	count, err := g.Run(ctx, "rev-list", "--count", cmp.Or(s.head, "HEAD"), "^"+git.Heads+target, "--")
	if err != nil {
		return nil, err
	}
	w.Commits, _ = strconv.Atoi(count) // git prints a number
	if w.Commits > 0 {
		committed, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--merge-base", git.Heads+target, s.head, "--")
		if err != nil {
			return nil, err
		}
		w.Files = append(w.Files, committed...)
	}
	slices.Sort(w.Files)
	w.Files = slices.Compact(w.Files)
	w.FilesChanged = len(w.Files)
	if m.Verdict == nil {
		return w, nil
	}
	run, err := m.Verdict(ctx, c.Env, root)
	if run != nil {
		w.Tests = frame.WorkFailed
		if run.Passed {
			w.Tests = frame.WorkPassed
		}
	}
	return w, err
}

// Facts words what bedsit sees in the worktree around the caller's folder, for a task's result.
func (m *Manager) Facts(ctx context.Context, c Caller) string {
	var work *frame.Work
	w, err := m.find(ctx, c, "")
	if err == nil {
		work, err = m.work(ctx, c, w.path, comparedWith(ctx, c, w, ""))
	}
	if err != nil {
		return safetext.Excerpt(fmt.Sprintf("[bedsit could not look at the worktree %s: %s]", c.Dir, gitSaid(err)), 500)
	}
	text := fmt.Sprintf("[bedsit saw] Branch %s against %s: %s.", cmp.Or(work.Branch, "(detached)"), work.Into, work)
	if work.FilesChanged > 0 {
		text += " Files: " + wording.Some(work.Files) + "."
	}
	text = safetext.Excerpt(text, 2000)
	if head, err := git.New(c.Env, w.path).Commit(ctx, "HEAD"); err == nil {
		text += fmt.Sprintf(" It is at commit %.12s.", head)
	}
	return text
}

// addWork gives each listed worktree its facts, and says which of them change the same files.
func (m *Manager) addWork(ctx context.Context, c Caller, listed []frame.Worktree) {
	var all errgroup.Group
	all.SetLimit(8)
	repositories := make([]string, len(listed))
	for i := range listed {
		w := &listed[i]
		if w.MergeTarget == "" || w.State != string(ready) && w.State != "locked" {
			continue
		}
		repositories[i] = filepath.Dir(git.LinkedDir(w.Path))
		all.Go(func() error {
			w.Work, _ = m.work(ctx, c, w.Path, w.MergeTarget) // one that cannot be read is still listed
			return nil
		})
	}
	_ = all.Wait() // none fails
	markOverlaps(listed, repositories)
	for _, w := range listed {
		if w.Work != nil {
			w.Work.Files = w.Work.Files[:min(len(w.Work.Files), wording.ShownNames)]
		}
	}
}

// markOverlaps compares the worktrees of each repository.
func markOverlaps(listed []frame.Worktree, repositories []string) {
	type file struct{ repository, name string }
	changedIn := map[file][]int{}
	for i, w := range listed {
		if w.Work != nil {
			for _, name := range w.Work.Files {
				changedIn[file{repositories[i], name}] = append(changedIn[file{repositories[i], name}], i)
			}
		}
	}
	for i, w := range listed {
		if w.Work == nil {
			continue
		}
		shared := map[int][]string{}
		for _, name := range w.Work.Files {
			for _, other := range changedIn[file{repositories[i], name}] {
				if other != i && len(shared[other]) < wording.ShownNames {
					shared[other] = append(shared[other], name)
				}
			}
		}
		for other := range listed {
			if len(shared[other]) > 0 && len(listed[i].Overlaps) < wording.ShownNames {
				listed[i].Overlaps = append(listed[i].Overlaps, frame.Overlap{Branch: listed[other].Branch, Files: shared[other]})
			}
		}
	}
}
