package workspace

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// recoveryWait is how long a listing waits for changes in progress before it shows them as such.
const recoveryWait = 2 * time.Second

// list returns the checkouts of the caller's repository, the main one first.
// With all, or outside a repository, it returns bedsit's worktrees of every one.
func (m *Manager) list(ctx context.Context, c Caller, all bool) ([]frame.Worktree, error) {
	here, err := m.locate(ctx, c)
	if all || errors.Is(err, git.ErrNotRepository) {
		all, here = true, git.Checkout{}
	} else if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, recoveryWait)
	defer cancel()
	m.recoverIn(waiting, here.CommonDir)
	records, err := m.records(`?1 IN ('', repository) ORDER BY path`, here.CommonDir)
	if err != nil {
		return nil, err
	}
	byRepository := map[string][]record{}
	if !all {
		byRepository[here.CommonDir] = nil
	}
	for _, w := range records {
		byRepository[w.repository] = append(byRepository[w.repository], w)
	}
	listed := []frame.Worktree{}
	for _, common := range slices.Sorted(maps.Keys(byRepository)) {
		var seen []git.Worktree
		if exists(common) {
			if seen, err = checkouts(ctx, store(git.New(c.Env, common), common), common, here.Root); err != nil {
				return nil, err
			}
		}
		merges, err := m.openMerges(common)
		if err != nil {
			return nil, err
		}
		listed = append(listed, describe(seen, byRepository[common], merges)...)
	}
	if all {
		listed = slices.DeleteFunc(listed, func(w frame.Worktree) bool { return !w.Managed })
	}
	residents, err := m.roster()
	place(listed, residents)
	return listed, err
}

// describe joins what git knows of a repository's worktrees with the ledger's records.
func describe(seen []git.Worktree, records []record, merges []mergeRecord) []frame.Worktree {
	listed, position := make([]frame.Worktree, len(seen)), map[string]int{}
	for i, w := range seen {
		listed[i], position[w.Path] = frame.Worktree{Path: w.Path, Branch: w.Branch, Head: w.Head, State: string(ready)}, i
		if w.Prunable {
			listed[i].State = "missing"
		} else if w.Locked {
			listed[i].State = "locked"
		}
	}
	for _, w := range records {
		at, known := position[w.path]
		if !known {
			at, listed = len(listed), append(listed, frame.Worktree{Path: w.path, Branch: w.branch, State: "missing"})
		}
		if !w.byHand() {
			listed[at].Managed, listed[at].Owner, listed[at].MergeTarget = true, cmp.Or(w.owner, frame.Operator), w.target
		}
		if w.state != ready {
			listed[at].State = string(w.state)
		}
	}
	for _, g := range merges {
		if at, known := position[g.path]; known {
			listed[at].State = "merging"
		}
	}
	return listed
}

// place puts each resident in the innermost worktree around its folder.
func place(listed []frame.Worktree, residents roster) {
	for _, r := range residents {
		var home *frame.Worktree
		for i := range listed {
			w := &listed[i]
			if within(r.Dir, w.Path) && (home == nil || len(w.Path) > len(home.Path)) {
				home = w
			}
		}
		if home != nil && !slices.Contains(home.Residents, r.Role) {
			home.Residents = append(home.Residents, r.Role)
		}
	}
}
