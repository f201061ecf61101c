package workspace

import (
	"bufio"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// MarkersError is the refusal of a commit while conflict markers remain.
type MarkersError struct{ error }

func (e MarkersError) Unwrap() error { return e.error }

// commit commits everything in the named worktree.
func (m *Manager) commit(ctx context.Context, c Caller, name, message string) (frame.WorktreeCommitted, error) {
	r, w, err := m.enterToEdit(ctx, c, name)
	if err != nil {
		return frame.WorktreeCommitted{}, err
	}
	defer r.leave()
	return r.commitAll(ctx, w, message)
}

// enterToEdit is enterWorktree for a change to the worktree itself, which may run its hooks.
func (m *Manager) enterToEdit(ctx context.Context, c Caller, name string) (*repository, record, error) {
	w, err := m.named(ctx, c, name)
	if err != nil {
		return nil, w, err
	}
	if err := m.mayEdit(ctx, c, w); err != nil {
		return nil, w, err
	}
	hookSettings, err := c.permitHooks(ctx, w.path)
	if err != nil {
		return nil, w, err
	}
	r, w, err := m.enterWorktree(ctx, c, w)
	if err != nil {
		return nil, w, err
	}
	r.git = r.git.Config(hookSettings...)
	if err = r.begin(func(*ledger.Tx) {}); err != nil { // the caller may have lost its rights while it waited
		r.leave()
	}
	return r, w, err
}

// commitAll also concludes a merge, for which it needs no message.
func (r *repository) commitAll(ctx context.Context, w record, message string) (frame.WorktreeCommitted, error) {
	result := frame.WorktreeCommitted{Path: w.path}
	s, err := r.readUncommitted(ctx, w)
	if err != nil {
		return result, err
	}
	result.Branch, result.LeftOut = s.branch, s.copies
	if len(s.nested) > 0 {
		return result, refusef("%s holds %s, which no commit of this repository can hold; commit or remove that first", w.path, wording.Some(s.nested))
	}
	marked := s.withMarkers(ctx)
	if len(marked) > 0 {
		refusal := refusef("conflict markers remain in %s; edit those files until no line starts with <<<<<<< or >>>>>>>, then commit again", wording.Some(marked))
		return result, MarkersError{refusal}
	}
	result.Files = len(s.changed())
	if result.Files == 0 && !s.merging {
		return result, nil
	}
	args := []string{"commit", "--quiet", "--no-edit", "--cleanup=strip"}
	if strings.TrimSpace(message) != "" {
		args = []string{"commit", "--quiet", "--file=-"}
	} else if !s.merging {
		return result, frame.Invalidf("message", "a commit needs a message; give one with -m, or as the tool's message")
	}
	in := withIdentity(ctx, r.git.In(w.path))
	if err := r.stageAll(ctx, in, s); err != nil {
		return result, err
	}
	if !s.merging && indexMatches(ctx, in, s.head) { // the edits only undid what was staged, or were of submodules that are behind
		return frame.WorktreeCommitted{Path: w.path, Branch: s.branch, LeftOut: s.copies}, nil
	}
	if err := r.change(ctx, in.Input(message), args...); err != nil {
		return result, refusef("nothing was committed in %s, and its files are kept: %s", w.path, gitSaid(err))
	}
	result.Commit, err = in.Commit(ctx, "HEAD")
	return result, err
}

// uncommitted is a worktree's uncommitted work.
type uncommitted struct {
	checkoutStatus
	merging bool
	// copies are the untracked files that bedsit copied in. They are not the agent's work, and may be secret.
	copies []string
	// behind are the submodules that have not caught up with their recorded commit. To commit one would undo its update.
	behind []string
}

// readUncommitted refuses a worktree that is in the middle of anything but a merge.
func (r *repository) readUncommitted(ctx context.Context, w record) (s uncommitted, err error) {
	if err := checkPresent(w); err != nil {
		return s, err
	}
	if s.checkoutStatus, err = r.readStatus(ctx, w.path); err != nil {
		return s, err
	}
	if s.merging, err = checkState(w, s.branch, s.head); err != nil {
		return s, err
	}
	copies, err := r.copiesIn(w.path)
	s.untracked, s.copies = copies.separate(s.untracked)
	for _, name := range s.index.submodules {
		if slices.Contains(s.edited, name) && s.isBehind(ctx, name) {
			s.behind = append(s.behind, name)
		}
	}
	// An edit that git was told to overlook is a local one, which no commit is meant to hold.
	hidden := setOf(slices.Concat(s.index.assumed, s.index.skipped))
	s.edited = slices.DeleteFunc(s.edited, func(name string) bool { return hidden[name] })
	return s, err
}

// isBehind is also true if the submodule lacks its recorded commit.
func (s uncommitted) isBehind(ctx context.Context, submodule string) bool {
	dir := filepath.Join(s.root, submodule)
	recorded, err := s.git.Run(ctx, "rev-parse", ":0:"+submodule)
	if err != nil || !exists(filepath.Join(dir, ".git")) { // it is in conflict, or has been removed
		return false
	}
	behind, err := s.git.In(dir).Contains(ctx, recorded, "HEAD")
	return behind || err != nil
}

func (r *repository) stageAll(ctx context.Context, in git.Git, s uncommitted) error {
	args := []string{"add", "--update", "--", "."}
	for _, name := range s.behind {
		args = append(args, ":(exclude,literal)"+name)
	}
	if err := r.change(ctx, in, args...); err != nil || len(s.untracked) == 0 {
		return err
	}
	return r.change(ctx, in.Input(nulTerminated(s.untracked)), "update-index", "--add", "-z", "--stdin")
}

// withMarkers names the files of a merge or another conflict that hold more conflict markers than either side does.
func (s uncommitted) withMarkers(ctx context.Context) (marked []string) {
	suspects := s.index.conflicts
	if s.merging { // a file may have been staged with its markers
		suspects = s.edited
	}
	for _, name := range slices.Compact(slices.Clone(suspects)) {
		file, _, err := openContent(filepath.Join(s.root, name))
		if err != nil {
			continue // deleting a file resolves it
		}
		found := countMarkers(bufio.NewReader(file))
		file.Close()
		if found > 0 && found > s.markersAt(ctx, "HEAD", name) && found > s.markersAt(ctx, "MERGE_HEAD", name) {
			marked = append(marked, name)
		}
	}
	return marked
}

func (s uncommitted) markersAt(ctx context.Context, commit, name string) int {
	text, _ := s.git.Run(ctx, "cat-file", "blob", commit+":"+name) // a side that lacks the file has none
	return countMarkers(bufio.NewReader(strings.NewReader(text)))
}

// countMarkers leaves out =======, which also underlines a heading.
func countMarkers(text *bufio.Reader) (count int) {
	for atStart := true; ; {
		part, more, err := text.ReadLine()
		if err != nil {
			return count
		}
		start := string(part[:min(len(part), 7)])
		if atStart && (start == "<<<<<<<" || start == ">>>>>>>") {
			count++
		}
		atStart = !more
	}
}

// gitSaid is what a failed git or its hook printed, without the command line.
func gitSaid(err error) string {
	failure, ok := errors.AsType[*git.Error](err)
	if ok && failure.Stderr != "" {
		return failure.Stderr
	}
	return err.Error()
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

// indexMatches is true if exactly that tree is staged.
func indexMatches(ctx context.Context, in git.Git, tree string) bool {
	_, err := in.Run(ctx, "diff-index", "--cached", "--quiet", tree, "--")
	return err == nil
}
