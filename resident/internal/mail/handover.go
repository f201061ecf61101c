package mail

import (
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// guardState is all that the permission guard's verdict on stored mail depends
// on. While it stays the same, mail that has passed need not be checked again.
type guardState struct {
	modes, atMost     frame.Modes
	inTurn            bool
	allowancesVersion int
}

func (s *Store) ceilingOf(from string) string {
	sender := s.claims.Role(from)
	if sender == nil {
		return ""
	}
	return encodeCeiling(sender.Modes())
}

func encodeCeiling(modes frame.Modes) string {
	modes = modes.Or(frame.Broadest())
	if modes == frame.Broadest() {
		return ""
	}
	return encodeModes(modes)
}

func encodeModes(modes frame.Modes) string {
	return string(modes.Runtime) + "/" + string(modes.Interaction)
}

func decodeCeiling(ceiling string) frame.Modes {
	runtime, interaction, _ := strings.Cut(ceiling, "/")
	return frame.Modes{Runtime: frame.RuntimeMode(runtime), Interaction: frame.InteractionMode(interaction)}
}

// recheck applies the permission guard again to the mail that a role has
// yet to be given. It runs before any is handed over, since the role may have
// a new holder, wider modes or fewer allowances than when the mail was sent.
// What would now be refused goes back to its sender with the refusal.
//
// A host may learn its modes only as a turn starts. Until then, mail that is
// refused only by what they might be is kept back, and still wakes it.
func (s *Store) recheck(tx *ledger.Tx, role string) {
	b, recipient := s.box(role), s.claims.Role(role)
	if recipient == nil || !recipient.Held() {
		return
	}
	now := guardState{recipient.Modes(), recipient.ModesAtMost(), b.state != frame.Idle, s.allowancesVersion}
	if recipient.Declared.AtMost == nil { // it is sure, though a person may have lifted it above its ceiling
		now.modes = now.atMost
	}
	if now == b.guarded {
		return
	}
	b.guarded = now
	for _, l := range slices.Clone(b.owed) {
		if l.ceiling == "" || l.takenBy != 0 || s.belongsElsewhere(&l.message) {
			continue
		}
		refusal := s.refusalOf(&l.message, recipient, now.modes)
		if refusal == nil && now.atMost != now.modes {
			refusal = s.refusalOf(&l.message, recipient, now.atMost)
			l.undecided = refusal != nil && !now.inTurn
		} else {
			l.undecided = false
		}
		if refusal != nil && !l.undecided {
			s.sendBack(tx, b, l, refusal)
		}
	}
}

func (s *Store) belongsElsewhere(m *message) bool {
	t := s.open[m.task]
	return m.kind() == frame.Task && t != nil && t.project != "" && t.project != s.projectOf(m.to)
}

// refusalOf checks a stored message against the modes that its sender had when it wrote it.
func (s *Store) refusalOf(m *message, recipient *claim.Role, reached frame.Modes) error {
	sender := s.claims.Role(m.from)
	if sender == nil { // it is remote, or has been removed since
		sender = &claim.Role{Name: m.from}
	}
	return s.escalation(sender, recipient, m.kind(), decodeCeiling(m.ceiling), reached)
}

func (s *Store) sendBack(tx *ledger.Tx, b *box, l *pending, refusal error) {
	if l.kind() == frame.Task {
		s.Fail(tx, l.task, "The task may no longer be given to "+b.role, refusal.Error())
		return
	}
	s.withdraw(tx, b, l.seq)
	s.tellWithdrawn(tx, frame.Sidecar, &l.message, s.notDelivered(&l.message, refusal.Error()))
}

// keptFrom reports whether a message was addressed to a role that must not read it: not now, or not at all.
func (s *Store) keptFrom(tx *ledger.Tx, role string, m *message) bool {
	if role != m.to || role == m.from {
		return false
	}
	if s.belongsElsewhere(m) {
		return true
	}
	seq := m.seq
	if m.kind() == frame.Task { // only its latest assignment counts
		t := s.task(tx, m.task)
		if t != nil {
			seq = t.envelope
		}
	}
	l := s.box(role).pendingAt(seq)
	if l != nil {
		return l.undecided
	}
	guarded := m.ceiling != "" || frame.IsRemote(m.from)
	return guarded && isWithdrawn(tx, seq)
}
