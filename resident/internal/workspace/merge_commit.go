package workspace

import (
	"context"
	"errors"
	"fmt"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// commitMerge runs git's own merge, so that the user's hooks and signing apply.
func (r *repository) commitMerge(ctx context.Context, g mergeRecord, branch string) (string, error) {
	if err := r.beginMerge(g); err != nil {
		return "", err
	}
	in := r.git.In(g.checkout)
	now, err := in.Locate(ctx)
	if err == nil && (now.Branch != g.target || now.Head != g.oldHead) {
		err = errors.New("its HEAD moved after the preview; try again")
	}
	if err != nil {
		return "", errors.Join(refusef("nothing was merged in %s: %v", g.checkout, err), r.endMerge(g, false))
	}
	mergeErr := r.change(ctx, withIdentity(ctx, in).Config("branch."+g.target+".mergeOptions="), "merge", "--quiet", "--no-ff", "--commit", "--no-edit", "--no-autostash",
		"--message", fmt.Sprintf("Merge branch '%s' into %s", branch, g.target), g.tip)
	commit, err := r.concludeMerge(context.WithoutCancel(ctx), g)
	if err != nil {
		return "", fmt.Errorf("the merge did not end cleanly; see git status in %s: %w", g.checkout, errors.Join(mergeErr, err))
	}
	if commit == "" {
		return "", refusef("%s was not merged into %s: %v", branch, g.target, mergeErr)
	}
	return commit, nil
}

// withIdentity lets git commit as bedsit where it knows of nobody, as git stash
// does, unless the user has forbidden it to make an identity up.
func withIdentity(ctx context.Context, g git.Git) git.Git {
	if _, err := g.Run(ctx, "var", "GIT_COMMITTER_IDENT"); err == nil {
		return g
	}
	strict, _ := g.Run(ctx, "config", "--type=bool", "user.useConfigOnly")
	if strict == "true" { // it fails if unset
		return g
	}
	return asBedsit(g)
}

// concludeMerge returns the merge commit if there is one, and else takes back
// what git had staged. It closes the record either way.
func (r *repository) concludeMerge(ctx context.Context, g mergeRecord) (commit string, err error) {
	if !exists(r.common) {
		return "", r.endMerge(g, false)
	}
	commit, err = r.store().Commit(ctx, git.Heads+g.target)
	done := false
	if commit != "" {
		done, err = r.store().Contains(ctx, commit, g.tip)
	}
	if err != nil {
		return "", err
	}
	if done {
		return commit, r.endMerge(g, true)
	}
	if err := r.abortMerge(ctx, g); errors.Is(err, errNeedsCaller) {
		return "", err
	} else if err != nil {
		return "", errors.Join(err, r.endMerge(g, false))
	}
	return "", r.endMerge(g, false)
}

// abortMerge acts only if the index holds exactly the previewed merge, so it
// never undoes what a person has done there since.
func (r *repository) abortMerge(ctx context.Context, g mergeRecord) error {
	in := r.strictGit(g.checkout)
	now, err := in.Locate(ctx)
	if err != nil || now.Branch != g.target || now.Head != g.oldHead {
		return err
	}
	if staged(ctx, in, g.oldHead) && !isMerging(ctx, in, g.tip) {
		return nil // git had not begun
	}
	if !staged(ctx, in, g.tree) {
		return errors.New("what is staged there is not the previewed merge, so it was left as it is")
	}
	if err := r.mayWriteFiles(ctx, in); err != nil {
		return err
	}
	if err := r.change(ctx, in, "read-tree", "-m", "-u", g.tree, g.oldHead); err != nil {
		return err
	}
	return r.change(ctx, in, "merge", "--quit")
}

func staged(ctx context.Context, in git.Git, tree string) bool {
	_, err := in.Run(ctx, "diff-index", "--cached", "--quiet", tree, "--")
	return err == nil
}

func isMerging(ctx context.Context, in git.Git, tip string) bool {
	merging, err := in.Commit(ctx, "MERGE_HEAD")
	return err == nil && merging == tip
}
