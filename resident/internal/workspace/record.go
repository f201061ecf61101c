package workspace

import (
	"path/filepath"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

type state string

// The states of a worktree, and what becomes of each after a kill.
const (
	adding   state = "adding"   // rolled back
	carrying state = "carrying" // finished: only the source is left to clear
	ready    state = "ready"
	removing state = "removing" // rolled back: nothing has been deleted yet
	deleting state = "deleting" // finished
)

// record is a worktree. One that was made by hand is in the ledger only while it is being removed.
type record struct {
	path        string
	repository  string
	state       state
	key         string
	owner       string
	branch      string
	madeBranch  bool   // only then may the branch be deleted
	base        string // the commit it started on
	target      string // the branch it merges into; "" until one is known
	source      string // the checkout it was added from
	gitDir      string // its own folder in the repository
	gitFolder   string // where the git of the latest change lives, for recovery
	saved       string // the commit that holds changes being carried or removed
	tipToDelete string // while deleting: the branch goes if it is still here
}

// byHand reports whether somebody else than bedsit made it.
func (w record) byHand() bool { return w.source == "" }

// aside is where the folder waits during its removal. It is as deep as the folder,
// so that the relative links of submodules hold.
func (w record) aside() string {
	return filepath.Join(filepath.Dir(w.path), ".removing-"+filepath.Base(w.path))
}

// recoveryRef names the ref that keeps the saved commit.
func (w record) recoveryRef() string {
	if w.saved == "" {
		return ""
	}
	return "refs/bedsit/recovery/" + slug(filepath.Base(w.path)) + "-" + w.saved[:12]
}

func (w record) put(tx *ledger.Tx) {
	tx.Exec(`INSERT OR REPLACE INTO worktrees VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)`,
		w.path, w.repository, w.state, w.key, w.owner, w.branch, w.madeBranch,
		w.base, w.target, w.source, w.gitDir, w.gitFolder, w.saved, w.tipToDelete)
}

// records returns the worktrees that a constant SQL condition selects.
func (m *Manager) records(where string, args ...any) (list []record, err error) {
	err = m.ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT * FROM worktrees WHERE `+where, args...) {
			list = append(list, record{
				row.Text(0), row.Text(1), state(row.Text(2)), row.Text(3), row.Text(4), row.Text(5), row.Bool(6),
				row.Text(7), row.Text(8), row.Text(9), row.Text(10), row.Text(11), row.Text(12), row.Text(13),
			})
		}
		return nil
	})
	return list, err
}

// record is records for at most one. Without one, the result's path is empty.
func (m *Manager) record(where string, args ...any) (record, error) {
	list, err := m.records(where, args...)
	if len(list) == 0 {
		return record{}, err
	}
	return list[0], err
}

// begin records the start of a change, unless the caller has lost its rights meanwhile.
func (r *repository) begin(write func(*ledger.Tx)) error {
	return r.ledger.Do(func(tx *ledger.Tx) error {
		if r.caller.Check != nil {
			if err := r.caller.Check(tx); err != nil {
				return err
			}
		}
		write(tx)
		return nil
	})
}

// advance records the next state of a change that has begun.
func (r *repository) advance(w *record, next state) error {
	w.state = next
	if next == ready {
		w.saved, w.tipToDelete = "", ""
	}
	return r.ledger.Do(func(tx *ledger.Tx) error {
		w.put(tx)
		return nil
	})
}

// forget may be lost in a crash, since deleting again does no harm.
// If the branch is gone too, what was to be merged into it inherits its target.
func (m *Manager) forget(w record, branchGone bool) error {
	return m.ledger.Do(func(tx *ledger.Tx) error {
		if branchGone {
			tx.ExecLazy(`UPDATE worktrees SET merge_target = ? WHERE repository = ? AND merge_target = ?`, w.target, w.repository, w.branch)
		}
		tx.ExecLazy(`DELETE FROM worktrees WHERE path = ?`, w.path)
		tx.ExecLazy(`DELETE FROM worktree_copies WHERE path = ?`, w.path)
		return nil
	})
}

func putCopies(tx *ledger.Tx, path string, copies digests) {
	for name, digest := range copies {
		tx.Exec(`INSERT OR REPLACE INTO worktree_copies VALUES (?,?,?)`, path, name, digest)
	}
}

// copiesIn returns the files that were copied into a worktree, as they were then.
func (m *Manager) copiesIn(path string) (digests, error) {
	c := digests{}
	return c, m.ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT name, digest FROM worktree_copies WHERE path = ?`, path) {
			c[row.Text(0)] = row.Text(1)
		}
		return nil
	})
}

// mergeRecord is a merge that has begun.
type mergeRecord struct {
	path     string // the worktree being merged
	tip      string // its commit
	target   string
	checkout string // where target is checked out
	oldHead  string
	tree     string // what the preview gave
}

func (r *repository) beginMerge(g mergeRecord) error {
	return r.begin(func(tx *ledger.Tx) {
		tx.Exec(`INSERT OR REPLACE INTO worktree_merges VALUES (?,?,?,?,?,?,?,?)`,
			r.common, r.gitFolder, g.path, g.tip, g.target, g.checkout, g.oldHead, g.tree)
	})
}

// endMerge closes the record. Where a worktree was merged becomes its target.
func (r *repository) endMerge(g mergeRecord, merged bool) error {
	return r.ledger.Do(func(tx *ledger.Tx) error {
		tx.Exec(`DELETE FROM worktree_merges WHERE repository = ?`, r.common)
		if merged {
			tx.Exec(`UPDATE worktrees SET merge_target = ? WHERE path = ?`, g.target, g.path)
		}
		return nil
	})
}

func (m *Manager) openMerges(common string) (list []mergeRecord, err error) {
	err = m.ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT path, tip, target, checkout, old_head, tree FROM worktree_merges WHERE repository = ?`, common) {
			list = append(list, mergeRecord{row.Text(0), row.Text(1), row.Text(2), row.Text(3), row.Text(4), row.Text(5)})
		}
		return nil
	})
	return list, err
}

// interrupted maps each repository with a change that has begun to the folder of its git.
func (m *Manager) interrupted() (map[string]string, error) {
	found := map[string]string{}
	return found, m.ledger.Do(func(tx *ledger.Tx) error {
		for row := range tx.Rows(`SELECT repository, git_folder FROM worktrees WHERE state != 'ready'
			UNION SELECT repository, git_folder FROM worktree_merges`) {
			found[row.Text(0)] = row.Text(1)
		}
		return nil
	})
}
