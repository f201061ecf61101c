package cleanup

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/scratch"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// sweepStep is how many sessions or launches one job forgets, so that mail keeps flowing.
const sweepStep = 200

// findUses notes the files that unread results name, and where processes work.
func (w *sweep) findUses(context.Context) error {
	var named []string
	err := w.s.Ledger.Do(func(tx *ledger.Tx) error {
		named = w.s.mail.UnreadFiles(tx)
		return nil
	})
	if err != nil {
		return err
	}
	home := filepath.Clean(w.s.Place.Home)
	for _, path := range named {
		// A name that leads through a link needs both the link and its target.
		for _, spelling := range []string{path, socket.Canonical(path), filepath.Join(socket.Canonical(filepath.Dir(path)), filepath.Base(path))} {
			if below, ok := strings.CutPrefix(spelling, socket.Canonical(home)+"/"); ok {
				spelling = filepath.Join(home, below)
			}
			w.named = append(w.named, spelling)
		}
	}
	w.named = slices.Compact(slices.Sorted(slices.Values(w.named)))
	w.processes, err = workspace.Processes(nil)
	return err
}

// namedIn returns what unread results name at or below a path.
func (w *sweep) namedIn(path string) (spared []frame.Spared) {
	for _, named := range w.named {
		if !files.Within(named, path) {
			continue
		}
		if _, err := os.Lstat(named); err == nil {
			spared = append(spared, frame.Spared{Path: named, Reason: "an unread result names it"})
		}
	}
	return spared
}

// mustStay returns what in a folder may not be moved.
func (w *sweep) mustStay(ctx context.Context, folder string) []frame.Spared {
	users := workspace.WorkingIn(w.processes, socket.Canonical(folder))
	if users != "" {
		return []frame.Spared{{Path: folder, Reason: "it is in use by " + users}}
	}
	testing := w.s.lanes.Lanes.TestingIn(folder)
	if len(testing) > 0 {
		return []frame.Spared{{Path: folder, Reason: "it has a test run of " + strings.Join(testing, ", ") + " inside"}}
	}
	return append(w.namedIn(folder), scratch.Repositories(ctx, w.Env, folder)...)
}

// clearFolder moves what need not stay in item's folder to the trash. It returns
// the item as it was moved, and whether the folder is gone.
func (w *sweep) clearFolder(ctx context.Context, kind string, item frame.Leftover) (moved frame.Leftover, gone bool) {
	var stay []string
	for _, spared := range w.mustStay(ctx, item.Path) {
		w.spare(item.Role, spared)
		stay = append(stay, spared.Path)
	}
	names, err := scratch.AllBut(item.Path, stay)
	if os.IsNotExist(err) {
		return item, true
	}
	if ctx.Err() != nil || !w.succeeded(err) {
		return frame.Leftover{}, false
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(stay))) {
		if !slices.ContainsFunc(stay, func(outer string) bool { return strings.HasPrefix(path, outer+"/") }) {
			item.Bytes -= trash.Measure(path).Bytes
		}
	}
	if !w.DryRun {
		item.TrashID, err = w.s.worktrees.Manager.Trash.Put(trash.Origin{Kind: kind, Name: item.Role, From: item.Path}, item.Path, names)
		if err == nil && len(stay) == 0 {
			err = os.Remove(item.Path)
		}
	}
	if !w.succeeded(err) || len(stay) > 0 && len(names) == 0 {
		return frame.Leftover{}, false
	}
	return item, len(stay) == 0
}

// scratchInUse returns the test for a session that holds a claim, that the
// operator released but that still runs, or whose folder an agent works in.
func (w *sweep) scratchInUse(tx *ledger.Tx) func(sessions.Session) bool {
	live, entered := map[string]bool{}, map[string]bool{}
	for role := range w.s.Claims.Roles() {
		live[role.Session] = true
	}
	for session := range w.s.Claims.BarredSessions() {
		live[session] = true
	}
	for _, r := range w.s.worktrees.Residents(tx) {
		if below, ok := strings.CutPrefix(r.Dir, w.scratchRoot+"/"); ok {
			name, _, _ := strings.Cut(below, "/")
			entered[name] = true
		}
	}
	return func(session sessions.Session) bool { return live[session.ID] || entered[filepath.Base(session.Folder)] }
}

func (w *sweep) scratch(ctx context.Context) error {
	var ended []sessions.Session
	err := w.s.Ledger.Do(func(tx *ledger.Tx) error {
		ended = slices.DeleteFunc(sessions.List(tx, sessions.Root(w.s.Place), w.Role), w.scratchInUse(tx))
		return nil
	})
	for step := range slices.Chunk(ended, sweepStep) {
		err = cmp.Or(err, ctx.Err())
		if err == nil {
			err = w.clearScratch(ctx, step)
		}
	}
	return err
}

// clearScratch moves files off the ledger's writer, so a session can be resumed
// meanwhile. Such a session gets its files back.
func (w *sweep) clearScratch(ctx context.Context, ended []sessions.Session) error {
	type outcome struct {
		sessions.Session
		moved         frame.Leftover
		gone, resumed bool
	}
	var outcomes []outcome
	for _, session := range ended {
		if !trash.InFuture(session.Seen) && !w.oldEnough(session.Seen) {
			continue
		}
		usage := trash.Measure(session.Folder)
		resumed := false
		err := w.s.Ledger.Do(func(tx *ledger.Tx) error {
			resumed = session.Resumed(tx)
			return nil
		})
		if w.succeeded(err) && !resumed && w.oldEnough(session.Seen, usage.Changed) {
			moved, gone := w.clearFolder(ctx, "scratch", frame.Leftover{Role: session.Role, Path: session.Folder, Bytes: usage.Bytes})
			outcomes = append(outcomes, outcome{Session: session, moved: moved, gone: gone})
		}
	}
	err := w.s.Ledger.Do(func(tx *ledger.Tx) error {
		inUse := w.scratchInUse(tx)
		for i, o := range outcomes {
			outcomes[i].resumed = o.Resumed(tx) || inUse(o.Session)
			if o.gone && !outcomes[i].resumed && !w.DryRun {
				o.Forget(tx)
			}
		}
		return nil
	})
	for _, o := range outcomes {
		switch {
		case !o.resumed:
			w.count(&w.cleaned.Scratch, o.moved)
		case o.moved.TrashID != "":
			_, err := w.s.worktrees.Manager.Trash.Restore(o.moved.TrashID, "")
			w.succeeded(err)
		case !w.DryRun:
			w.succeeded(os.MkdirAll(o.Folder, 0o700))
		}
	}
	return err
}

// halfRemovedScratch takes the folders that release 0.1.0 left when its clean-up was interrupted.
func (w *sweep) halfRemovedScratch(ctx context.Context) error {
	entries, _ := os.ReadDir(sessions.Root(w.s.Place)) // there is none before the first session
	for _, entry := range entries {
		if w.Role == "" && strings.HasPrefix(entry.Name(), ".removing-") {
			path := filepath.Join(sessions.Root(w.s.Place), entry.Name())
			moved, _ := w.clearFolder(ctx, "scratch", frame.Leftover{Path: path, Bytes: trash.Measure(path).Bytes})
			w.count(&w.cleaned.Scratch, moved)
		}
	}
	return ctx.Err()
}

func (w *sweep) launchLogs(ctx context.Context) error {
	var ended []launch.Record
	err := w.s.Ledger.Do(func(tx *ledger.Tx) error {
		ended = slices.DeleteFunc(launch.Ended(tx), func(r launch.Record) bool {
			return !w.covers(r.Role) || w.s.mail.OpenTask(r.Role) != "" // it may yet be resumed
		})
		return nil
	})
	for step := range slices.Chunk(ended, sweepStep) {
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			break
		}
		var cleared []string
		for _, r := range step {
			folder := launch.Folder(w.s.Place.Home, r.ID)
			usage := trash.Measure(folder)
			if !w.oldEnough(r.Ended, usage.Changed) {
				continue
			}
			moved, gone := w.clearFolder(ctx, "launch_log", frame.Leftover{Role: r.Role, Path: folder, Bytes: usage.Bytes})
			w.count(&w.cleaned.LaunchLogs, moved)
			if gone && !w.DryRun {
				cleared = append(cleared, r.ID)
			}
		}
		err = w.s.Ledger.Do(func(tx *ledger.Tx) error {
			for _, id := range cleared {
				launch.Forget(tx, id)
			}
			return nil
		})
	}
	return err
}

// testLogs makes one entry in the trash for them all.
func (w *sweep) testLogs(context.Context) error {
	logs, err := w.s.lanes.Lanes.Logs()
	var items []frame.Leftover
	var names []string
	for _, log := range logs {
		if !w.covers(log.Role) || !w.oldEnough(log.Ended) {
			continue
		}
		spared := w.namedIn(log.Path)
		if len(spared) > 0 {
			w.spare(log.Role, spared[0])
			continue
		}
		items = append(items, frame.Leftover{Role: log.Role, Path: log.Path, Bytes: log.Bytes})
		names = append(names, filepath.Base(log.Path))
	}
	id := ""
	if len(items) > 0 && !w.DryRun {
		folder := filepath.Dir(items[0].Path)
		var failure error
		id, failure = w.s.worktrees.Manager.Trash.Put(trash.Origin{Kind: "test_logs", Name: w.Role, From: folder}, folder, names)
		if !w.succeeded(failure) {
			return err
		}
	}
	for _, item := range items {
		item.TrashID = id
		w.count(&w.cleaned.TestLogs, item)
	}
	return err
}

// oldEnough is true if the latest of the times is past the age. A time in the
// future is wrong and is left out; with no other, only an age of zero is past.
func (w *sweep) oldEnough(times ...time.Time) bool {
	times = slices.DeleteFunc(times, func(t time.Time) bool { return t.IsZero() || trash.InFuture(t) })
	if len(times) == 0 {
		return w.OlderThan == 0
	}
	return !slices.MaxFunc(times, time.Time.Compare).After(w.before)
}
