package mail

import (
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// pruneStep is how many rows one job looks at, so that mail keeps flowing meanwhile.
const pruneStep = 2000

// Pruning deletes settled history: messages that nobody is owed and that belong to no open task.
type Pruning struct {
	// Before spares what is newer.
	Before time.Time
	// Role, if set, limits it to mail from or to that role.
	Role string
	// DryRun only counts.
	DryRun bool

	// Messages and Bytes are what has gone so far, or would have.
	Messages int
	Bytes    int64

	cursor int64
}

// spares reports whether something of this time is too new to go. Times need not rise with seqs, since a clock can be wrong.
func (p *Pruning) spares(unixMilli int64) bool { return unixMilli >= p.Before.UnixMilli() }

// Prune takes one step, and reports whether it was the last.
func (o *Office) Prune(tx *ledger.Tx, p *Pruning) (done bool) {
	if !p.DryRun && o.indexed < o.last {
		o.index(tx) // which also keeps the newest seq from being used again
	}
	var roles []string
	if p.Role != "" {
		roles = []string{p.Role}
	}
	var step []message
	bytes, done := 0, true
	for m := range o.scan(tx, roles, p.cursor, true) {
		step, p.cursor = append(step, m), m.seq
		if !p.spares(m.ts) {
			bytes += m.size
		}
		if len(step) == pruneStep || bytes > 32<<20 {
			done = false
			break
		}
	}
	thinned := map[string]bool{}
	for _, m := range step {
		if o.spent(tx, &m, p) {
			p.Messages++
			p.Bytes += int64(m.size) + tx.Int(`SELECT length(data) FROM images WHERE seq = ?`, m.seq)
			if !p.DryRun {
				o.erase(tx, &m)
				for _, key := range keysOf(m.from, m.to) {
					thinned[key] = true
				}
			}
		}
	}
	for key := range thinned {
		tx.Exec(`DELETE FROM history WHERE party = ? AND last >= ? AND last < ?
			AND NOT EXISTS (SELECT 1 FROM json_each(seqs) CROSS JOIN messages ON seq = value)`, key, step[0].seq, p.cursor+indexEvery)
	}
	if done && !p.DryRun {
		o.pruneContacts(tx)
	}
	return done
}

// pruneContacts forgets that one role wrote to another once nobody holds the
// second, which had the right to answer, and the history has no mail between them.
func (o *Office) pruneContacts(tx *ledger.Tx) {
	for pair := range o.contacts {
		if role := o.claims.Role(pair[1]); (role == nil || role.Free()) && !o.haveMail(tx, pair[0], pair[1]) {
			o.forgetContact(tx, pair[0], pair[1])
		}
	}
}

func (o *Office) haveMail(tx *ledger.Tx, a, b string) bool {
	for range o.scan(tx, []string{between(a, b)}, math.MaxInt64, false) {
		return true
	}
	return false
}

// spent reports whether a message may go. A task stays whole while any of its mail is unread.
func (o *Office) spent(tx *ledger.Tx, m *message, p *Pruning) bool {
	if p.spares(m.ts) || o.box(m.to).letter(m.seq) != nil {
		return false
	}
	t := o.task(tx, m.task)
	return t == nil || t.outcome != "" && !p.spares(t.settled) && o.box(t.sender).letter(t.result) == nil
}

func (o *Office) erase(tx *ledger.Tx, m *message) {
	tx.Exec(`DELETE FROM messages WHERE seq = ?`, m.seq)
	tx.Exec(`DELETE FROM withdrawn WHERE seq = ?`, m.seq)
	if m.task != "" {
		tx.Exec(`DELETE FROM tasks WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM messages WHERE task = ?1)`, m.task)
	}
	if m.mime != "" {
		tx.Exec(`DELETE FROM images WHERE seq = ?`, m.seq)
	}
}

// UnreadFiles returns the absolute paths that unread results name, whoever they are for.
func (o *Office) UnreadFiles(tx *ledger.Tx) (paths []string) {
	for row := range tx.Rows(`SELECT text FROM owed CROSS JOIN messages USING (seq) WHERE purpose = ?`, forResult) {
		for line := range strings.SplitSeq(row.Text(0), "\n") {
			if filepath.IsAbs(line) {
				paths = append(paths, filepath.Clean(line))
			}
		}
	}
	return paths
}

// ForgetRole deletes a removed role's allowances and contacts, so that the next role of that name has none.
func (o *Office) ForgetRole(tx *ledger.Tx, role string) {
	tx.Exec(`DELETE FROM allowances WHERE ? IN (sender, recipient)`, role)
	o.loadAllowances(tx)
	tx.Exec(`DELETE FROM loop_counts WHERE role = ?`, role)
	o.box(role).loop, o.box(role).storedLoop = loopCount{}, loopCount{}
	for pair := range o.contacts {
		if pair[0] == role || pair[1] == role {
			o.forgetContact(tx, pair[0], pair[1])
		}
	}
}

// forgetContact ends the right of to to answer from. The answers that it has already sent stay valid.
func (o *Office) forgetContact(tx *ledger.Tx, from, to string) {
	for _, l := range o.box(from).owed {
		if l.from == to && l.purpose == forNote && l.ceiling != "" {
			l.ceiling = ""
			tx.Exec(`UPDATE messages SET ceiling = NULL WHERE seq = ?`, l.seq)
		}
	}
	delete(o.contacts, [2]string{from, to})
	tx.Exec(`DELETE FROM contacts WHERE sender = ? AND recipient = ?`, from, to)
}
