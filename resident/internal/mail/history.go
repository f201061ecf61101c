package mail

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const (
	defaultPage = 50
	// pageText keeps a page inside one frame, even at six bytes of JSON a character.
	pageText = frame.MaxText
)

func headers(tx *ledger.Tx, sql string, args ...any) iter.Seq[message] {
	return func(yield func(message) bool) {
		for row := range tx.Rows(sql, args...) {
			if !yield(scanHeader(row)) {
				return
			}
		}
	}
}

// Query selects history. Of the roles in Among, one must be a party to each message; nil means any.
type Query struct {
	frame.LogQuery
	Among []string
	// reader is the role that asks, if any.
	reader string
}

// selection yields a query's candidates, nearest to its cursor first, by the narrowest index that serves.
func (s *Store) selection(tx *ledger.Tx, q Query) (iter.Seq[message], error) {
	cursor, forward := cmp.Or(q.Before, math.MaxInt64), q.After != nil
	if forward {
		cursor = *q.After
	}
	switch {
	case q.ID != "":
		id, err := s.wholeID(tx, q.ID)
		if err != nil {
			return nil, err
		}
		few := slices.Collect(headers(tx, `SELECT `+headerColumns+` FROM messages WHERE task = ? OR seq = ? ORDER BY seq`, id, s.seqOf(tx, id)))
		if len(few) == 0 {
			return nil, noSuchTask(q.ID)
		}
		if !forward {
			slices.Reverse(few)
		}
		return slices.Values(slices.DeleteFunc(few, func(m message) bool { return m.seq == cursor || m.seq > cursor != forward })), nil
	case q.Unread && forward:
		return headers(tx, owedHeaders+` WHERE owed.seq > ? ORDER BY owed.seq`, cursor), nil
	case q.Unread:
		return headers(tx, owedHeaders+` WHERE owed.seq < ? ORDER BY owed.seq DESC`, cursor), nil
	case q.Role != "" || q.With != "":
		return s.scan(tx, []string{between(q.Role, q.With)}, cursor, forward), nil
	default:
		return s.scan(tx, q.Among, cursor, forward), nil
	}
}

func (s *Store) page(tx *ledger.Tx, q Query, budget int) (page []message, more bool, err error) {
	if q.Limit < 0 || q.Limit > frame.MaxPage {
		return nil, false, frame.Invalidf("limit", "a page holds from 1 to %d messages", frame.MaxPage)
	}
	candidates, err := s.selection(tx, q)
	if err != nil {
		return nil, false, err
	}
	for m := range candidates {
		party := func(role string) bool { return role == "" || role == m.from || role == m.to }
		if !party(q.Role) || !party(q.With) || q.Among != nil && !slices.ContainsFunc(q.Among, party) || s.keptFrom(tx, q.reader, &m) {
			continue
		}
		budget -= min(m.size, cmp.Or(max(q.MaxText, 0), m.size))
		more = len(page) == cmp.Or(q.Limit, defaultPage) || budget < 0 && len(page) > 0
		if more {
			break
		}
		page = append(page, m)
	}
	if q.After == nil {
		slices.Reverse(page)
	}
	return page, more, nil
}

// Log returns a page of history.
func (s *Store) Log(tx *ledger.Tx, q Query) (frame.Page, error) {
	messages, more, err := s.page(tx, q, pageText)
	page := frame.Page{Entries: make([]frame.Entry, len(messages)), More: more}
	for i, m := range messages {
		m = withText(tx, m, q.MaxText)
		page.Entries[i] = s.entry(tx, &m, q.MaxText)
	}
	return page, err
}

func (s *Store) entry(tx *ledger.Tx, m *message, maxText int) frame.Entry {
	e := frame.Entry{
		Seq: m.seq, ID: s.idOf(m), TS: timestamp(m.ts), Kind: m.kind(), From: m.from, To: m.to,
		TaskID: m.task, Delivery: frame.Delivered, Text: m.text, Size: m.size, Image: m.mime,
	}
	if maxText > 0 {
		e.Text = safetext.Cut(e.Text, maxText)
	}
	l := s.box(m.to).pendingAt(m.seq)
	switch {
	case l != nil && l.wake == wakeHeld:
		e.Delivery = frame.DeliveryHeld
	case l != nil:
		e.Delivery = frame.Queued
	case isWithdrawn(tx, m.seq):
		e.Delivery = frame.Withdrawn
	}
	if l != nil && frame.IsRemote(m.to) {
		e.At = s.Carrier.Where(m.to, e.ID)
	}
	if m.purpose == forResult || m.kind() == frame.Task {
		t := s.task(tx, m.task)
		if t != nil {
			e.Outcome = t.outcome
		}
	}
	return e
}

// Read is the read tool: one message whole, or else a role's unread mail, or
// else a page of its history. With no role it reads everyone's history.
func (s *Store) Read(tx *ledger.Tx, role string, args frame.ReadArgs, among []string, by core.ClientID) (Answer[frame.Page], error) {
	if role != "" {
		tx.Aside(func() { s.recheck(tx, role) })
	}
	if args.ID != "" {
		return s.readOne(tx, role, args, by)
	}
	b := s.boxes[role]
	if b != nil && args == (frame.ReadArgs{Limit: args.Limit}) {
		result := s.fetch(tx, b, func(yield func(*pending) bool) { // held mail too: it was asked for
			for _, l := range b.owed {
				if b.available(l) && !yield(l) {
					return
				}
			}
		}, by)
		for _, id := range result.Receipts {
			m := withText(tx, b.pendingAt(s.seqOf(tx, id)).message, toolText)
			result.Data.Entries = append(result.Data.Entries, s.entry(tx, &m, toolText))
		}
		if result.Receipts != nil {
			return result, nil
		}
	}
	const excerpt = 1500
	q := Query{frame.LogQuery{Role: cmp.Or(role, args.Role), With: args.Role, Before: args.Before, Limit: cmp.Or(args.Limit, 20), MaxText: excerpt}, among, role}
	q.Limit = min(q.Limit, 50)
	messages, more, err := s.page(tx, q, toolText/2)
	var result Answer[frame.Page]
	result.Data = frame.Page{Entries: []frame.Entry{}, More: more}
	texts := []string{"History, oldest first:"}
	if len(messages) == 0 {
		texts[0] = "No mail."
	} else if more {
		texts[0] = fmt.Sprintf("History, oldest first; for earlier mail, pass before=%d:", messages[0].seq)
	}
	for _, m := range messages {
		m = withText(tx, m, excerpt)
		entry := s.entry(tx, &m, excerpt)
		result.Data.Entries = append(result.Data.Entries, entry)
		texts = append(texts, caption(entry)+s.render(tx, &m, 0, excerpt, ""))
	}
	result.Text = strings.Join(texts, "\n\n")
	return result, err
}

func caption(e frame.Entry) string {
	parts := []string{e.TS, "to " + e.To, string(e.Delivery)}
	if e.At != "" {
		parts = append(parts, e.At.Phrase())
	}
	if e.Kind == frame.Task && e.Outcome != "" {
		parts = append(parts, "ended as "+string(e.Outcome))
	}
	if e.Image != "" {
		parts = append(parts, "with an image")
	}
	return "(" + strings.Join(parts, ", ") + ")\n"
}

func (s *Store) readOne(tx *ledger.Tx, role string, args frame.ReadArgs, by core.ClientID) (result Answer[frame.Page], err error) {
	args.ID, err = s.wholeID(tx, args.ID)
	if err != nil {
		return result, err
	}
	seq := s.seqOf(tx, args.ID)
	t := s.task(tx, args.ID)
	if t != nil {
		seq = t.envelope
	}
	m, found := header(tx, seq)
	if !found || role != "" && role != m.from && role != m.to {
		return result, noSuchTask(args.ID)
	}
	if s.keptFrom(tx, role, &m) {
		return result, frame.Errorf(frame.Forbidden, "message %s was not handed over to you; its sender is told why", args.ID).WithFix("go on without it")
	}
	if args.Offset < 0 || args.Offset > m.size {
		return result, frame.Invalidf("offset", "the text has %d bytes", m.size).WithFix("give an offset from 0 to that")
	}
	m = withText(tx, m, args.Offset+toolText)
	offset := len(safetext.Cut(m.text, args.Offset))
	entry := s.entry(tx, &m, 0)
	entry.Text = safetext.Cut(m.text[offset:], toolText)
	text, attachments := s.asText(tx, &m, offset, toolText)
	result.Text, result.Data.Entries, result.Attachments = caption(entry)+text, []frame.Entry{entry}, attachments
	b := s.box(m.to)
	l := b.pendingAt(seq)
	if role == m.to && l != nil && b.available(l) {
		b.handOut(l, by)
		s.touch(b)
		l.fetched, result.Receipts = true, []string{entry.ID}
	}
	return result, nil
}
