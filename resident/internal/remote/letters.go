package remote

import (
	"maps"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// receipts lists the letters that are no longer owed to their recipients.
type receipts struct {
	Delivered []string `json:"delivered,omitempty"`
	Withdrawn []string `json:"withdrawn,omitempty"`
}

// recall withdraws a note.
type recall struct {
	ID string `json:"id"`
}

// cancel says that a task has ended on its giver's machine.
type cancel struct {
	Task string `json:"task"`
	Head string `json:"head"`
}

func (s *Feature) addLetters() {
	s.letters = link.Declare(s.links, "mail", link.Handlers[mail.Letter]{
		Receive: s.receiveLetter,
		Refused: s.mail.Refused,
		Stored:  s.stored,
	})
	s.receipts = link.Declare(s.links, "receipts", link.Handlers[receipts]{Receive: s.receiveReceipts, Lazy: true})
	s.recalls = link.Declare(s.links, "recall", link.Handlers[recall]{Receive: func(tx *ledger.Tx, from string, r recall) error {
		s.mail.Recalled(tx, from, r.ID)
		return nil
	}})
	s.cancels = link.Declare(s.links, "cancel", link.Handlers[cancel]{Stored: s.stored, Receive: func(tx *ledger.Tx, from string, c cancel) error {
		s.mail.Cancelled(tx, from, c.Task, c.Head)
		return nil
	}})
	s.mail.TaskEnded.Subscribe(s.taskEnded)
	s.Loading.Subscribe(func(tx *ledger.Tx, _ struct{}) {
		s.underway, s.unsent = s.letters.Outstanding(tx), map[string]*receipts{}
		maps.Copy(s.underway, s.cancels.Outstanding(tx))
	})
	s.BeforeCommit.Subscribe(func(tx *ledger.Tx, _ struct{}) { s.flushReceipts(tx) })
	s.AfterBatch.Subscribe(func(error) { s.flushed = false })
}

// Carry implements [mail.Carrier].
func (s *Feature) Carry(tx *ledger.Tx, l mail.Letter) bool {
	var machine string
	l.To, machine = frame.SplitAddress(l.To)
	return s.track(l.ID, send(s, tx, s.letters, machine, l.ID, l))
}

// track keeps a record's number until its machine has stored it. It returns false if the record was not appended.
func (s *Feature) track(id string, number int64) bool {
	if number != 0 {
		s.underway[id] = number
	}
	return number != 0
}

func (s *Feature) stored(_ *ledger.Tx, _, id string) { delete(s.underway, id) }

// Where implements [mail.Carrier].
func (s *Feature) Where(to, id string) frame.Whereabouts {
	number, underway := s.underway[id]
	if !underway {
		return frame.AtMachine
	}
	return frame.Whereabouts(s.links.Where(frame.MachineOf(to), number))
}

func (s *Feature) receiveLetter(tx *ledger.Tx, machine string, l mail.Letter) (err error) {
	l.From, err = addressOf(l.From, machine)
	if err != nil {
		return err
	}
	if frame.IsRemote(l.To) { // no machine passes mail on
		return mail.UnknownRole(l.To)
	}
	if err := s.mail.Accept(tx, l); err != nil {
		return err
	}
	s.catchUp(tx, l.To, machine)
	return nil
}

// TakeEnclosed stores a task that came inside another record of a machine's, as if it had come by mail for this role.
// The letter is from [mail.Store.Enclose], and the machine then calls [mail.Store.Adopt].
func (s *Feature) TakeEnclosed(tx *ledger.Tx, machine string, l mail.Letter, role string) error {
	if !l.AssignsTask() {
		return frame.Invalidf("task", "the enclosed letter is no task")
	}
	l.To = role
	return s.receiveLetter(tx, machine, l)
}

// Recall implements [mail.Carrier].
func (s *Feature) Recall(tx *ledger.Tx, machine, id string) {
	send(s, tx, s.recalls, machine, "", recall{id})
}

// Confirm implements [mail.Carrier].
func (s *Feature) Confirm(tx *ledger.Tx, machine, id string, end frame.Delivery) {
	r := s.unsent[machine]
	if r == nil {
		r = &receipts{}
		s.unsent[machine] = r
	}
	if end == frame.Delivered {
		r.Delivered = append(r.Delivered, id)
	} else {
		r.Withdrawn = append(r.Withdrawn, id)
	}
	if s.flushed {
		s.flushReceipts(tx)
	}
}

func (s *Feature) flushReceipts(tx *ledger.Tx) {
	const most = 10_000 // ids in a record, which keeps it short
	s.flushed = true
	for machine, r := range s.unsent {
		for len(r.Delivered)+len(r.Withdrawn) > 0 {
			delivered, withdrawn := min(len(r.Delivered), most), min(len(r.Withdrawn), most)
			send(s, tx, s.receipts, machine, "", receipts{r.Delivered[:delivered], r.Withdrawn[:withdrawn]})
			r.Delivered, r.Withdrawn = r.Delivered[delivered:], r.Withdrawn[withdrawn:]
		}
		delete(s.unsent, machine)
	}
}

func (s *Feature) receiveReceipts(tx *ledger.Tx, from string, r receipts) error {
	for _, id := range r.Delivered {
		s.mail.Confirmed(tx, from, id, frame.Delivered)
	}
	for _, id := range r.Withdrawn {
		s.mail.Confirmed(tx, from, id, frame.Withdrawn)
	}
	return nil
}

// taskEnded tells a remote holder's machine, unless the end came from there.
func (s *Feature) taskEnded(tx *ledger.Tx, t mail.EndedTask) {
	machine := frame.MachineOf(t.Holder)
	if machine != "" && machine != frame.MachineOf(t.By) {
		s.track(t.ID, send(s, tx, s.cancels, machine, t.ID, cancel{t.ID, t.Head}))
	}
}
