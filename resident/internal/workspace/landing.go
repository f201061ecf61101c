package workspace

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// This file and target.go have the git steps of a landing. Package land decides their order.

// A Candidate is a worktree that is to land.
type Candidate struct {
	Repository, Path, Branch, Target string
}

// Candidate finds the named worktree and its target, if the caller may land it. What is known is also returned with a refusal.
func (m *Manager) Candidate(ctx context.Context, c Caller, name, into string) (Candidate, error) {
	w, err := m.named(ctx, c, name)
	if err != nil {
		return Candidate{Branch: name}, explainGit(err)
	}
	g := git.New(c.Env, w.path)
	here, err := onBranch(ctx, g, w)
	found := Candidate{Repository: w.repository, Path: w.path, Branch: cmp.Or(here.Branch, w.branch, name), Target: targetOf(ctx, c, w, into)}
	list, rosterErr := m.roster()
	if err := cmp.Or(err, rosterErr, c.mayTouch(w, list), checkTarget(found.Branch, found.Target), m.mayEdit(ctx, c, w)); err != nil {
		return found, explainGit(err)
	}
	_, err = tipOf(ctx, g, found.Target)
	return found, explainGit(err)
}

var errGone = refusef("the worktree is gone, or is no longer on that branch")

// StillThere refuses a candidate that has been removed, or is on another branch now.
func (m *Manager) StillThere(ctx context.Context, c Caller, of Candidate) error {
	if !exists(filepath.Join(of.Path, ".git")) {
		return errGone
	}
	branch, err := git.New(c.Env, of.Path).Branch(ctx)
	if err == nil && branch != of.Branch {
		return errGone
	}
	return err
}

// CommitLeft commits what is left in a candidate, and returns the branch's tip.
func (m *Manager) CommitLeft(ctx context.Context, c Caller, of Candidate, message string) (string, error) {
	r, err := m.open(ctx, c, of.Repository)
	if err != nil {
		return "", err
	}
	defer r.leave()
	if _, err := r.commitAll(ctx, record{path: of.Path, branch: of.Branch}, message); err != nil {
		return "", err
	}
	return tipOf(ctx, r.store(), of.Branch)
}

// HasOnly is true if a candidate holds nothing beyond the commit tip.
func (m *Manager) HasOnly(ctx context.Context, c Caller, of Candidate, tip string) bool {
	s, err := m.glance(ctx, git.New(c.Env, of.Path).Strict(), of.Path)
	return err == nil && s.head == tip && len(s.edited)+len(s.untracked) == 0
}

// RemoveLanded removes a candidate under the usual guards. One that is gone is no error.
func (m *Manager) RemoveLanded(ctx context.Context, c Caller, of Candidate) error {
	if !exists(of.Path) {
		return nil
	}
	_, err := m.remove(ctx, c, of.Path, false, false)
	return err
}

// SetTarget records where a candidate has landed, which is its target from then on.
func (m *Manager) SetTarget(tx *ledger.Tx, of Candidate) {
	tx.Exec(`UPDATE worktrees SET merge_target = ? WHERE path = ?`, of.Target, of.Path)
}
