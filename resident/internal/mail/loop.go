package mail

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const (
	// maxHops is how many messages may follow from each other with no person between.
	maxHops     = 16
	heldBecause = "mail is held: agents have woken each other 16 times with no person between; a prompt or an operator's message lets it through"
)

// isHeld reports whether mail is past the limit of hops. Mail to a person, on any machine, never is.
func isHeld(depth int, to string) bool {
	role, _ := frame.SplitAddress(to)
	return depth > maxHops && role != frame.Operator
}

// loopCount is how far a role is from the last time that a person spoke.
type loopCount struct {
	// depth is the count of hops of the latest message that it got.
	depth int
	// pinned is true from a result until the role next sends. Meanwhile depth
	// does not rise, or workers' chatter would run a lead out of hops.
	pinned bool
}

func (c *loopCount) received(m *message) {
	if !c.pinned || m.depth < c.depth {
		c.depth = m.depth
	}
	c.pinned = c.pinned || m.purpose == forResult
}

func (s *Store) loadLoopCounts(tx *ledger.Tx) {
	for row := range tx.Rows(`SELECT role, depth, pinned FROM loop_counts`) {
		b := s.box(row.Text(0))
		b.loop = loopCount{row.Int(1), row.Bool(2)}
		b.storedLoop = b.loop
	}
}

// saveLoopCount writes lazily: a crash that loses the count loses the receipt too, and the message comes again.
func (b *box) saveLoopCount(tx *ledger.Tx) {
	if b.loop != b.storedLoop {
		tx.ExecLazy(`INSERT OR REPLACE INTO loop_counts VALUES (?, ?, ?)`, b.role, b.loop.depth, b.loop.pinned)
		b.storedLoop = b.loop
	}
}

// PersonSpoke is for a host that reports no prompts, when a person is known to have given one.
func (s *Store) PersonSpoke(tx *ledger.Tx, role string) { s.personSpoke(tx, s.box(role)) }

// personSpoke starts the count of hops afresh, and lets held mail through.
func (s *Store) personSpoke(tx *ledger.Tx, b *box) {
	b.loop = loopCount{}
	s.touch(b)
	for _, l := range b.owed {
		if l.wake == wakeHeld {
			l.wake, l.depth = wakeNow, 0
			tx.ExecLazy(`UPDATE messages SET wake = NULL, depth = 0 WHERE seq = ?`, l.seq)
			for _, w := range b.waiters {
				s.consider(w, &l.message)
			}
		}
	}
}
