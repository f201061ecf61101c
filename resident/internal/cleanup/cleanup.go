// Package cleanup moves what ended sessions, launches and test runs have left to the trash, and prunes the history.
package cleanup

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

type cleaner struct {
	*core.Sidecar
	mail      *mail.Store
	worktrees *workspace.Feature
	lanes     *lane.Feature
}

// Register adds clean-up and the trash to a sidecar.
func Register(sidecar *core.Sidecar, store *mail.Store, worktrees *workspace.Feature, lanes *lane.Feature) {
	s := &cleaner{Sidecar: sidecar, mail: store, worktrees: worktrees, lanes: lanes}
	s.AddOp(frame.OpCleanup, core.Slow(core.Operators|core.Shells, s.cleanUp))
	s.AddOp(frame.OpTrashList, core.Slow(core.Anyone, s.listTrash))
	s.AddOp(frame.OpTrashRestore, core.Slow(core.Operators, s.restoreTrash))
	s.AddOp(frame.OpTrashEmpty, core.Slow(core.Operators, s.emptyTrash))
	s.OnStart(s.start)
}

func (s *cleaner) start() error {
	s.Background(func(context.Context) {
		if err := s.worktrees.Manager.Trash.RemoveUnfinished(); err != nil {
			s.Log.Warn().Err(err).Msg("cannot delete an interrupted copy in the trash")
		}
	})
	return nil
}

const (
	// maxLeftovers keeps the answer well inside a frame.
	maxLeftovers = 1000
	maxAge       = 100 * 365 * 24 * time.Hour
)

// sweep is one clean-up in progress.
type sweep struct {
	frame.Cleanup
	s           *cleaner
	before      time.Time
	scratchRoot string // with its links resolved
	// named are the paths that unread results name.
	named     []string
	processes []workspace.Process
	cleaned   frame.Cleaned
}

func checkAge(seconds float64) error {
	if seconds >= 0 && seconds <= maxAge.Seconds() {
		return nil
	}
	return frame.Invalidf("older_than", "the age must be between zero and 100 years")
}

func (s *cleaner) cleanUp(ctx context.Context, c *core.Call, args frame.Cleanup) (frame.Cleaned, error) {
	if err := checkAge(args.OlderThan); err != nil {
		return frame.Cleaned{}, err
	}
	w := &sweep{Cleanup: args, s: s, before: time.Now().Add(-time.Duration(args.OlderThan * float64(time.Second)))}
	w.scratchRoot = socket.Canonical(sessions.Root(s.Place))
	w.cleaned = frame.Cleaned{DryRun: args.DryRun, Items: []frame.Leftover{}}
	if !args.DryRun {
		c.Allowed = core.Operators
	}
	if err := c.Do(func(*ledger.Tx, core.Caller) error { return w.checkRole() }); err != nil {
		return frame.Cleaned{}, err
	}
	for _, step := range []func(context.Context) error{w.findUses, w.scratch, w.halfRemovedScratch, w.launchLogs, w.testLogs, w.history, w.removeRole, w.compact} {
		if err := step(ctx); err != nil {
			return frame.Cleaned{}, err
		}
	}
	items := w.cleaned.Items
	slices.SortStableFunc(items, func(a, b frame.Leftover) int { return cmp.Compare(b.Bytes, a.Bytes) })
	w.cleaned.Items = items[:min(len(items), maxLeftovers)]
	w.cleaned.Note = s.worktrees.Manager.Trash.Warning()
	return w.cleaned, nil
}

// removeRole follows the role's files and history, so that a removal that fails halfway can be repeated.
func (w *sweep) removeRole(context.Context) error {
	if w.Role == "" || w.DryRun || len(w.cleaned.Problems) > 0 {
		return nil
	}
	return w.s.Ledger.Do(func(tx *ledger.Tx) error {
		if err := w.checkRole(); err != nil {
			return err
		}
		if err := w.s.Claims.Retire(w.Role); err != nil {
			return err
		}
		w.s.MarkChanged()
		w.s.mail.ForgetRole(tx, w.Role)
		return nil
	})
}

// compact takes the deleted text out of the ledger's files, and gives their space back.
func (w *sweep) compact(context.Context) error {
	if w.DryRun {
		return nil
	}
	if err := w.s.Ledger.Compact(); err != nil {
		return frame.Errorf(frame.Conflict, "the clean-up is done, but the ledger still holds the deleted text: %v", err).
			WithFix("if the disk is full, free some space, as with `bedsit trash empty`; then run `bedsit gc`")
	}
	return nil
}

// checkRole refuses to remove a role that is in use.
func (w *sweep) checkRole() error {
	if w.Role == "" {
		return nil
	}
	role, err := w.s.mail.Lookup(w.Role)
	switch {
	case err != nil:
		return err
	case !role.Free():
		return frame.Errorf(frame.RoleTaken, "%s is %s, so it stays", role.Name, w.s.mail.RoleState(role)).
			WithFix("end that agent first")
	case !w.s.mail.HoldsNothing(role.Name):
		return frame.Errorf(frame.Conflict, "%s has unread mail or an open task, so it stays; see `bedsit log`, and give up what it is owed with `bedsit cancel --role %[1]s` and a task it gave with `bedsit cancel ID`", role.Name)
	}
	return nil
}

func (w *sweep) covers(role string) bool { return w.Role == "" || role == w.Role }

func (w *sweep) spare(role string, spared frame.Spared) {
	if len(w.cleaned.Kept) < maxLeftovers {
		spared.Role = role
		w.cleaned.Kept = append(w.cleaned.Kept, spared)
	}
}

// count ignores an item without a path, which stands for nothing moved.
func (w *sweep) count(kind *frame.Amount, item frame.Leftover) {
	if item.Path == "" {
		return
	}
	kind.Count++
	kind.Bytes += item.Bytes
	w.cleaned.Bytes += item.Bytes
	w.cleaned.Items = append(w.cleaned.Items, item)
}

// succeeded notes a failure, which does not stop the rest.
func (w *sweep) succeeded(err error) bool {
	if err != nil && len(w.cleaned.Problems) < maxLeftovers {
		w.cleaned.Problems = append(w.cleaned.Problems, err.Error())
	}
	return err == nil
}

func (w *sweep) history(ctx context.Context) error {
	pruning := mail.Pruning{Before: w.before, Role: w.Role, DryRun: w.DryRun}
	err := w.s.pruneMail(ctx, &pruning)
	w.cleaned.Messages = frame.Amount{Count: pruning.Messages, Bytes: pruning.Bytes}
	w.cleaned.Bytes += pruning.Bytes
	return err
}

// pruneMail deletes finished history in short jobs, with its attachments and the contacts that have gone stale.
func (s *cleaner) pruneMail(ctx context.Context, p *mail.Pruning) (err error) {
	for done := false; !done && err == nil; {
		err = cmp.Or(ctx.Err(), s.Ledger.Do(func(tx *ledger.Tx) error {
			done = s.mail.Prune(tx, p)
			return nil
		}))
	}
	if err != nil || p.DryRun {
		return err
	}
	return s.mail.PruneAttachments(s.Ledger, p)
}
