package mail

import (
	"math"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// pruneStep is how many rows one job looks at, so that mail keeps flowing meanwhile.
const pruneStep = 2000

// Pruning deletes finished history: messages that nobody is owed and that belong to no open task.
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
func (s *Store) Prune(tx *ledger.Tx, p *Pruning) (done bool) {
	if !p.DryRun && s.indexed < s.last {
		s.index(tx) // which also keeps the newest seq from being used again
	}
	var roles []string
	if p.Role != "" {
		roles = []string{p.Role}
	}
	var step []message
	bytes, done := 0, true
	for m := range s.scan(tx, roles, p.cursor, true) {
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
		if s.spent(tx, &m, p) {
			p.Messages++
			p.Bytes += int64(m.size) + tx.Int(`SELECT length(data) FROM images WHERE seq = ?`, m.seq)
			if !p.DryRun {
				s.erase(tx, &m)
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
		s.pruneContacts(tx)
	}
	return done
}

// pruneContacts forgets that one role wrote to another once nobody holds the
// second, which had the right to answer, and the history has no mail between them.
func (s *Store) pruneContacts(tx *ledger.Tx) {
	for pair := range s.contacts {
		role := s.claims.Role(pair[1])
		if (role == nil || role.Free()) && !s.haveMail(tx, pair[0], pair[1]) {
			s.forgetContact(tx, pair[0], pair[1])
		}
	}
}

func (s *Store) haveMail(tx *ledger.Tx, a, b string) bool {
	for range s.scan(tx, []string{between(a, b)}, math.MaxInt64, false) {
		return true
	}
	return false
}

// spent reports whether a message may go. A task stays whole while any of its mail is unread.
func (s *Store) spent(tx *ledger.Tx, m *message, p *Pruning) bool {
	if p.spares(m.ts) || s.box(m.to).pendingAt(m.seq) != nil {
		return false
	}
	t := s.task(tx, m.task)
	if t != nil && frame.IsRemote(t.holder) && s.Carrier.Where(t.holder, t.id) != frame.AtMachine {
		return false // its holder has not heard of its end, and may yet send a result
	}
	return t == nil || t.outcome != "" && !p.spares(t.ended) && s.box(t.sender).pendingAt(t.result) == nil
}

func (s *Store) erase(tx *ledger.Tx, m *message) {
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
func (s *Store) UnreadFiles(tx *ledger.Tx) (paths []string) {
	for row := range tx.Rows(`SELECT text FROM owed CROSS JOIN messages USING (seq) WHERE purpose = ?`, forResult) {
		for line := range strings.SplitSeq(row.Text(0), "\n") {
			if filepath.IsAbs(line) {
				paths = append(paths, filepath.Clean(line))
			}
		}
	}
	return paths
}

// ForgetRole deletes a removed role's allowances, approvals and contacts, so that the next role of that name has none.
func (s *Store) ForgetRole(tx *ledger.Tx, role string) {
	s.Approvals.ForgetRole(tx, role)
	tx.Exec(`DELETE FROM allowances WHERE ? IN (sender, recipient)`, role)
	s.loadAllowances(tx)
	tx.Exec(`DELETE FROM loop_counts WHERE role = ?`, role)
	s.box(role).loop, s.box(role).storedLoop = loopCount{}, loopCount{}
	s.forgetContacts(tx, role)
}

func (s *Store) forgetContacts(tx *ledger.Tx, role string) {
	for pair := range s.contacts {
		if pair[0] == role || pair[1] == role {
			s.forgetContact(tx, pair[0], pair[1])
		}
	}
}

// forgetContact ends the right of to to answer from. The answers that it has already sent stay valid.
func (s *Store) forgetContact(tx *ledger.Tx, from, to string) {
	for _, l := range s.box(from).owed {
		if l.from == to && l.purpose == forNote && l.ceiling != "" {
			l.ceiling = ""
			tx.Exec(`UPDATE messages SET ceiling = NULL WHERE seq = ?`, l.seq)
		}
	}
	delete(s.contacts, [2]string{from, to})
	tx.Exec(`DELETE FROM contacts WHERE sender = ? AND recipient = ?`, from, to)
}
