package mail

import (
	"fmt"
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

func (o *Office) ceilingOf(from string) string {
	if sender := o.claims.Role(from); sender != nil && sender.Modes() != frame.Broadest() {
		return string(sender.Modes().Runtime) + "/" + string(sender.Modes().Interaction)
	}
	return ""
}

// Reconsider applies the permission guard again to the mail that a role has
// yet to be given. It runs before any is handed over, since the role may have
// a new holder, wider modes or fewer allowances than when the mail was sent.
// What would now be refused goes back to its sender with the refusal.
//
// A host may learn its modes only as a turn starts. Until then, mail that is
// refused only by what they might be is kept back, and still wakes it.
func (o *Office) Reconsider(tx *ledger.Tx, role string) {
	b, recipient := o.box(role), o.claims.Role(role)
	if recipient == nil || !recipient.Held() {
		return
	}
	now := guardState{recipient.Modes(), recipient.ModesAtMost(), b.state != frame.Idle, o.allowancesVersion}
	if recipient.Declared.AtMost == nil { // it is sure, though a person may have lifted it above its ceiling
		now.modes = now.atMost
	}
	if now == b.guarded {
		return
	}
	b.guarded = now
	for _, l := range slices.Clone(b.owed) {
		if l.ceiling == "" || l.carrier != 0 || o.belongsElsewhere(&l.message) {
			continue
		}
		refusal := o.refusalOf(&l.message, recipient, now.modes)
		if refusal == nil && now.atMost != now.modes {
			refusal = o.refusalOf(&l.message, recipient, now.atMost)
			l.undecided = refusal != nil && !now.inTurn
		} else {
			l.undecided = false
		}
		if refusal != nil && !l.undecided {
			o.sendBack(tx, b, l, refusal)
		}
	}
}

func (o *Office) belongsElsewhere(m *message) bool {
	t := o.open[m.task]
	return m.kind() == frame.Task && t != nil && t.project != "" && t.project != o.projectOf(m.to)
}

// refusalOf checks a stored message against the modes that its sender had when it wrote it.
func (o *Office) refusalOf(m *message, recipient *claim.Role, reached frame.Modes) error {
	sender := o.claims.Role(m.from)
	if sender == nil { // it has been removed since
		sender = &claim.Role{Name: m.from}
	}
	runtime, interaction, _ := strings.Cut(m.ceiling, "/")
	own := frame.Modes{Runtime: frame.RuntimeMode(runtime), Interaction: frame.InteractionMode(interaction)}
	return o.escalation(sender, recipient, m.kind(), own, reached)
}

func (o *Office) sendBack(tx *ledger.Tx, b *box, l *letter, refusal error) {
	if l.kind() == frame.Task {
		o.Fail(tx, l.task, "The task may no longer be given to "+b.role, refusal.Error())
		return
	}
	o.withdraw(tx, b, l.seq)
	told := l.from
	if o.claims.Role(told) == nil {
		told = frame.Operator
	}
	o.Notify(tx, told, fmt.Sprintf("Note %s was not delivered to %s. %s", o.ids.of(l.seq), b.role, refusal))
}

// keptFrom reports whether a message was addressed to a role that must not read it: not now, or not at all.
func (o *Office) keptFrom(tx *ledger.Tx, role string, m *message) bool {
	if role != m.to || role == m.from {
		return false
	}
	if o.belongsElsewhere(m) {
		return true
	}
	seq := m.seq
	if m.kind() == frame.Task { // only its latest assignment counts
		if t := o.task(tx, m.task); t != nil {
			seq = t.envelope
		}
	}
	if l := o.box(role).letter(seq); l != nil {
		return l.undecided
	}
	return m.ceiling != "" && isWithdrawn(tx, seq)
}
