package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
)

// AddRequest describes a worktree to add to the caller's repository.
type AddRequest struct {
	// Key, if set, makes a repeat return the first worktree for as long as that exists.
	Key string
	// Branch is checked out if it exists here or on origin, and made otherwise.
	Branch string
	// Base is where a new branch starts; by default, the caller's HEAD.
	Base string
	// FromOrigin fetches Base, by default the caller's branch, and starts there.
	FromOrigin bool
	// Carry moves the caller's uncommitted changes into the worktree.
	Carry bool
}

// Add makes a worktree, and makes it ready. If git fails, it is taken back.
// What goes wrong after that is named as missing, and the worktree stays.
func (m *Manager) Add(ctx context.Context, c Caller, req AddRequest) (frame.WorktreeAdded, error) {
	here, err := m.locate(ctx, c)
	if err != nil {
		return frame.WorktreeAdded{}, err
	}
	if err := c.permitBookkeeping(ctx, here.Root); err != nil {
		return frame.WorktreeAdded{}, err
	}
	r, err := m.open(ctx, c, here.CommonDir)
	if err != nil {
		return frame.WorktreeAdded{}, err
	}
	leave := sync.OnceFunc(r.leave)
	defer leave()
	if req.Key != "" {
		first, err := m.record(`request_key = ? AND repository = ? AND state = 'ready'`, req.Key, r.common)
		if first.path != "" || err != nil {
			return withReport(first.added(), prepare.ReportOf(first.path)), err
		}
	}
	plan, err := r.planAdd(ctx, here, req)
	if err != nil {
		return frame.WorktreeAdded{}, err
	}
	release, err := m.Hold(plan.path)
	if err != nil {
		return frame.WorktreeAdded{}, err
	}
	defer release()
	added, err := r.add(ctx, plan)
	if err != nil {
		return added, err
	}
	leave() // copies and commands can take minutes, and a command may call bedsit
	report := r.prepare(ctx, prepare.Request{Dir: plan.path, Head: plan.base, Sources: []string{plan.source}, Carried: plan.carried})
	return withReport(added, report), nil
}

func withReport(added frame.WorktreeAdded, report prepare.Report) frame.WorktreeAdded {
	added.Port, added.Dependencies, added.Missing = report.Port, report.Copied, report.Missing
	return added
}

func addedText(a frame.WorktreeAdded) string {
	text := fmt.Sprintf("Added %s on %s at %.12s", a.Path, a.Branch, a.Base)
	if a.MergeTarget != "" {
		text += ", to be merged into " + a.MergeTarget
	}
	text += "."
	if a.Carried > 0 {
		text += fmt.Sprintf(" Changed files carried over: %d.", a.Carried)
	}
	if a.Copied > 0 {
		text += fmt.Sprintf(" Files copied for %s: %d.", includeFile, a.Copied)
	}
	if len(a.Dependencies) > 0 {
		text += " Copied in: " + wording.Some(a.Dependencies) + "."
	}
	if a.Port != 0 {
		text += fmt.Sprintf(" Its own ports start at %s=%d.", prepare.EnvPort, a.Port)
	}
	for _, missing := range a.Missing {
		text += "\n" + missing
	}
	if a.Note != "" {
		text += "\nNote: " + a.Note
	}
	return text
}

// Undo removes the worktree added under key, with the branch made for it.
// One that holds any work is kept, and the error says why.
func (m *Manager) Undo(ctx context.Context, env []string, key string) error {
	w, err := m.record(`request_key = ? AND request_key != ''`, key)
	if w.path == "" {
		return err
	}
	_, err = m.removeFound(ctx, Caller{Env: env}, w, removal{})
	return err
}

func (w record) added() frame.WorktreeAdded {
	return frame.WorktreeAdded{Path: w.path, Branch: w.branch, Base: w.base, MergeTarget: w.target}
}

// addition is everything about a new worktree that can be known before it is made.
type addition struct {
	record
	start   start
	copies  digests
	carried []string
}

func (r *repository) planAdd(ctx context.Context, here git.Checkout, req AddRequest) (a addition, err error) {
	g := r.git.In(here.Root)
	if err := checkBranchName(ctx, g, "branch", req.Branch); err != nil {
		return a, err
	}
	// A merge may have moved it while this call waited for the lock.
	if here.Head, err = g.Commit(ctx, "HEAD"); err != nil {
		return a, err
	}
	if here.Head == "" {
		return a, refusef("%s has no commit yet, and a worktree needs one to start from; commit first", here.Root)
	}
	if a.start, err = r.chooseStart(ctx, here, req); err != nil {
		return a, err
	}
	a.record = record{
		repository: r.common, state: adding, key: req.Key, owner: r.caller.Role, gitFolder: r.gitFolder,
		branch: req.Branch, madeBranch: !a.start.exists, base: a.start.commit, target: a.start.target, source: here.Root,
	}
	if a.path, err = r.freePath(req.Branch); err != nil {
		return a, err
	}
	if err := r.checkSpace(ctx, g, a.base); err != nil {
		return a, refusef("no worktree was added for %s: %v", a.branch, err)
	}
	if req.Carry && here.Root != here.CommonDir {
		if a.saved, a.carried, err = r.planCarry(ctx, here, a.base); err != nil {
			return a, err
		}
	}
	a.copies, err = planCopies(ctx, g, here.Root, a.carried)
	return a, err
}

func (r *repository) freePath(branch string) (string, error) {
	first := filepath.Join(r.folder, slug(branch))
	for path, n := first, 2; ; path, n = fmt.Sprintf("%s-%d", first, n), n+1 {
		taken, err := r.record(`path = ?`, path)
		if err != nil || taken.path == "" && !exists(path) && !exists(record{path: path}.aside()) {
			return path, err
		}
	}
}

func (r *repository) add(ctx context.Context, a addition) (frame.WorktreeAdded, error) {
	err := r.begin(func(tx *ledger.Tx) {
		a.put(tx)
		putCopies(tx, a.path, a.copies)
	})
	if err != nil {
		return frame.WorktreeAdded{}, err
	}
	added := a.added()
	if added.Copied, err = r.build(ctx, &a); err != nil {
		trashID, undoErr := r.discard(context.WithoutCancel(ctx), a.record)
		if undoErr != nil {
			return frame.WorktreeAdded{}, fmt.Errorf("adding %s failed, and so did taking it back: %w", a.path, errors.Join(err, undoErr))
		}
		if trashID != "" {
			err = fmt.Errorf("%w; what had been written there is in the trash as %s", err, trashID)
		}
		return frame.WorktreeAdded{}, refusef("no worktree was added for %s: %v", a.branch, err)
	}
	// Origin's branch is an existing one, which is never deleted, from now on.
	a.madeBranch = a.madeBranch && a.start.tracks == ""
	if a.saved == "" {
		return added, r.advance(&a.record, ready)
	}
	if err := r.advance(&a.record, carrying); err != nil {
		return added, err
	}
	added.Carried = len(a.carried)
	added.Note, err = r.finishCarry(context.WithoutCancel(ctx), a.record)
	return added, err
}

// build makes the branch and the checkout, and returns how many files it copied in.
func (r *repository) build(ctx context.Context, a *addition) (copied int, err error) {
	g := r.git.In(a.source)
	if a.madeBranch {
		args := []string{"branch", "--no-track", a.branch, a.base}
		if a.start.tracks != "" {
			args = []string{"branch", "--track", a.branch, a.start.tracks}
		}
		if err := r.change(ctx, g.Config("submodule.recurse=false"), args...); err != nil {
			a.madeBranch = false // if it exists now, somebody else made it
			return 0, err
		}
	}
	if err := r.checkOut(ctx, a.source, a.path, a.branch); err != nil {
		return 0, err
	}
	a.gitDir = git.LinkedDir(a.path)
	if a.saved != "" {
		if err := r.carryIn(ctx, a.record); err != nil {
			return 0, err
		}
	}
	return r.copyIn(ctx, a.record, a.copies)
}

// discard takes back an addition. What anybody has written there
// goes to the trash, whose entry it returns.
func (r *repository) discard(ctx context.Context, w record) (trashID string, err error) {
	d := &deletion{record: w}
	d.gitDir, d.saved = r.registrations()[w.path], ""
	in := inspection{attached: d.gitDir != ""}
	if r.inspectFiles(ctx, d.record, &in) == nil { // otherwise every file goes to the trash
		d.files = in.files
	}
	if err := os.Rename(w.path, w.aside()); err != nil && !os.IsNotExist(err) {
		return "", err
	}
	if err := r.unpin(ctx, w); err != nil { // the source still has the changes
		return "", err
	}
	if w.madeBranch {
		d.tipToDelete = w.base
	}
	if err := r.advance(&d.record, deleting); err != nil {
		return "", err
	}
	err = r.finishRemoval(ctx, d)
	return d.result.TrashID, err
}
