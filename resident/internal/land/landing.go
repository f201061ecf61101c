// Package land is the merge queue. It moves a target branch only to commits whose tests it has
// seen pass, and gives conflicts and failures back to the workers.
//
// Each landing is a row of the ledger, and each target has one goroutine that takes the
// queued rows in rounds. A round that a kill interrupts is simply made again.
package land

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

type state string

// The states of a landing.
const (
	waiting state = "waiting" // for the end of its worker's task
	queued  state = "queued"
	tidying state = "tidying" // the target has its work; its agent and its worktree are yet to go
	ended   state = "ended"
)

// maxHandBacks is how often a worker is asked to mend one landing.
const maxHandBacks = 2

// keptFor is how long a landing that has ended stays in the ledger.
const keptFor = 24 * time.Hour

// A landing is one worktree's way through the queue.
type landing struct {
	ID    int64 `json:"-"`
	State state `json:"-"`
	since int64

	workspace.Candidate
	options
	// Asker is the role that asked for it, or the operator.
	Asker string
	// LaunchTask is the task of the launch that asked for it, if one did.
	LaunchTask string
	// Task is the open task of Worker after which it is queued.
	Task, Worker string
	HandBacks    int
	// Summary is that of the worker's last result, and the message for what it has left uncommitted.
	Summary string

	// Tip is the branch's commit, once what was left has been committed.
	Tip string
	// Commit is where the target is about to have it. It is stored first, so that a kill cannot hide that it has landed.
	Commit string

	Outcome frame.LandOutcome
	Detail  string
}

// options are the caller's choices.
type options struct {
	Style        frame.LandStyle
	Message      string
	NoTest, Keep bool
}

// A line is the queue of one target.
type line struct{ repository, target string }

func (l *landing) line() line { return line{l.Repository, l.Target} }

// isAnswered is true if the landing has an outcome, which a worker may yet mend.
func (l *landing) isAnswered() bool {
	return l.State == ended || l.State == waiting && l.Outcome != ""
}

func (l *landing) report() frame.Landing {
	report := frame.Landing{ID: l.ID, Branch: l.Branch, Into: l.Target, Outcome: l.Outcome, Detail: l.Detail}
	switch {
	case !l.isAnswered():
		report.Outcome, report.Detail = frame.LandQueued, ""
	case l.State == waiting:
		report.HandedTo = l.Worker
	case l.Outcome == frame.Landed:
		report.Commit = l.Commit
	}
	return report
}

// moveTo saves the landing in another state. In a queue, that puts it last.
func (l *landing) moveTo(tx *ledger.Tx, next state) {
	l.State = next
	l.since = max(time.Now().UnixNano(), tx.Int(`SELECT max(since) FROM landings WHERE state = ?`, string(next))+1)
	l.save(tx)
}

func (l *landing) save(tx *ledger.Tx) {
	record, _ := json.Marshal(l) // it is plain data
	if l.ID != 0 {
		tx.Exec(`UPDATE landings SET state = ?, since = ?, record = ? WHERE id = ?`, string(l.State), l.since, string(record), l.ID)
		return
	}
	tx.Exec(`INSERT INTO landings (state, since, record) VALUES (?, ?, ?)`, string(l.State), l.since, string(record))
	l.ID = tx.LastID()
}

// load returns the landings that a constant SQL condition selects, in the order of the queue.
func load(tx *ledger.Tx, where string, args ...any) (list []*landing) {
	for row := range tx.Rows(`SELECT id, state, since, record FROM landings WHERE `+where+` ORDER BY since`, args...) {
		l := &landing{ID: row.Int64(0), State: state(row.Text(1)), since: row.Int64(2)}
		tx.Fail(json.Unmarshal(row.Blob(3), l))
		list = append(list, l)
	}
	return list
}

// open returns the landings that have not ended and that keep accepts.
func open(tx *ledger.Tx, keep func(*landing) bool) []*landing {
	return slices.DeleteFunc(load(tx, `state IN ('waiting', 'queued', 'tidying')`), func(l *landing) bool { return !keep(l) })
}

func forgetOld(tx *ledger.Tx) {
	tx.Exec(`DELETE FROM landings WHERE state = 'ended' AND since < ?`, time.Now().Add(-keptFor).UnixNano())
}
