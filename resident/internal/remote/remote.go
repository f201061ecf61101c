// Package remote lets role@machine be an address like any other. It is mail's
// carrier: it takes letters over the links, decides what another machine may
// send, and passes on cancellations, standstills, interrupts and deadlock probes.
//
// Of a record, only the machine that sent it is proved. The rest is untrusted input.
package remote

import (
	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// Feature is mail between machines. Only jobs may call its methods, unless they say otherwise.
type Feature struct {
	*core.Sidecar
	mail    *mail.Store
	members *machines.Feature
	links   *link.Links

	letters      link.Kind[mail.Letter]
	receipts     link.Kind[receipts]
	recalls      link.Kind[recall]
	cancels      link.Kind[cancel]
	news         link.Kind[mail.Standstill]
	probes       link.Kind[probe]
	rings        link.Kind[ring]
	interrupts   link.Kind[interrupt]
	interruptEnd link.Kind[interrupted]

	allowances []frame.MachineAllowance
	// underway has the record's number of each letter or cancellation that its machine has yet to store.
	underway map[string]int64
	// standstills says, by role and then by the other machine, what the last news was.
	standstills map[string]map[string]frame.WaitEnd
	// asking is true of the remote roles whose open question has been published.
	asking map[string]bool
	// awaited are the interrupts whose callers wait for an answer, by id.
	awaited map[string]awaitedInterrupt
	// checked and refreshed keep a stream of sends from waiting for the writer and the hub.
	checked   recent[checkKey]
	refreshed recent[string]
	// shared says of each project that this batch has asked about whether other machines may reach it.
	shared map[string]bool

	// unsent are this batch's receipts, by machine. Once they are flushed, any more go one by one.
	unsent  map[string]*receipts
	flushed bool
	// parting is the machine whose link is ending. Its name may already be another's, so nothing is sent to it.
	parting string
}

// Register adds mail between machines to a sidecar.
func Register(sidecar *core.Sidecar, store *mail.Store, members *machines.Feature, links *link.Links) *Feature {
	s := &Feature{
		Sidecar: sidecar, mail: store, members: members, links: links,
		asking: map[string]bool{}, awaited: map[string]awaitedInterrupt{}, shared: map[string]bool{},
	}
	s.AfterBatch.Subscribe(func(error) { clear(s.shared) })
	store.Carrier = s
	s.addAllowances()
	s.addLetters()
	s.addStandstills()
	s.addProbes()
	s.addInterrupts()
	links.Ended.Subscribe(s.part)
	return s
}

// part follows the end of a link.
func (s *Feature) part(tx *ledger.Tx, end link.End) {
	s.parting = end.Machine
	s.mail.Part(tx, end.Machine, end.Why())
	s.forgetStandstills(tx, end.Machine)
	for _, sent := range end.Outstanding {
		delete(s.underway, sent.Ref)
	}
	delete(s.unsent, end.Machine)
	s.parting = ""
}

// send appends a record, and returns its number, or 0 if the machine is a member no more.
func send[T any](s *Feature, tx *ledger.Tx, kind link.Kind[T], machine, ref string, record T) int64 {
	if machine == s.parting {
		return 0
	}
	return kind.Append(tx, machine, ref, record)
}

// Local returns the bare role if an address names this machine, and else the address. Any goroutine may call it.
func (s *Feature) Local(address string) string {
	role, machine := frame.SplitAddress(address)
	self, joined := s.members.Self()
	if joined && machine == self.Name {
		return role
	}
	return address
}

// global returns the address by which other machines know a role.
func (s *Feature) global(address string) string {
	if frame.IsRemote(address) {
		return address
	}
	self, _ := s.members.Self() // without one, there is nobody to tell
	return frame.JoinAddress(address, self.Name)
}

// addressOf returns the address of a role that a machine's record names as its own.
func addressOf(role, machine string) (string, error) {
	address := frame.JoinAddress(role, machine)
	return address, claim.CheckAddress(address)
}
