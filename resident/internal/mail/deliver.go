package mail

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// maxUnconfirmed bounds the text that a host may have taken without a receipt.
const maxUnconfirmed = 64 << 20

// ready yields the messages that may go out, oldest first, of those that want
// accepts. Held mail goes only ahead of later mail that wakes, which keeps the order.
func (b *box) ready(want func(*pending) bool) iter.Seq[*pending] {
	return func(yield func(*pending) bool) {
		if b.taken == len(b.owed) {
			return
		}
		free := func(l *pending) bool { return b.available(l) && (want == nil || want(l)) }
		end := len(b.owed)
		for end > 0 && (b.owed[end-1].wake == wakeHeld || !free(b.owed[end-1])) {
			end--
		}
		for _, l := range b.owed[:end] {
			if free(l) && !yield(l) {
				return
			}
		}
	}
}

// setTaker is the one way to change a message's takenBy.
func (b *box) setTaker(l *pending, by core.ClientID) {
	if l.takenBy != 0 {
		b.taken, b.takenBytes = b.taken-1, b.takenBytes-l.size
	}
	l.takenBy, l.fetched = by, false
	if by != 0 {
		b.taken, b.takenBytes = b.taken+1, b.takenBytes+l.size
	}
}

// handOut notes who has a message. The role's next messages are one hop further than it.
func (b *box) handOut(l *pending, by core.ClientID) {
	b.setTaker(l, by)
	if b.role != frame.Operator {
		b.loop.received(&l.message)
	}
}

// push hands out a role's mail, with bodies, until about room bytes are used.
// It reports whether there is more.
func (s *Store) push(tx *ledger.Tx, role string, by core.ClientID, room, maxText int) (mail []frame.Assign, more bool) {
	b := s.box(role)
	if b.paused {
		return nil, false
	}
	for l := range b.ready(nil) {
		if room <= 0 || b.takenBytes > maxUnconfirmed {
			return mail, room <= 0
		}
		m := l.body(tx)
		assign := s.assign(tx, &m, s.render(tx, &m, 0, maxText, ""))
		assign.Envelope.Body = frame.Body{Text: m.text, Image: m.image.wire()}
		s.fit(tx, &assign, &m)
		b.handOut(l, by)
		mail, room = append(mail, assign), room-weight(&assign)
	}
	return mail, false
}

func weight(a *frame.Assign) int {
	size := 512 + len(a.Text) + len(a.Envelope.Body.Text)
	image := a.Envelope.Body.Image
	if image != nil {
		size += len(image.DataBase64)
	}
	return size
}

// fit cuts an assign that would overflow a frame. That takes a text made
// mostly of characters that JSON writes in six bytes.
func (s *Store) fit(tx *ledger.Tx, a *frame.Assign, m *message) {
	const spare = 1<<20 + 256<<10 // for the prose, and the frame around it all
	if 6*weight(a) < frame.MaxFrame-spare {
		return
	}
	if weight(a)+escapeBytes(a.Text)+escapeBytes(a.Envelope.Body.Text) > frame.MaxFrame-spare {
		a.Text = s.render(tx, m, 0, 64<<10, "")
		a.Envelope.Body.Text = safetext.Cut(m.text, 64<<10)
	}
}

// escapeCosts holds how much longer JSON makes each byte of valid UTF-8.
var escapeCosts = func() (costs [256]uint8) {
	for control := range ' ' {
		costs[control] = 5
	}
	for _, short := range "\n\t\r\"\\" {
		costs[short] = 1
	}
	return costs
}()

// escapeBytes returns how much longer JSON makes a text.
func escapeBytes(text string) (extra int) {
	for i := range len(text) {
		extra += int(escapeCosts[text[i]])
	}
	return extra + 3*(strings.Count(text, "\u2028")+strings.Count(text, "\u2029"))
}

// assign builds a delivery of this text, without the body.
func (s *Store) assign(tx *ledger.Tx, m *message, text string) frame.Assign {
	from, id := frame.To(m.from), s.idOf(m)
	a := frame.Assign{
		Envelope: frame.Envelope{
			Protocol: frame.Protocol, ID: id, Kind: m.kind(), From: &from, To: frame.To(m.to),
			Deliver: m.deliver, TS: timestamp(m.ts), Admin: m.from == frame.Operator,
		},
		TaskID: id, Generation: max(s.claims.Role(m.to).Generation, 1), Scope: "role",
		Subject: m.subject(80), Text: text, Quiet: m.wake != wakeNow,
	}
	t := s.task(tx, m.task)
	if t != nil {
		a.Envelope.Causality = &frame.Causality{Task: t.id, ParentTask: t.parent, Family: t.family, Hop: t.hop, HopBudget: &t.budget, Attempt: t.attempt}
		if m.kind() == frame.Task {
			a.TaskID, a.Envelope.OpID = t.id, "o-"+id
		} else {
			a.Envelope.Causality.ReplyTo = s.firstID(tx, t)
		}
	}
	return a
}

// asText renders a message for a route that takes only text, where an image becomes a file.
func (s *Store) asText(tx *ledger.Tx, m *message, offset, limit int) (text string, attachments []string) {
	if m.mime == "" {
		return s.render(tx, m, offset, limit, ""), nil
	}
	path := s.attachmentPath(m)
	return s.render(tx, m, offset, limit, path), []string{path}
}

// fill hands out messages as text until budget bytes are used, and reports
// whether any were left. Only the first is ever cut.
func (s *Store) fill(tx *ledger.Tx, b *box, messages iter.Seq[*pending], budget int, by core.ClientID, fetched bool) (mail []frame.Assign, more bool) {
	left := budget
	for l := range messages {
		if len(mail) > 0 && l.size > left {
			return mail, true
		}
		m := l.message
		if !l.loaded {
			m = withText(tx, m, budget)
		}
		text, attachments := s.asText(tx, &m, 0, budget)
		left -= len(text) + len("\n\n")
		if left < 0 && len(mail) > 0 {
			return mail, true
		}
		assign := s.assign(tx, &m, text)
		b.handOut(l, by)
		s.touch(b)
		assign.Attachments, l.fetched = attachments, fetched
		mail = append(mail, assign)
	}
	return mail, false
}

func (s *Store) pull(tx *ledger.Tx, b *box, p frame.Pull, midTurn, mustWake bool, by core.ClientID) []frame.Assign {
	skip := map[int64]bool{}
	for _, id := range p.Skip {
		skip[s.seqOf(tx, id)] = true
	}
	messages := b.ready(func(l *pending) bool { return !skip[l.seq] && (!midTurn || l.deliver != frame.DeliverQueue) })
	for l := range messages {
		if wakes(l) || !mustWake {
			mail, _ := s.fill(tx, b, messages, min(cmp.Or(max(p.MaxText, 0), frame.MaxText), frame.MaxText), by, false)
			return mail
		}
	}
	return nil
}

func wakes(l *pending) bool { return l.wake == wakeNow }

// wakingMessage returns the id of the newest message that should wake a role now, or "".
func (s *Store) wakingMessage(role string) string {
	b := s.box(role)
	if b.state == frame.Idle && !b.paused {
		for _, l := range slices.Backward(b.owed) {
			// Between turns no model reads a tool's result, so mail that went out in one still wakes.
			if wakes(l) && (l.takenBy == 0 || l.fetched && b.declares) && !b.inLine(l) {
				return s.idOf(&l.message)
			}
		}
	}
	return ""
}

// Ack takes a host's word on whether a message reached the conversation. A repeat is harmless.
func (s *Store) Ack(tx *ledger.Tx, role string, ack frame.Ack) {
	var seq int64
	b := s.box(role)
	t := b.current()
	if t != nil && t.id == ack.TaskID {
		seq = t.envelope
	} else {
		seq = s.seqOf(tx, ack.TaskID)
	}
	if ack.Accepted == nil || *ack.Accepted {
		s.confirm(tx, b, seq)
		return
	}
	b.trouble, b.paused = cmp.Or(safetext.Excerpt(ack.Reason, 200), "its host gave no reason"), true
	s.recall(b, func(l *pending) bool { return l.seq == seq })
	s.touch(b)
}

func (s *Store) confirm(tx *ledger.Tx, b *box, seq int64) {
	l := b.pendingAt(seq)
	if l == nil || b.inLine(l) {
		return
	}
	if l.kind() == frame.Task {
		b.betweenTasks = false
	}
	if l.takenBy == 0 { // handed out by a connection or a sidecar that has since gone
		b.handOut(l, 0)
	}
	b.trouble = ""
	s.markDelivered(tx, b, seq)
}

// takeBack takes back what a client has not confirmed, so that it goes out again.
func (s *Store) takeBack(role string, by core.ClientID) {
	b := s.box(role)
	s.recall(b, func(l *pending) bool { return l.takenBy == by })
	if role == frame.Operator { // only a wait gives it mail
		for _, w := range b.waiters {
			s.considerUnread(w)
		}
	}
}

// hold counts mail that a host has been given, and has yet to confirm, as fetched by a client.
func (s *Store) hold(tx *ledger.Tx, b *box, ids []string, by core.ClientID) {
	for _, id := range ids {
		l := b.pendingAt(s.seqOf(tx, id))
		if l != nil && !l.fetched && !b.inLine(l) {
			b.setTaker(l, by)
			l.fetched = true
		}
	}
}

// resume offers mail again to a role whose host had failed to take it.
func (s *Store) resume(role string) {
	b := s.box(role)
	b.paused = false
	s.touch(b)
}

func (s *Store) recall(b *box, which func(*pending) bool) {
	for i := 0; i < len(b.owed) && b.taken > 0; i++ {
		l := b.owed[i]
		if l.takenBy != 0 && which(l) {
			b.setTaker(l, 0)
			b.guarded = guardState{}
			s.touch(b)
		}
	}
}
