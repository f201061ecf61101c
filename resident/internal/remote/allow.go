package remote

import (
	"cmp"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
)

func (s *Feature) addAllowances() {
	s.AddOp(frame.OpAllowMachine, core.Quick(core.Operators|core.Shells, s.allow))
	s.Loading.Subscribe(func(tx *ledger.Tx, _ struct{}) { s.loadAllowances(tx) })
	s.members.Allowed.Subscribe(s.grant)
	s.members.Disallowed.Subscribe(s.revoke)
	s.members.Describing.Subscribe(func(_ *ledger.Tx, card *frame.Card) {
		card.Allowances, card.Writers = s.allowances, s.mail.RemoteWriters()
	})
	s.members.MemberGone.Subscribe(func(tx *ledger.Tx, member machines.Member) {
		if member.Revoked { // it may be in a stranger's hands
			s.mail.WithdrawFrom(tx, member.Name)
			s.mail.ForgetRemoteWriters(tx, member.Name)
			s.revoke(tx, member.Name)
		}
	})
	s.members.SelfChanged.Subscribe(func(tx *ledger.Tx, self machines.Self) {
		if self.Name == "" { // on another hub, the same names are other machines
			tx.Exec(`DELETE FROM machine_allowances`)
			s.mail.ForgetRemoteWriters(tx, "")
			s.allowancesChanged(tx)
		}
	})
}

// Allowance returns what a machine may do here. Without one, it may only answer.
func (s *Feature) Allowance(machine string) (frame.MachineAllowance, bool) {
	return frame.AllowanceFor(s.allowances, machine)
}

func (s *Feature) allow(tx *ledger.Tx, who core.Caller, args frame.AllowMachine) (frame.MachineAllowances, error) {
	var none frame.MachineAllowances
	if args == (frame.AllowMachine{}) {
		return frame.MachineAllowances{Allowances: s.allowances}, nil
	}
	if err := cmp.Or(who.RefuseAllowing(), frame.CheckMachinePattern(args.Machine), frame.Modes{Runtime: args.Mode}.Check()); err != nil {
		return none, err
	}
	covering, covered := s.Allowance(args.Machine)
	switch {
	case !args.Revoke:
		s.grant(tx, args.MachineAllowance)
	case slices.ContainsFunc(s.allowances, func(a frame.MachineAllowance) bool { return a.Machine == args.Machine }):
		s.revoke(tx, args.Machine)
	case covered:
		return none, frame.Invalidf("machine", "%s is allowed by the pattern %s", args.Machine, covering.Machine).
			WithFix("revoke that with `bedsit allow --machine '%s' --revoke`", covering.Machine)
	default:
		return none, frame.Invalidf("machine", "there is no such allowance to revoke").WithFix("`bedsit allow` lists them")
	}
	return frame.MachineAllowances{Allowances: s.allowances}, nil
}

func (s *Feature) grant(tx *ledger.Tx, a frame.MachineAllowance) {
	tx.Exec(`INSERT OR REPLACE INTO machine_allowances VALUES (?, ?, ?)`, a.Machine, a.Launch, a.Mode)
	s.allowancesChanged(tx)
}

func (s *Feature) revoke(tx *ledger.Tx, pattern string) {
	tx.Exec(`DELETE FROM machine_allowances WHERE machine = ?`, pattern)
	s.allowancesChanged(tx)
}

func (s *Feature) allowancesChanged(tx *ledger.Tx) {
	s.loadAllowances(tx)
	s.mail.AllowancesChanged(tx)
}

// loadAllowances makes a new list, since cards and answers share the old one.
func (s *Feature) loadAllowances(tx *ledger.Tx) {
	s.allowances = []frame.MachineAllowance{}
	for row := range tx.Rows(`SELECT machine, launch, mode FROM machine_allowances ORDER BY machine`) {
		s.allowances = append(s.allowances, frame.MachineAllowance{Machine: row.Text(0), Launch: row.Bool(1), Mode: frame.RuntimeMode(row.Text(2))})
	}
}
