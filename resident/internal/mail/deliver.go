package mail

import (
	"cmp"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// maxUnconfirmed bounds the text that a host may have taken without a receipt.
const maxUnconfirmed = 64 << 20

// ready returns the letters that may go out, oldest first, of those that want
// accepts. Held mail goes only ahead of later mail that wakes, which keeps the order.
func (b *box) ready(want func(*letter) bool) (letters []*letter) {
	keep := 0
	for _, l := range b.owed {
		if l.carrier == 0 && !b.inLine(l) && (want == nil || want(l)) {
			if letters = append(letters, l); l.wake != wakeHeld {
				keep = len(letters)
			}
		}
	}
	return letters[:keep]
}

// handOut notes who has a letter. The role's next messages are one hop further than it.
func (b *box) handOut(l *letter, by Carrier) {
	l.carrier = by
	if !b.pinned || l.depth < b.depth {
		b.depth = l.depth
	}
	b.pinned = b.pinned || l.purpose == forResult
}

// Push hands out a role's mail, with bodies, until about room bytes are used.
// It reports whether there is more.
func (o *Office) Push(tx *ledger.Tx, role string, by Carrier, room, maxText int) (mail []frame.Assign, more bool) {
	b := o.box(role)
	if b.paused {
		return nil, false
	}
	unconfirmed := 0
	for _, l := range b.owed {
		if l.carrier == by {
			unconfirmed += l.size
		}
	}
	for _, l := range b.ready(nil) {
		if room <= 0 || unconfirmed > maxUnconfirmed {
			return mail, room <= 0
		}
		m := l.whole(tx)
		assign := o.assign(tx, &m, o.render(tx, &m, 0, maxText, ""))
		assign.Envelope.Body = frame.Body{Text: m.text, Image: m.image.wire()}
		o.fit(tx, &assign, &m)
		b.handOut(l, by)
		mail, unconfirmed, room = append(mail, assign), unconfirmed+m.size, room-weight(&assign)
	}
	return mail, false
}

func weight(a *frame.Assign) int {
	size := 512 + len(a.Text) + len(a.Envelope.Body.Text)
	if image := a.Envelope.Body.Image; image != nil {
		size += len(image.DataBase64)
	}
	return size
}

// fit cuts an assign that would overflow a frame. That takes a text made
// mostly of characters that JSON writes in six bytes.
func (o *Office) fit(tx *ledger.Tx, a *frame.Assign, m *message) {
	const spare = 1<<20 + 256<<10 // for the prose, and the frame around it all
	if 6*weight(a) < frame.MaxFrame-spare {
		return
	}
	if encoded, err := frame.JSON.Marshal(a); err != nil || len(encoded) > frame.MaxFrame-spare {
		a.Text = o.render(tx, m, 0, 64<<10, "")
		a.Envelope.Body.Text = frame.Cut(m.text, 64<<10)
	}
}

// assign builds a delivery of this text, without the body.
func (o *Office) assign(tx *ledger.Tx, m *message, text string) frame.Assign {
	from, id := frame.To(m.from), o.ids.of(m.seq)
	a := frame.Assign{
		Envelope: frame.Envelope{
			Protocol: frame.Protocol, ID: id, Kind: m.kind(), From: &from, To: frame.To(m.to),
			Deliver: m.deliver, TS: timestamp(m.ts), Admin: m.from == frame.Operator,
		},
		TaskID: id, Generation: max(o.claims.Role(m.to).Generation, 1), Scope: "role", Text: text, Quiet: m.wake != wakeNow,
	}
	if t := o.task(tx, m.task); t != nil {
		a.Envelope.Causality = &frame.Causality{Task: t.id, ParentTask: t.parent, Family: t.family, Hop: t.hop, HopBudget: &t.budget, Attempt: t.attempt}
		if m.kind() == frame.Task {
			a.TaskID, a.Envelope.OpID = t.id, "o-"+id
		} else {
			a.Envelope.Causality.ReplyTo = o.ids.of(t.first)
		}
	}
	return a
}

// asText renders a message for a route that takes only text, where an image becomes a file.
func (o *Office) asText(tx *ledger.Tx, m *message, offset, limit int) (text string, attachments []string) {
	if m.image == nil {
		return o.render(tx, m, offset, limit, ""), nil
	}
	path, err := o.attach(m)
	if err != nil { // a bad attachment costs only itself
		return o.render(tx, m, offset, limit, "(it could not be saved: "+err.Error()+"; read this message again later)"), nil
	}
	return o.render(tx, m, offset, limit, path), []string{path}
}

// fill hands out letters as text until budget bytes are used. Only the first is ever cut.
func (o *Office) fill(tx *ledger.Tx, b *box, letters []*letter, budget int, by Carrier) (mail []frame.Assign) {
	left := budget
	for _, l := range letters {
		if len(mail) > 0 && l.size > left {
			break
		}
		m := l.whole(tx)
		text, attachments := o.asText(tx, &m, 0, budget)
		if left -= len(text) + len("\n\n"); left < 0 && len(mail) > 0 {
			break
		}
		assign := o.assign(tx, &m, text)
		assign.Attachments = attachments
		b.handOut(l, by)
		mail = append(mail, assign)
	}
	if len(mail) > 0 {
		o.touch(b)
	}
	return mail
}

func (o *Office) pull(tx *ledger.Tx, b *box, p frame.Pull, midTurn, mustWake bool, by Carrier) []frame.Assign {
	skip := map[int64]bool{}
	for _, id := range p.Skip {
		skip[o.ids.seq(id)] = true
	}
	letters := b.ready(func(l *letter) bool { return !skip[l.seq] && (!midTurn || l.deliver != frame.DeliverQueue) })
	if mustWake && !slices.ContainsFunc(letters, wakes) {
		return nil
	}
	return o.fill(tx, b, letters, min(cmp.Or(max(p.MaxText, 0), frame.MaxText), frame.MaxText), by)
}

func wakes(l *letter) bool { return l.wake == wakeNow }

// Waking returns the id of the newest message that should wake a role now, or "".
func (o *Office) Waking(role string) string {
	b := o.box(role)
	if b.state == frame.Idle && !b.paused {
		for _, l := range slices.Backward(b.owed) {
			if wakes(l) && l.carrier == 0 && !b.inLine(l) {
				return o.ids.of(l.seq)
			}
		}
	}
	return ""
}

// Ack takes a host's word on whether a message reached the conversation. A repeat is harmless.
func (o *Office) Ack(tx *ledger.Tx, role string, ack frame.Ack) {
	b, seq := o.box(role), o.ids.seq(ack.TaskID)
	if t := b.current(); t != nil && t.id == ack.TaskID {
		seq = t.envelope
	}
	if ack.Accepted == nil || *ack.Accepted {
		o.confirm(tx, b, seq)
		return
	}
	b.trouble, b.paused = cmp.Or(frame.Excerpt(ack.Reason, 200), "its host gave no reason"), true
	o.recall(b, func(l *letter) bool { return l.seq == seq })
	o.touch(b)
}

func (o *Office) confirm(tx *ledger.Tx, b *box, seq int64) {
	l := b.letter(seq)
	if l == nil || b.inLine(l) {
		return
	}
	if l.kind() == frame.Task {
		b.settled = false
	}
	if l.carrier == 0 { // handed out by a connection or a sidecar that has since gone
		b.handOut(l, 0)
	}
	b.trouble = ""
	o.discharge(tx, b, seq)
}

// Return takes back what a carrier has not confirmed, so that it goes out again.
func (o *Office) Return(role string, by Carrier) {
	o.recall(o.box(role), func(l *letter) bool { return l.carrier == by })
}

// Resume offers mail again to a role whose host had failed to take it.
func (o *Office) Resume(role string) {
	b := o.box(role)
	b.paused = false
	o.touch(b)
}

func (o *Office) recall(b *box, which func(*letter) bool) {
	for _, l := range b.owed {
		if l.carrier != 0 && which(l) {
			l.carrier, l.fetched = 0, false
			o.touch(b)
		}
	}
}
