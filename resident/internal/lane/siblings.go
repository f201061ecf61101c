package lane

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/tree"
)

// A sibling is another worktree with no other agent in it. If it changes, the caller has probably changed it.
type sibling struct {
	path string
	// state is a digest of its commit and its edits.
	state   string
	changed bool
}

func stateOf(head, edits string) string { return head + " " + edits }

// readSiblings compares them with how they stood at the caller's last run. One that it
// has not seen has changed if it holds edits, or commits that the tree under test lacks.
func (r *run) readSiblings(ctx context.Context) []sibling {
	if r.caller.SettingsFrom != "" {
		return nil // a landing cannot have meant another tree
	}
	var occupied []string
	for _, dir := range r.caller.Others {
		occupied = append(occupied, r.job.Worktrees.Holding(socket.Canonical(dir)))
	}
	free := slices.DeleteFunc(slices.Clone(r.checkouts), func(w git.Worktree) bool {
		isForLanding := files.Within(w.Path, r.lanes.home) && strings.HasPrefix(filepath.Base(w.Path), ".")
		return isForLanding || slices.Contains(occupied, w.Path)
	})
	if len(free) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, treeTimeout)
	defer cancel()
	before, _ := r.lanes.history.Worktrees(r.site.repo(), r.caller.Role) // without history, all count as unseen
	siblings := make([]sibling, len(free))
	var group errgroup.Group
	group.SetLimit(2) // the tests are running
	for i, w := range free {
		group.Go(func() error {
			g := git.New(r.caller.Env, w.Path)
			edits, _ := tree.Edits(ctx, g, w.Path, func(file string) bool { // one that cannot be read counts as unedited
				return isCache(file) || slices.Contains(r.job.Worktrees, filepath.Join(w.Path, file))
			})
			s := sibling{path: w.Path, state: stateOf(w.Head, edits)}
			if old, seen := before[w.Path]; seen || edits != "" {
				s.changed = old != s.state
			} else {
				contained, err := g.Contains(ctx, r.site.checkout.Head, w.Head)
				s.changed = err == nil && !contained
			}
			siblings[i] = s
			return nil
		})
	}
	_ = group.Wait() // none fails
	return siblings
}

func changedPaths(siblings []sibling) (paths []string) {
	for _, s := range siblings {
		if s.changed {
			paths = append(paths, oneLine(s.path))
		}
	}
	return paths
}

// worktreeStates includes the tree under test, which is a sibling at the caller's next run elsewhere.
func (r *run) worktreeStates(siblings []sibling) map[string]string {
	states := map[string]string{r.site.top(): stateOf(r.site.checkout.Head, r.before.Edits)}
	for _, s := range siblings {
		states[s.path] = s.state
	}
	return states
}
