package mail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const maxRecipients = 100

// Draft is a message to send.
type Draft struct {
	// From is a role, or the operator.
	From    string
	To      []string
	Kind    frame.MailKind
	Text    string
	Image   *Image
	Deliver frame.Deliver
	// TaskID is the id that the sender proposes. It is kept if it is a new UUID.
	TaskID string
	// HopBudget limits how often a new task may be handed on.
	HopBudget *int
	Retry     Retry
	parent    *task
	// letter is set if it comes from another machine.
	letter *Letter
	// adopted is true if its remote recipient has it already.
	adopted bool
	// approvedFor are the recipients that only the person's word lets it reach.
	approvedFor []string
}

// Check refuses a draft for what it says, whoever it is for.
func (d *Draft) Check() error {
	switch {
	case d.Kind != frame.Note && d.Kind != frame.Task:
		return frame.Invalidf("kind", "the kind is %q", safetext.Cut(string(d.Kind), 40)).WithFix("use note or task")
	case len(d.Text) > frame.MaxText:
		return frame.Invalidf("text", "the text has %d bytes, over the limit of %d (1 MiB)", len(d.Text), frame.MaxText).
			WithFix("save it to a file and send the path")
	case strings.TrimSpace(d.Text) == "" && d.Image == nil:
		return frame.Invalidf("text", "a message needs text or an image")
	case !utf8.ValidString(d.Text):
		return frame.Invalidf("text", "the text is not valid UTF-8").WithFix("convert it, or save it to a file and send the path")
	case !slices.Contains([]frame.Deliver{"", frame.DeliverSteer, frame.DeliverQueue, frame.DeliverInterrupt}, d.Deliver):
		return frame.Invalidf("deliver", "deliver is %q", safetext.Cut(string(d.Deliver), 40)).WithFix("use steer, queue or interrupt")
	case d.HopBudget != nil && (*d.HopBudget < 0 || *d.HopBudget > maxHopBudget):
		return frame.Invalidf("hop_budget", "the hop budget must be from 0 to %d", maxHopBudget)
	}
	return nil
}

// Send stores a draft, which has passed [Draft.Check], for each of its recipients, or refuses it for all.
func (s *Store) Send(tx *ledger.Tx, d Draft) ([]frame.Sent, error) {
	first, err := s.repeated(tx, d.From, d.Retry)
	if first != nil || err != nil {
		return first, err
	}
	if len(d.To) == 0 || len(d.To) > maxRecipients {
		return nil, frame.Invalidf("to", "name from 1 to %d recipients", maxRecipients)
	}
	if err := s.admit(tx, &d); err != nil {
		return nil, err
	}
	sent := make([]frame.Sent, len(d.To))
	for i, to := range d.To {
		sent[i] = s.send(tx, &d, to)
	}
	sender := s.box(d.From)
	if sender.loop.pinned {
		sender.loop.pinned = false
		s.touch(sender)
	}
	return sent, nil
}

// Room refuses a recipient whose inbox is full. The operator's has no limit: an agent must always be able to reach its person.
func (s *Store) Room(to string) error {
	b := s.boxes[to]
	if b != nil && to != frame.Operator && max(len(b.owed), len(b.tasks)+len(b.elsewhere)) >= frame.MaxUnread {
		return frame.Errorf(frame.InboxFull, "%s has reached the limit of %d unread messages", to, frame.MaxUnread).
			WithFix("wait for it to read them, or run `bedsit cancel --role %s`", to)
	}
	return nil
}

func (s *Store) send(tx *ledger.Tx, d *Draft, to string) frame.Sent {
	m := message{purpose: forNote, from: d.From, to: to, text: d.Text, image: d.Image, deliver: d.Deliver, adopted: d.adopted}
	m.ceiling = s.ceilingOf(d.From)
	if d.letter != nil { // it has a ceiling whatever its modes, so that it is checked again
		m.letterID, m.ceiling = d.letter.ID, encodeModes(d.letter.Modes.Or(frame.Broadest()))
	}
	if slices.Contains(d.approvedFor, to) { // the approval holds until the recipient becomes broader still
		m.ceiling = encodeCeiling(s.claims.Role(to).ModesAtMost())
	}
	b, sent := s.box(to), frame.Sent{To: to}
	if s.isPerson(d.From, to) {
		s.personSpoke(tx, b)
	} else {
		m.depth = s.box(d.From).loop.depth + 1
	}
	if isHeld(m.depth, to) {
		m.wake, sent.Queued, sent.Remark = wakeHeld, true, "It is kept, but "+heldBecause+". Stop here and tell your person."
	}
	// Stopping a turn takes the same right as giving a task.
	if d.Deliver == frame.DeliverInterrupt && to != frame.Operator && !s.mayInterrupt(d, to) {
		m.deliver, sent.Remark = frame.DeliverSteer, cmp.Or(sent.Remark, to+" has broader permissions, so it is not interrupted; it gets the message between tool calls.")
	}
	if !s.contacts[[2]string{d.From, to}] {
		s.Introduce(tx, d.From, to)
	}
	role := s.claims.Role(to)
	if d.Kind == frame.Task {
		if role != nil && role.Launch != nil { // the launch may have moved it to another project
			s.followProject(tx, b)
		}
		t := s.newTask(tx, d, to)
		m.purpose, m.task, sent.TaskID, sent.Hop = forTask, t.id, t.id, t.hop
		ahead := len(b.tasks) - 1
		if ahead > 0 && !sent.Queued {
			sent.Queued, sent.Remark = true, fmt.Sprintf("%s takes one task at a time, and has %d ahead of this one.", to, ahead)
		}
	}
	if d.Kind == frame.Task && role != nil && role.Free() && role.Project != "" {
		sent.Remark = sentences(sent.Remark, "The task belongs to its project, "+safetext.Printable(role.Project)+".")
	}
	if b.obstacle() != "" && !sent.Queued && b.state == frame.Idle && !b.waiting() {
		sent.Queued, sent.Remark = true, b.asleep()
	}
	s.describeRecipient(tx, d, &sent, m.wake == wakeHeld)
	hindrance := s.hindrance(b, sent.State)
	if hindrance != "" {
		sent.Remark = sentences(sent.Remark, to+" "+hindrance)
	}
	m.seq = s.postAnswering(tx, m, d.Retry, advice{sent.State, sent.Queued, sent.Remark})
	sent.MsgID = s.idOf(&m)
	s.noteQuestion(&m)
	event := frame.Event{Kind: frame.EventNote, Role: to, From: d.From, ID: sent.MsgID, Text: m.text}
	if m.image != nil { // it may have no text
		event.Text = m.subject(longQuestion)
	}
	if d.Kind == frame.Task {
		event.Kind, event.ID = frame.EventTask, sent.TaskID
	}
	s.sidecar.Publish(tx, event)
	return sent
}

func (s *Store) mayInterrupt(d *Draft, to string) bool {
	if d.letter != nil {
		return s.commands(d.From, d.letter.Modes, to)
	}
	return s.Permit(d.From, to, frame.Task) == nil
}

// sentences joins two texts, of which either may be empty.
func sentences(first, second string) string { return strings.TrimSpace(first + " " + second) }

func describeAbsent(sent *frame.Sent) {
	sent.Queued, sent.Remark = true, sentences(sent.To+" is "+string(sent.State)+", and gets it when it is back.", sent.Remark)
}

// describeRecipient adds the recipient's state to the answer, and interrupts it if that was
// asked. held is true if the message is past the limit of hops.
func (s *Store) describeRecipient(tx *ledger.Tx, d *Draft, sent *frame.Sent, held bool) {
	if frame.IsRemote(sent.To) {
		s.describeRemote(sent)
		return
	}
	role := s.claims.Role(sent.To)
	if role == nil { // the operator
		sent.State = frame.Idle
		return
	}
	sent.State = s.RoleState(role)
	switch {
	case held:
		s.sidecar.LogEvent(tx, frame.EventHeld, sent.To, "mail from "+d.From+" to "+sent.To+" is held: agents have woken each other 16 times with no person between")
	case sent.State == frame.Starting:
		sent.Queued, sent.Remark = true, sentences(sent.To+" is starting.", sent.Remark)
	case sent.State == frame.Offline || sent.State == frame.Disconnected:
		describeAbsent(sent)
	case d.Deliver != frame.DeliverInterrupt || sent.State == frame.Idle || sent.Remark != "":
	default:
		c := s.roles.Newest(sent.To, frame.CanInterrupt)
		if c == nil {
			sent.Remark = sent.To + "'s host cannot be interrupted; it gets the message between tool calls."
		} else if s.roles.Newest(sent.To, frame.CanInject) == nil { // a host that is pushed mail interrupts as it delivers
			c.Push(tx, frame.OpInterrupt, frame.Interrupt{From: d.From})
		}
	}
}

// Notify sends a note from bedsit itself.
func (s *Store) Notify(tx *ledger.Tx, to, text string) {
	s.notify(tx, message{purpose: forNotice, from: frame.Sidecar, to: to, text: text, depth: s.box(to).loop.depth})
}

// notify posts and publishes a notice, and returns its seq.
func (s *Store) notify(tx *ledger.Tx, m message) int64 {
	m.seq = s.post(tx, m)
	s.sidecar.Publish(tx, frame.Event{Kind: frame.EventNote, Role: m.to, From: m.from, ID: s.idOf(&m), Text: m.text})
	return m.seq
}
