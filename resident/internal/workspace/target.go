package workspace

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// A Target is a branch at one commit, and the stage on which others are put on top of that.
type Target struct {
	// Base is the commit that the branch was at.
	Base string
	// Missing says what the stage lacks, such as dependencies.
	Missing []string

	r        *repository // its lock is held only during a step
	name     string
	checkout string   // "" if it has none
	sources  []string // where dependencies come from
	rules    rules
	stage    stage
	stageErr error
	used     bool // hooks, setup or tests may have left ignored files on the stage
}

// OpenTarget looks at the target of candidates that share one. The caller must call Close.
func (m *Manager) OpenTarget(ctx context.Context, c Caller, candidates []Candidate) (*Target, error) {
	first := candidates[0]
	t := &Target{r: &repository{Manager: m, caller: c, common: first.Repository}, name: first.Target}
	return t, t.step(ctx, func(r *repository) error {
		w, err := r.record(`path = ?`, first.Path)
		if err != nil {
			return err
		}
		if t.Base, err = tipOf(ctx, r.store(), t.name); err != nil {
			return err
		}
		checkout, err := r.checkoutOf(ctx, t.name, cmp.Or(w.source, c.Dir))
		t.checkout = checkout.Root
		t.sources = []string{t.checkout, w.source}
		for _, candidate := range candidates {
			t.sources = append(t.sources, candidate.Path)
		}
		t.sources = slices.Compact(slices.DeleteFunc(t.sources, func(dir string) bool { return dir == "" || !exists(dir) }))
		if len(t.sources) == 0 {
			return errGone
		}
		t.rules = readRules(ctx, r.git.In(t.sources[0]), t.name)
		return err
	})
}

func (t *Target) step(ctx context.Context, do func(*repository) error) error {
	if err := t.r.enter(ctx); err != nil {
		return err
	}
	defer t.r.leave()
	return do(t.r)
}

func landingStage(target string) string {
	sum := sha256.Sum256([]byte(target))
	return fmt.Sprintf("%s-%x", slug(target), sum[:4])
}

// Close removes the stage.
func (t *Target) Close(ctx context.Context) error {
	if t.stage.path == "" {
		return nil
	}
	return t.step(ctx, func(r *repository) error { return r.removeStage(t.stage.path) })
}

// RemoveStage removes the stage that a kill has left of a landing. It runs no git.
func (m *Manager) RemoveStage(common, target string) error {
	r := &repository{Manager: m, common: common, folder: filepath.Join(m.root, folderName(common))}
	path := r.stagePath(landingStage(target))
	if exists(path) {
		return r.removeStage(path)
	}
	return nil
}

// Has is true if the target's base has a commit.
func (t *Target) Has(ctx context.Context, commit string) bool {
	has, _ := t.r.store().Contains(ctx, t.Base, commit) // git fails for one that has been collected
	return has
}

// Preview works out a merge without touching anything. It refuses one for which the target's checkout has no room.
func (t *Target) Preview(ctx context.Context, head, tip string) (Preview, error) {
	g := t.r.git.In(t.sources[0])
	p, err := preview(ctx, g, head, tip)
	if p.tree == "" || err != nil {
		return p, err
	}
	same, err := g.Run(ctx, "rev-parse", head+"^{tree}")
	p.Empty = same == p.tree
	if p.Empty || t.checkout == "" || err != nil {
		return p, err
	}
	return p, t.r.checkRoom(ctx, t.checkout, head, p.tree)
}

// Join puts a branch on top of head, which is Base or the last result of Join, and returns the new commit.
// The first call makes the stage, with files if it is for tests.
func (t *Target) Join(ctx context.Context, head string, b Branch, forTests bool) (commit string, err error) {
	if t.stage.path == "" {
		t.stageErr = t.makeStage(ctx, forTests)
	}
	if t.stageErr != nil {
		return "", t.stageErr
	}
	rules := t.rules
	switch {
	case rules.fastForward == onlyFastForward && b.Style == "" && !rules.squash:
		b.Style = frame.LandRebase
	case rules.fastForward == "" && b.Message != "":
		rules.fastForward = noFastForward // or the message would be dropped
	case rules.fastForward == "":
		rules.fastForward = mayFastForward
	}
	err = t.step(ctx, func(r *repository) error {
		commit, err = r.join(ctx, t.stage, head, t.name, b, rules)
		return err
	})
	return commit, err
}

func (t *Target) makeStage(ctx context.Context, forTests bool) error {
	hooks := hasHook(ctx, t.r.git.In(t.sources[0]), commitHooks)
	err := t.step(ctx, func(r *repository) (err error) {
		t.stage, err = r.addStage(ctx, landingStage(t.name), t.sources[0], t.Base, hooks || forTests)
		return err
	})
	if err != nil || !hooks {
		return err
	}
	t.used = true
	t.Missing = t.r.makeReady(ctx, t.stage.path, t.sources...)
	t.stage, err = t.r.withCommitHooks(ctx, t.stage)
	return err
}

// Show checks a commit out on the stage, ready for its tests, and returns the stage's folder.
func (t *Target) Show(ctx context.Context, commit string) (string, error) {
	err := t.step(ctx, func(r *repository) error {
		if err := r.resetStage(ctx, t.stage, commit); err != nil || !t.used {
			return err
		}
		// What was built from another commit could make this one pass.
		return r.change(ctx, t.stage.git, "clean", "--quiet", "-ffdx")
	})
	if err != nil {
		return "", err
	}
	t.used = true
	t.Missing = t.r.makeReady(ctx, t.stage.path, t.sources...)
	return t.stage.path, ctx.Err()
}

// Settings returns a folder with the target's own settings files, so that a branch cannot choose how it is
// tested. That is its checkout, or else a copy of the committed files, which remove deletes.
func (t *Target) Settings(ctx context.Context) (folder string, remove func(), err error) {
	if t.checkout != "" {
		return t.checkout, func() {}, nil
	}
	g := t.r.store()
	names, err := g.Fields(ctx, "ls-tree", "-r", "-z", "--name-only", "--full-tree", t.Base)
	if err != nil {
		return "", func() {}, err
	}
	folder, err = os.MkdirTemp("", "bedsit-settings")
	for _, name := range names {
		if err == nil && path.Base(name) == settings.ProjectFile && filepath.IsLocal(name) {
			text, readErr := g.Run(ctx, "cat-file", "blob", t.Base+":"+name)
			file := filepath.Join(folder, name)
			err = errors.Join(readErr, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(text), 0o600))
		}
	}
	return folder, func() { os.RemoveAll(folder) }, err
}

// Busy names the agents besides the caller that are at work in the target's checkout.
func (t *Target) Busy() ([]string, error) {
	if t.checkout == "" {
		return nil, nil
	}
	return t.r.busyIn(t.checkout)
}

// Move moves the target from Base to commit, which is then its Base. It returns [ErrTargetMoved] if somebody else has moved it.
func (t *Target) Move(ctx context.Context, commit string) error {
	return t.step(ctx, func(r *repository) error {
		checkout, err := r.checkoutOf(ctx, t.name, t.sources[0])
		if err != nil {
			return err
		}
		err = r.moveTarget(ctx, mergeRecord{tip: commit, target: t.name, oldHead: t.Base, checkout: checkout.Root})
		if err == nil {
			t.Base = commit
		}
		return err
	})
}

// Moved is true if the target is no longer at Base.
func (t *Target) Moved(ctx context.Context) bool { return t.r.hasMoved(ctx, t.name, t.Base) }
