package mail

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// A remote address, role@machine, has a box like any role. Its mail is owed, and
// its tasks are open, until the other machine says otherwise. So each of the two
// ledgers has the message or the task, under the same id.

// Carrier takes mail to other machines, and decides what they may send. Package remote implements it.
type Carrier interface {
	// Local returns the bare role if the address names this machine, and else the address. Any goroutine may call it.
	Local(address string) string
	// Prepare runs off the writer before mail to remote addresses is checked. It
	// brings what is known of them up to date, for a moment longer while check refuses.
	Prepare(c *core.Client, addresses []string, kind frame.MailKind, check func() error)
	// Interrupt stops the turn of a remote role. It runs off the writer.
	Interrupt(ctx context.Context, c *core.Call, args frame.InterruptArgs) (frame.Result[frame.Interrupted], error)

	// Find returns what is known of an address, and refuses one that is known not to exist.
	Find(address string) (Remote, error)
	// CheckOutgoing refuses what the recipient's machine is known to refuse.
	CheckOutgoing(from string, own frame.Modes, to string, kind frame.MailKind) error
	// CheckIncoming refuses what a remote sender, which claims these modes, may not send to a role that has those.
	CheckIncoming(from string, claimed frame.Modes, to *claim.Role, reached frame.Modes, kind frame.MailKind) error

	// Carry takes a letter, and returns false if its machine is no longer a member.
	Carry(tx *ledger.Tx, l Letter) bool
	// Where returns how far a letter has come or, for the id of a task, the news of its end.
	Where(to, id string) frame.Whereabouts
	// Recall asks a machine to withdraw a letter that was sent there.
	Recall(tx *ledger.Tx, machine, id string)
	// Confirm tells a machine that a letter or a task of its own was delivered or withdrawn.
	Confirm(tx *ledger.Tx, machine, id string, end frame.Delivery)
}

// Remote is what is known of a role on another machine.
type Remote struct {
	State frame.State
	// Away is a clause that says since when its machine is unreachable, as in "box is unreachable", or "".
	Away string
}

// Letter is a message between two machines. Its fields are part of the protocol.
type Letter struct {
	ID      string  `json:"id"`
	Purpose purpose `json:"purpose"`
	// From and To are as the machine at hand knows them: one is bare, and the other remote.
	From    string        `json:"from"`
	To      string        `json:"to"`
	Deliver frame.Deliver `json:"deliver,omitempty"`
	Quiet   bool          `json:"quiet,omitempty"`
	Depth   int           `json:"depth,omitempty"`
	// Modes are the sender's.
	Modes     frame.Modes `json:"modes"`
	Text      string      `json:"text,omitempty"`
	Image     []byte      `json:"image,omitempty"`
	ImageName string      `json:"image_name,omitempty"`
	// Task is the task that it assigns or is about.
	Task *frame.Causality `json:"task,omitempty"`
	// Result and Facts stand in for the text of a result.
	Result *frame.ReportData `json:"result,omitempty"`
	Facts  string            `json:"facts,omitempty"`
}

// Standstill is a role that cannot get on.
type Standstill struct {
	Role string `json:"role"`
	// Why is holder_gone, stalled or blocked, and is empty once the role gets on again.
	Why frame.WaitEnd `json:"why,omitempty"`
	// Text says it in sentences. Hindrance is a phrase to follow the role's name, if a question or a failed turn is the cause.
	Text      string `json:"text,omitempty"`
	Hindrance string `json:"hindrance,omitempty"`
	// Asleep is true if it is blocked only in that mail cannot wake it.
	Asleep bool `json:"asleep,omitempty"`
	// Sender, if set, is the only one whom it concerns.
	Sender string `json:"-"`
}

// carry hands a message that has just been stored for a remote address to the carrier.
func (s *Store) carry(tx *ledger.Tx, b *box, m *message) {
	l := Letter{ID: s.idOf(m), Purpose: m.purpose, From: m.from, To: m.to, Deliver: m.deliver, Quiet: m.wake == wakeNever, Depth: m.depth, Modes: decodeCeiling(s.ceilingOf(m.from))}
	if m.report != nil {
		l.Result, l.Facts = m.report, m.report.Facts
	} else {
		l.Text = m.text
	}
	if m.image != nil {
		l.Image, l.ImageName = m.image.data, m.image.name
	}
	t := s.open[m.task]
	if t != nil {
		l.Task = &frame.Causality{Task: t.id, ParentTask: t.parent, Family: t.family, Hop: t.hop, HopBudget: &t.budget}
	}
	b.loop = loopCount{depth: m.depth}
	if !m.adopted && !s.Carrier.Carry(tx, l) {
		s.withdraw(tx, b, m.seq)
	}
}

// tellMachine follows a message that is no longer owed, if another machine has it too.
func (s *Store) tellMachine(tx *ledger.Tx, m *message, end frame.Delivery) {
	switch {
	case m.letterID != "" && m.purpose == forTask: // an enclosed task's message has another id there
		s.Carrier.Confirm(tx, frame.MachineOf(m.from), m.task, end)
	case m.letterID != "":
		s.Carrier.Confirm(tx, frame.MachineOf(m.from), m.letterID, end)
	case end == frame.Withdrawn && frame.IsRemote(m.to) && m.kind() == frame.Note: // a task ends by its own record
		s.Carrier.Recall(tx, frame.MachineOf(m.to), s.idOf(m))
	}
}

// permitRemote is [Store.Permit] for a remote recipient.
func (s *Store) permitRemote(from, to string, kind frame.MailKind) error {
	own := frame.Broadest()
	sender := s.claims.Role(from)
	if sender != nil {
		if err := s.Listed(sender, to); err != nil {
			return err
		}
		own = sender.Modes()
	}
	return s.Carrier.CheckOutgoing(from, own, to, kind)
}

// describeRemote adds what is known of a remote recipient to the answer.
func (s *Store) describeRemote(sent *frame.Sent) {
	known, _ := s.Carrier.Find(sent.To) // a role that is being launched is not known yet
	sent.State = known.State
	switch {
	case known.Away != "":
		sent.Queued, sent.Remark = true, sentences("The machine "+known.Away+", and "+sent.To+" gets it when that is back.", sent.Remark)
	case known.State == frame.Offline || known.State == frame.Disconnected:
		describeAbsent(sent)
	}
}

// away returns a sentence on the machine of an address if that is unreachable, and else "".
func (s *Store) away(address string) string {
	if !frame.IsRemote(address) {
		return ""
	}
	known, _ := s.Carrier.Find(address) // a refusal leaves nothing to say
	if known.Away == "" {
		return ""
	}
	return "The machine " + known.Away + "."
}

// commands reports whether a remote sender has the right to give a task to a role here.
func (s *Store) commands(from string, claimed frame.Modes, to string) bool {
	recipient := s.claims.Role(to)
	return recipient != nil && s.Carrier.CheckIncoming(from, claimed, recipient, recipient.ModesAtMost(), frame.Task) == nil
}

// isPerson reports whether a role is to take a sender for a person: the operator, or that of a machine which may command it.
func (s *Store) isPerson(from, to string) bool {
	role, machine := frame.SplitAddress(from)
	return role == frame.Operator && (machine == "" || s.commands(from, frame.Broadest(), to))
}

// sidecarOf returns the sender of the notices of an address's machine.
func sidecarOf(address string) string {
	return frame.JoinAddress(frame.Sidecar, frame.MachineOf(address))
}

// HasWritten reports whether from has written to or launched to, which may therefore answer it.
func (s *Store) HasWritten(from, to string) bool { return s.contacts[[2]string{from, to}] }

// MachinesOf returns the machines from which somebody has written to a role.
func (s *Store) MachinesOf(role string) []string {
	var machines []string
	for pair := range s.contacts {
		machine := frame.MachineOf(pair[0])
		if pair[1] == role && machine != "" && !slices.Contains(machines, machine) {
			machines = append(machines, machine)
		}
	}
	return machines
}

// RemoteWriters returns the allowances that name a remote sender.
func (s *Store) RemoteWriters() []frame.Allowance {
	var writers []frame.Allowance
	for _, a := range s.allowances {
		if frame.IsRemote(a.From) {
			writers = append(writers, a)
		}
	}
	return writers
}

// ForgetRemoteWriters revokes the allowances that name a sender on the given machine or, if that is "", on any.
func (s *Store) ForgetRemoteWriters(tx *ledger.Tx, machine string) {
	tx.Exec(`DELETE FROM allowances WHERE sender GLOB '*@' || ?`, cmp.Or(machine, "*"))
	s.AllowancesChanged(tx)
}

// Knows reports whether anybody here has exchanged mail with an address.
func (s *Store) Knows(address string) bool {
	for pair := range s.contacts {
		if pair[0] == address || pair[1] == address {
			return true
		}
	}
	return false
}

// local returns the bare role if an address names this machine.
func (s *Store) local(address string) string {
	if frame.IsRemote(address) {
		return s.Carrier.Local(address)
	}
	return address
}

// awayOf returns [Store.away] for each role that a wait is for.
func (s *Store) awayOf(w *Waiter) string {
	var all []string
	for _, role := range s.awaited(w) {
		away := s.away(role)
		if away != "" && !slices.Contains(all, away) {
			all = append(all, away)
		}
	}
	return strings.Join(all, " ")
}
