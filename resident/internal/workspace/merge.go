package workspace

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// mergeStage names the stage of a merge, which has the repository's lock for as long as it is there.
const mergeStage = "merge"

// mergeRequest is how the caller wants a worktree merged. Every field may be empty.
type mergeRequest struct {
	into, message string
	dryRun        bool
}

// mergeBranch merges the branch of the named worktree into its target, with no tests. A conflict changes nothing.
func (m *Manager) mergeBranch(ctx context.Context, c Caller, name string, req mergeRequest) (result frame.WorktreeMerged, err error) {
	w, err := m.named(ctx, c, name)
	if err != nil {
		return result, err
	}
	hookSettings, err := m.permitMergeHooks(ctx, c, w, req)
	if err != nil {
		return result, err
	}
	r, w, err := m.enterWorktree(ctx, c, w)
	if err != nil {
		return result, err
	}
	defer r.leave()
	r.git = r.git.Config(hookSettings...)
	g, branch, err := r.mergeEnds(ctx, w, req.into)
	if err != nil {
		return result, err
	}
	result = frame.WorktreeMerged{Path: w.path, Branch: branch, Into: g.target, DryRun: req.dryRun}
	rules := readRules(ctx, r.git.In(g.checkout), g.target)
	rules.fastForward = cmp.Or(rules.fastForward, noFastForward)
	tree, err := r.checkMerge(ctx, g, rules, &result)
	switch {
	case err != nil || req.dryRun && result.AlreadyMerged:
		return result, err
	case req.dryRun:
		return result, r.checkRoom(ctx, g.checkout, g.oldHead, tree)
	case result.AlreadyMerged:
		return result, r.endMerge(g, true)
	}
	if g.tip, err = r.makeMerge(ctx, g, Branch{Name: branch, Tip: g.tip, Message: req.message}, rules, tree); err != nil {
		return result, err
	}
	result.Commit = g.tip
	return result, r.moveTarget(ctx, g)
}

// permitMergeHooks looks at the hooks of both the worktree and the target's checkout.
func (m *Manager) permitMergeHooks(ctx context.Context, c Caller, w record, req mergeRequest) ([]string, error) {
	if req.dryRun || c.Role == "" {
		return nil, nil
	}
	r := &repository{Manager: m, caller: c, common: w.repository, git: git.New(c.Env, w.repository)} // it only reads
	checkout, err := r.checkoutOf(ctx, targetOf(ctx, c, w, req.into), cmp.Or(w.source, c.Dir))
	if err != nil {
		return nil, err
	}
	return c.permitHooks(ctx, w.path, checkout.Root)
}

// mergeEnds describes a merge, if the caller may make it.
func (r *repository) mergeEnds(ctx context.Context, w record, into string) (g mergeRecord, branch string, err error) {
	list, err := r.roster()
	if err != nil {
		return g, "", err
	}
	if err := r.caller.mayTouch(w, list); err != nil {
		return g, "", err
	}
	from, err := r.mergeSource(ctx, w)
	if err != nil {
		return g, "", err
	}
	g = mergeRecord{path: w.path, tip: from.head, target: targetOf(ctx, r.caller, w, into)}
	if err := checkTarget(from.branch, g.target); err != nil {
		return g, "", err
	}
	known := topOf(r.caller.Dir)
	if !InRepository(known, r.common) || known == w.path { // the caller may be anywhere
		known = w.source
	}
	checkout, err := r.checkoutOf(ctx, g.target, known)
	if checkout.Head == "" {
		return g, "", orRefuse(err, "%s merges into %s, which is not checked out anywhere; switch to it in the project's folder, or name another branch to merge into",
			from.branch, safetext.Cut(g.target, maxBranchName))
	}
	g.checkout, g.oldHead = checkout.Root, checkout.Head
	return g, from.branch, err
}

func checkTarget(branch, target string) error {
	switch target {
	case "":
		return frame.Invalidf("into", "%s has no merge target yet; name one with --into, or merge it from the checkout that is to get it", branch)
	case branch:
		return frame.Invalidf("into", "%s cannot be merged into itself; name the worktree to merge, or another target", branch)
	}
	return nil
}

// mergeSource refuses uncommitted work, which the merge would silently leave out.
func (r *repository) mergeSource(ctx context.Context, w record) (uncommitted, error) {
	s, err := r.readUncommitted(ctx, w)
	left := slices.Concat(s.changed(), s.nested)
	switch {
	case err != nil:
	case s.merging:
		err = refusef("%s is in the middle of a merge; finish or abort that first", w.path)
	case len(left) > 0:
		err = refusef("%s has uncommitted work that a merge would leave out (%s); commit or delete it first", w.path, wording.Some(left))
	}
	return s, err
}

// checkMerge works out the merge without touching anything, and returns its tree. It refuses one that cannot go through.
func (r *repository) checkMerge(ctx context.Context, g mergeRecord, rules rules, result *frame.WorktreeMerged) (tree string, err error) {
	in := r.git.In(g.checkout)
	p, err := preview(ctx, in, g.oldHead, g.tip)
	result.AlreadyMerged = p.Empty
	if p.Empty || err != nil {
		return "", err
	}
	if p.tree == "" {
		return "", refusef("merging %s into %s would conflict in %s. Nothing was changed; run `bedsit worktree sync %s`, edit those files there, commit, and try again",
			result.Branch, g.target, wording.Some(p.Conflicts), result.Branch)
	}
	if rules.fastForward == onlyFastForward && !rules.squash {
		ahead, err := in.Contains(ctx, g.tip, g.oldHead)
		if !ahead {
			return "", orRefuse(err, "this repository takes only fast-forwards into %s, which has moved since %s began; use `bedsit land`, which rebases it", g.target, result.Branch)
		}
	}
	change, err := changeBetween(ctx, in, g.oldHead, p.tree)
	if err != nil {
		return "", err
	}
	result.Files = len(change.changed)
	busy, err := r.busyIn(g.checkout)
	if len(busy) > 0 || err != nil {
		return "", orRefuse(err, "the merge would change files in %s while %s is in the middle of a turn there; try again when it is idle", g.checkout, wording.Some(busy))
	}
	return p.tree, nil
}

// makeMerge returns the commit that the target is to move to. Tree is that of the preview.
func (r *repository) makeMerge(ctx context.Context, g mergeRecord, b Branch, rules rules, tree string) (commit string, err error) {
	in := r.git.In(g.checkout)
	hooks := hasHook(ctx, in, commitHooks)
	message := mergeMessage(b.Message, b.Name, g.target)
	isOneLine := message == strings.TrimSpace(message) && !strings.Contains(message, "\n") // git merge tidies any other
	if !hooks && isOneLine && rules == plainMergeCommit {
		// With nothing to run or to apply, git merge would make this very commit.
		commit, err = withIdentity(ctx, in).Run(ctx, "commit-tree", "-m", message, "-p", g.oldHead, "-p", g.tip, tree)
		if err != nil {
			return "", refusef("%s was not merged into %s: %s", b.Name, g.target, gitSaid(err))
		}
		return commit, nil
	}
	if err := r.checkRoom(ctx, g.checkout, g.oldHead, tree); err != nil { // the move checks it again, but hooks can take minutes
		return "", err
	}
	return r.mergeOnStage(ctx, g, b, rules, hooks)
}

func (r *repository) mergeOnStage(ctx context.Context, g mergeRecord, b Branch, rules rules, hooks bool) (commit string, err error) {
	if err := r.beginMerge(g); err != nil { // so that a kill leaves no stage behind
		return "", err
	}
	s, err := r.addStage(ctx, mergeStage, g.checkout, g.oldHead, hooks)
	if err == nil && hooks {
		r.makeReady(ctx, s.path, g.checkout, g.path)
		s, err = r.withCommitHooks(ctx, s)
	}
	if err == nil {
		commit, err = r.join(ctx, s, g.oldHead, g.target, b, rules)
	}
	_, endErr := r.concludeMerge(context.WithoutCancel(ctx), g)
	return commit, cmp.Or(err, endErr)
}
