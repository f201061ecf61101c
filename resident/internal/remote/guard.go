package remote

import (
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// passage is mail from one machine to an agent on another. The recipient's
// machine judges it by its ledger, and the sender's foresees that by the card.
type passage struct {
	// from and to both name their machines.
	from, to string
	// own are the modes that the sender claims, and reached the recipient's.
	own, reached frame.Modes
	// allowances and writers are those of the recipient's machine.
	allowances []frame.MachineAllowance
	writers    []frame.Allowance
}

// check is the rule for all but an answer, which always passes.
func (p passage) check() error {
	here := frame.MachineOf(p.from)
	role, there := frame.SplitAddress(p.to)
	allowance, allowed := frame.AllowanceFor(p.allowances, here)
	if !allowed {
		return frame.Errorf(frame.MachineDenied, "%s has not allowed %s, whose agents may only answer its own with notes", there, here).
			WithFix("a person can run `bedsit allow --machine %s` on %s", here, there)
	}
	limit := frame.Modes{Runtime: allowance.Mode}
	code := p.reached.Escalation(p.own.Within(limit))
	switch {
	case code == "" || slices.Contains(p.writers, frame.Allowance{From: p.from, To: role}):
		return nil
	case p.reached.Escalation(p.own) == "":
		return frame.Errorf(code, "%s counts everybody on %s as %s at most, which is narrower than %s (%s), so they may only answer it with notes", there, here, limit, p.to, p.reached).
			WithFix("a person can run `bedsit allow %s %s` on %s, or allow the machine a broader --mode", p.from, role, there)
	}
	return frame.Errorf(code, "%s (%s) has narrower permissions than %s (%s), so it may only answer it with notes", p.from, p.own, p.to, p.reached).
		WithFix("a person can run `bedsit allow %s %s` on %s", p.from, role, there)
}

// CheckIncoming implements [mail.Carrier].
func (s *Feature) CheckIncoming(from string, claimed frame.Modes, to *claim.Role, reached frame.Modes, kind frame.MailKind) error {
	if kind == frame.Note && s.mail.HasWritten(to.Name, from) {
		return nil
	}
	if !s.shares(to.Project) {
		return mail.UnknownRole(to.Name)
	}
	if claimed.Check() != nil {
		claimed = frame.Narrowest()
	}
	return passage{from, s.global(to.Name), claimed, reached, s.allowances, s.mail.RemoteWriters()}.check()
}

// shares looks at the settings only once in a batch.
func (s *Feature) shares(project string) bool {
	shared, known := s.shared[project]
	if !known {
		shared = s.members.Shares(project)
		s.shared[project] = shared
	}
	return shared
}

// CheckOutgoing implements [mail.Carrier]. What no card tells is left to the recipient's machine.
func (s *Feature) CheckOutgoing(from string, own frame.Modes, to string, kind frame.MailKind) error {
	peer, listed, err := s.find(to)
	role, _ := frame.SplitAddress(to)
	switch {
	case err != nil:
		return err
	case role == frame.Operator:
		return s.mail.Permit(from, role, kind)
	case peer.Card == nil || kind == frame.Note && s.mail.HasWritten(to, from):
		return nil
	}
	reached := frame.Narrowest()
	if listed != nil && listed.State != frame.Starting && listed.Check() == nil {
		reached = listed.Modes
	}
	err = passage{s.global(from), to, own, reached, peer.Card.Allowances, peer.Card.Writers}.check()
	age := time.Since(peer.AsOf)
	if err == nil || age < staleCard {
		return err
	}
	refusal := frame.AsError(err)
	return frame.Errorf(refusal.Code, "as of %s ago, when the hub last answered, %s", age.Round(time.Second), refusal.Cause()).
		WithFix("if that has changed, try again once the hub answers; otherwise %s", refusal.Fix)
}

// staleCard is an age that a card reaches only if the hub does not answer, since a refusal has it fetched again.
const staleCard = 5 * cardAge
