package machines

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// cardSender sends this machine's card during one session.
type cardSender struct {
	*session
	hosts []string
	// sent is the last card, and offer is that card without its roles' states.
	sent, offer []byte
	sentAt      time.Time
}

func (f *Feature) describe(tx *ledger.Tx, hosts []string) frame.Card {
	card := frame.Card{Version: frame.Version, Hosts: hosts}
	f.Describing.Emit(tx, &card)
	return card
}

// offerOf encodes what other machines check a send against, which is all of a card but its roles' states.
func offerOf(card frame.Card) []byte {
	card.Roles = slices.Clone(card.Roles)
	for i := range card.Roles {
		card.Roles[i].State = ""
	}
	encoded, _ := json.Marshal(card) // it has been encoded before
	return encoded
}

// send sends the card if it has changed, or always. If only states have changed, it does so at most once a second.
func (c *cardSender) send(ctx context.Context, always bool) error {
	if always && c.FindHosts != nil {
		c.hosts = c.FindHosts()
	}
	var card frame.Card
	if err := c.Ledger.Do(func(tx *ledger.Tx) error { card = c.describe(tx, c.hosts); return nil }); err != nil {
		return err
	}
	encoded, err := json.Marshal(card)
	for len(encoded) > hubwire.MaxCard && len(card.Roles)+len(card.Projects) > 0 {
		card.Roles, card.Projects = card.Roles[:len(card.Roles)*3/4], card.Projects[:len(card.Projects)*3/4]
		encoded, err = json.Marshal(card)
	}
	if err != nil || !always && bytes.Equal(encoded, c.sent) {
		return err
	}
	offer := offerOf(card)
	if !always && bytes.Equal(offer, c.offer) && time.Since(c.sentAt) < time.Second {
		signal(c.cardDue)
		return nil
	}
	if err := c.conn.Ask(ctx, hubwire.OpCard, json.RawMessage(encoded), nil); err != nil {
		return err
	}
	c.sent, c.offer, c.sentAt = encoded, offer, time.Now()
	return nil
}

// sighting is what the hub last said of a member.
type sighting struct {
	online      bool
	lastContact time.Time
	card        *frame.Card
	encoded     []byte
	asOf        time.Time
	// wanted is when another feature last asked about the member.
	wanted time.Time
}

// wantedFor is how long after such a question the member's card is still fetched each minute.
const wantedFor = 10 * time.Minute

// refreshTime bounds what a caller waits for the hub.
const refreshTime = time.Second

// sightingOf is called with mu held.
func (f *Feature) sightingOf(name string) *sighting {
	if f.sightings[name] == nil {
		f.sightings[name] = &sighting{}
	}
	return f.sightings[name]
}

// forgetWhoIsOnline keeps the cards. The next connection may be to a new hub, which says nothing of those that have not joined it.
func (f *Feature) forgetWhoIsOnline() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, seen := range f.sightings {
		seen.online = false
	}
}

// peerOf returns what is known of a member, present or gone.
func (f *Feature) peerOf(member Member) Peer {
	if member.Gone != "" {
		return Peer{Member: member, State: member.Gone}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := f.sightingOf(member.Name)
	peer := Peer{Member: member, State: frame.MachineUnreachable, Card: seen.card, LastContact: seen.lastContact, AsOf: seen.asOf}
	if seen.online && f.session != nil {
		peer.State = frame.MachineOnline
	}
	return peer
}

// Peers returns what is known of every present member, by name, without asking the hub.
func (f *Feature) Peers() (peers []Peer) {
	for _, member := range f.Members() {
		peers = append(peers, f.peerOf(member))
	}
	return peers
}

// Peer returns what is known of a present member, without asking the hub. It refuses
// with [frame.NotJoined], [frame.MachineForked], or [frame.UnknownMachine] and the nearest names.
func (f *Feature) Peer(name string) (Peer, error) {
	member, err := f.want(name)
	if err != nil {
		return Peer{}, err
	}
	if member.Key == "" || member.Gone != "" {
		return Peer{}, f.unknownMachine(name)
	}
	return f.peerOf(member), nil
}

// want returns the member of that name or a zero one, and keeps its card fresh for a while.
func (f *Feature) want(name string) (Member, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.self.Key == "" || f.forked != "" {
		return Member{}, f.whyOffline()
	}
	if f.problem != nil && f.problem.Code == frame.Unauthorized { // only new keys mend that, and they end every link
		refusal := *f.problem
		refusal.Code = frame.NotJoined
		return Member{}, &refusal
	}
	member, known := f.byName[name]
	if known {
		f.sightingOf(name).wanted = time.Now()
	}
	return member, nil
}

// Refresh is [Feature.Peer] after asking the hub for changes in membership and for
// the machine's card. It waits at most a second, and then makes do with what is known.
func (f *Feature) Refresh(ctx context.Context, name string) (Peer, error) {
	ctx, cancel := context.WithTimeout(ctx, refreshTime)
	defer cancel()
	f.awaitFirstDial(ctx)
	s, err := f.connection()
	if err == nil && frame.CheckMachineName(name) == nil && s.syncRoster(ctx) == nil {
		_, _ = s.fetchCards(ctx, hubwire.CardsQuery{Names: []string{name}}) // the last card will do
	}
	return f.Peer(name)
}

// Survey asks the hub about every member, for a listing. It waits less than a second, and does nothing on a machine that has not joined.
func (f *Feature) Survey(ctx context.Context) {
	_, joined := f.Self()
	if joined {
		f.survey(ctx, refreshTime*3/4)
	}
}

func (f *Feature) survey(ctx context.Context, limit time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	f.awaitFirstDial(ctx)
	s, err := f.connection()
	if err != nil || s.surveyLock.Acquire(ctx, 1) != nil {
		return
	}
	defer s.surveyLock.Release(1)
	if limit < refreshTime && time.Now().Before(s.nextSurvey) {
		return
	}
	began := time.Now()
	s.stale.Store(s.fetchAll(ctx) != nil)
	// A listing that redraws at every change must not spend its time on a slow hub.
	s.nextSurvey = time.Now().Add(min(4*max(time.Since(began)-slowSurvey, 0), 3*time.Second))
}

func (s *session) fetchAll(ctx context.Context) error {
	if err := s.syncRoster(ctx); err != nil {
		return err
	}
	revision, err := s.fetchCards(ctx, hubwire.CardsQuery{Known: s.surveyed})
	if err == nil {
		s.surveyed = revision
	}
	return err
}

// slowSurvey is how long a survey may take before the next one is put off.
const slowSurvey = 50 * time.Millisecond

func (s *session) fetchWanted(ctx context.Context) error {
	var names []string
	s.mu.Lock()
	for name, seen := range s.sightings {
		if time.Since(seen.wanted) < wantedFor {
			names = append(names, name)
		}
	}
	s.mu.Unlock()
	if len(names) == 0 {
		return nil
	}
	_, err := s.fetchCards(ctx, hubwire.CardsQuery{Names: names})
	return err
}

// fetchCards returns the revision up to which this machine now has all that the query selects.
func (s *session) fetchCards(ctx context.Context, query hubwire.CardsQuery) (revision int64, err error) {
	changed, complete := false, true
	for page := (hubwire.Cards{More: true}); page.More; {
		page = hubwire.Cards{}
		if err := s.conn.Ask(ctx, hubwire.OpCards, query, &page); err != nil {
			return 0, err
		}
		if query.After == "" {
			revision = page.Revision
		}
		for _, said := range page.Sightings {
			member, known := s.memberWithKey(said.Key)
			if known && member.Gone == "" {
				changed = s.note(member, said) || changed
			} else if said.Key != s.self.Key { // it joined just now, so its card must be asked for again
				complete = false
			}
			query.After = said.Name
		}
	}
	if !complete {
		revision = query.Known
	}
	if changed {
		err = s.Ledger.Do(func(*ledger.Tx) error { s.MarkChanged(); return nil })
	}
	return revision, err
}

// note keeps a sighting, and reports whether the member's state or card has changed.
func (f *Feature) note(member Member, said hubwire.Sighting) (changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := f.sightingOf(member.Name)
	changed, seen.online, seen.asOf = seen.online != said.Online, said.Online, time.Now()
	if said.Age > 0 {
		seen.lastContact = time.Now().Add(-said.Age)
	}
	var card frame.Card
	if !bytes.Equal(said.Card, seen.encoded) && json.Unmarshal(said.Card, &card) == nil {
		changed, seen.card, seen.encoded = true, &card, said.Card
	}
	return changed
}
