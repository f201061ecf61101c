package mail

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// maxNotice is how much of another machine's notice, or of what it says that it saw, is kept.
const maxNotice = frame.MaxDetails

// Accept stores a letter from another machine, or refuses it. Only the machine in l.From is proved.
func (s *Store) Accept(tx *ledger.Tx, l Letter) error {
	if !s.isNewID(tx, l.ID) {
		return frame.Invalidf("id", "%q is not a new id", safetext.Cut(l.ID, 80))
	}
	if l.Task == nil {
		l.Task = &frame.Causality{}
	}
	switch l.Purpose {
	case forNote, forTask:
		return s.acceptMail(tx, l)
	case forResult:
		return s.acceptResult(tx, l)
	case forGone, forStalled, forBlocked, forNotice:
		return s.acceptNotice(tx, l)
	}
	return frame.Invalidf("purpose", "mail of the kind %q is not taken from another machine", safetext.Cut(string(l.Purpose), 40))
}

func isUUID(id string) bool {
	parsed, err := uuid.Parse(id)
	return err == nil && parsed.String() == id
}

// isNewID reports whether id is a UUID that names no message and no task.
func (s *Store) isNewID(tx *ledger.Tx, id string) bool {
	return isUUID(id) && s.seqOf(tx, id) == 0 && s.task(tx, id) == nil
}

func (s *Store) acceptMail(tx *ledger.Tx, l Letter) (err error) {
	d := Draft{From: l.From, Kind: frame.Note, Text: l.Text, Deliver: l.Deliver, letter: &l}
	if l.Modes.Check() != nil {
		l.Modes = frame.Narrowest()
	}
	if l.Purpose == forTask {
		if err := s.placeInFamily(tx, &d, l.Task); err != nil {
			return err
		}
	}
	if len(l.Image) > 0 {
		d.Image, err = newImage(l.ImageName, l.Image)
	}
	if err := cmp.Or(err, d.Check(), s.permitLetter(&d, l.To), s.Room(l.To)); err != nil {
		return err
	}
	// A sender that may only answer cannot say that a person has spoken: its count goes on from the last mail to it.
	sender, claimed := s.box(l.From), min(max(l.Depth, 1), maxHops+1)-1
	if !s.commands(l.From, l.Modes, l.To) {
		claimed = max(claimed, sender.loop.depth)
	}
	sender.loop.depth = claimed
	s.send(tx, &d, l.To)
	return nil
}

// placeInFamily makes a draft the task that a letter describes.
func (s *Store) placeInFamily(tx *ledger.Tx, d *Draft, c *frame.Causality) error {
	d.Kind, d.TaskID, d.HopBudget = frame.Task, c.Task, c.HopBudget
	switch {
	case !s.isNewID(tx, c.Task) || c.Task == d.letter.ID || c.HopBudget == nil:
		return frame.Invalidf("task", "a task needs a new id and a hop budget")
	case c.Hop == 0:
	case c.Hop < 0 || c.Hop > *c.HopBudget || !isUUID(c.ParentTask) || !isUUID(c.Family):
		return frame.Invalidf("task", "a task that is handed on needs a parent, a family and a hop within its budget")
	default:
		d.parent = &task{id: c.ParentTask, family: c.Family, hop: c.Hop - 1, budget: *c.HopBudget}
	}
	return nil
}

// permitLetter is [Store.Permit] for a remote sender.
func (s *Store) permitLetter(d *Draft, to string) error {
	recipient := s.claims.Role(to)
	switch {
	case to == frame.Operator && len(s.box(to).owed) >= frame.MaxUnread:
		return frame.Errorf(frame.InboxFull, "the operator has reached the limit of %d unread messages", frame.MaxUnread)
	case to == frame.Operator:
		return s.Permit(d.From, to, d.Kind)
	case recipient == nil:
		return UnknownRole(to)
	case recipient.Launch != nil && recipient.LaunchedBy == "": // its modes are checked when it mounts
		return s.Carrier.CheckIncoming(d.From, d.letter.Modes, recipient, frame.Narrowest(), d.Kind)
	}
	return s.Carrier.CheckIncoming(d.From, d.letter.Modes, recipient, recipient.ModesAtMost(), d.Kind)
}

// UnknownRole tells another machine that a role does not exist for it, and names no other.
func UnknownRole(name string) error {
	return &frame.Error{Code: frame.UnknownRole, Field: "to", Message: fmt.Sprintf("there is no role %q on that machine", safetext.Cut(name, 80))}
}

// taskOf returns the task that a letter is about, if the letter's recipient gave it to a role of the letter's machine.
func (s *Store) taskOf(tx *ledger.Tx, l Letter) *task {
	t := s.task(tx, l.Task.Task)
	if t == nil || t.sender != l.To || frame.MachineOf(t.holder) != frame.MachineOf(l.From) {
		return nil
	}
	return t
}

// acceptResult ends a task. A result that comes after the task's end is only a note.
func (s *Store) acceptResult(tx *ledger.Tx, l Letter) error {
	if l.Result == nil {
		return frame.Invalidf("result", "the result is missing")
	}
	r, t := *l.Result, s.taskOf(tx, l)
	if err := checkReport(r); err != nil {
		return err
	}
	role, machine := frame.SplitAddress(l.From)
	for i, file := range r.Files {
		r.Files[i] = machine + ":" + file
	}
	r.Facts = factsMark().ReplaceAllLiteralString(safetext.Cut(l.Facts, maxNotice), "[the machine "+machine+" says]")
	byHolder := role != frame.Operator && role != frame.Sidecar
	switch {
	case t != nil && t.outcome == "":
		if byHolder {
			l.From = t.holder
			s.markDelivered(tx, s.box(t.holder), t.envelope)
		}
		s.withdraw(tx, s.box(t.holder), t.envelope)
		s.endTask(tx, t, l.From, r, Retry{letterID: l.ID})
		return nil
	case !byHolder: // both sides gave the task up at once
		s.Carrier.Confirm(tx, machine, l.ID, frame.Withdrawn)
		return nil
	case t != nil:
		l.Text = fmt.Sprintf("This result (%s) came for task %s, which had already ended as %s.", r.Outcome, t.id, t.outcome)
	default:
		l.Text = fmt.Sprintf("This result (%s) came for a task that is not open.", r.Outcome)
	}
	l.Purpose, l.Text = forNote, l.Text+"\n\n"+resultText(r)
	return s.acceptMail(tx, l)
}

// acceptNotice stores what another machine's sidecar says to somebody who has written there.
func (s *Store) acceptNotice(tx *ledger.Tx, l Letter) error {
	machine, t := frame.MachineOf(l.From), s.taskOf(tx, l)
	m := message{purpose: l.Purpose, from: sidecarOf(l.From), to: l.To, letterID: l.ID, text: "On " + machine + ": " + strings.ToValidUTF8(safetext.Cut(l.Text, maxNotice), "\ufffd")}
	switch {
	case !s.hasWrittenTo(l.To, machine) || len(s.box(l.To).owed) >= frame.MaxUnread:
		return frame.Errorf(frame.MachineDenied, "%s takes no notice from that machine", safetext.Cut(l.To, 80))
	case l.Purpose == forNotice:
		// It counts as a hop, so that notices cannot wake an agent without end.
		m.depth = s.box(l.To).loop.depth + 1
		if l.Quiet {
			m.wake = wakeNever
		} else if isHeld(m.depth, l.To) {
			m.wake = wakeHeld
		}
		s.notify(tx, m)
	case t == nil || t.outcome != "":
		s.Carrier.Confirm(tx, machine, l.ID, frame.Withdrawn)
	default:
		if l.Purpose == forBlocked {
			m.text += " The answer must be given on " + machine + "."
			s.box(t.holder).markKnowsBlocked(t.sender)
		}
		m.task, m.depth = t.id, t.depth
		s.postAbout(tx, m, bySender(s.box(t.holder).tasks)[t.sender])
	}
	return nil
}

func (s *Store) hasWrittenTo(role, machine string) bool {
	for pair := range s.contacts {
		if pair[0] == role && frame.MachineOf(pair[1]) == machine {
			return true
		}
	}
	return false
}
