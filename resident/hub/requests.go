package hub

import (
	"bytes"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// request is one whose signature is good.
type request struct {
	op   hubwire.Op
	key  string
	args []byte
}

// answerRequests serves until stop is called.
func (h *hub) answerRequests(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var answering errgroup.Group
	answering.SetLimit(16)
	subscription, err := h.carrier.conn().Subscribe(hubwire.AskSubject("*", "*"), func(m *nats.Msg) {
		answering.Go(func() error { h.answer(ctx, m); return nil })
	})
	if err == nil {
		err = h.carrier.conn().Flush()
	}
	return func() { _ = subscription.Unsubscribe(); cancel() }, err
}

func (h *hub) answer(ctx context.Context, m *nats.Msg) {
	// The hub may publish anywhere, so it replies only into the asker's own inbox.
	parts := strings.Split(m.Subject, ".")
	if len(parts) != 4 || !strings.HasPrefix(m.Reply, hubwire.Inbox(parts[3])+".") {
		return
	}
	r := request{op: hubwire.Op(parts[2]), key: hubwire.SignedBy(m), args: m.Data}
	ctx, cancel := context.WithTimeout(ctx, 15*time.Second)
	defer cancel()
	data, err := h.dispatch(ctx, r)
	var reply hubwire.Reply
	if err == nil {
		reply.Data, err = encode(data)
	}
	if err != nil {
		reply.Error = frame.AsError(err)
	}
	encoded, _ := encode(reply)                                                                // its data has just been encoded
	_ = h.carrier.conn().PublishMsg(h.signer.Sign(&nats.Msg{Subject: m.Reply, Data: encoded})) // the asker tries again
	if r.op == hubwire.OpLeave && err == nil {
		_ = h.carrier.conn().Flush()
		h.carrier.disconnect(r.key)
	}
}

// encode leaves <, > and & as they are, so that a page of cards is no larger than its cards.
func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// with decodes a request's arguments for its handler.
func with[Args any](r request, handle func(Args) (any, error)) (any, error) {
	var args Args
	if err := json.Unmarshal(r.args, &args); err != nil {
		return nil, frame.Invalidf("args", "the hub cannot read this request")
	}
	return handle(args)
}

func (h *hub) dispatch(ctx context.Context, r request) (any, error) {
	switch r.op {
	case hubwire.OpInvite, hubwire.OpRemove, hubwire.OpJoin, hubwire.OpLeave:
		h.changing.Lock()
		defer h.changing.Unlock()
	case hubwire.OpOpen:
		h.changing.RLock()
		defer h.changing.RUnlock()
	}
	member, isMember := h.members.withKey(r.key)
	switch {
	case r.op == hubwire.OpJoin:
		return with(r, func(newcomer hubwire.Member) (any, error) { return h.join(ctx, r.key, newcomer) })
	case r.key == h.signer.Key && r.op == hubwire.OpInvite:
		return with(r, h.invite)
	case r.key == h.signer.Key && r.op == hubwire.OpRemove:
		return with(r, func(named hubwire.Remove) (any, error) { return nil, h.remove(ctx, named) })
	case r.key == h.signer.Key && r.op == hubwire.OpPing:
		return nil, nil
	case !isMember:
		return nil, frame.Errorf(frame.Unauthorized, "the hub does not admit this key")
	}
	switch r.op {
	case hubwire.OpOpen:
		return h.open(ctx, member.Name)
	case hubwire.OpRoster:
		return with(r, func(query hubwire.RosterQuery) (any, error) { return h.members.roster(member, query), nil })
	case hubwire.OpCards:
		return with(r, func(query hubwire.CardsQuery) (any, error) { return h.sightings(query), nil })
	case hubwire.OpCard:
		if len(r.args) > hubwire.MaxCard || !json.Valid(r.args) {
			return nil, frame.Invalidf("card", "a card is JSON of at most %d bytes", hubwire.MaxCard)
		}
		h.cards.put(member.Key, r.args)
		return nil, nil
	case hubwire.OpLeave:
		return nil, h.leave(ctx, member)
	case hubwire.OpInvite, hubwire.OpRemove:
		return nil, frame.Errorf(frame.Forbidden, "only the hub's own machine may do this")
	}
	return nil, frame.Errorf(frame.UnknownOp, "this hub (version %s) has no such request", frame.Version)
}

func (h *hub) invite(i hubwire.Invite) (any, error) {
	err := h.members.change(func(l *list) error {
		_, repeated := l.Invites[i.Key]
		if !repeated {
			l.Invites[i.Key] = invite{Name: i.Name, Uses: i.Uses, Expires: time.Now().Add(i.Lifetime)}
		}
		return frame.CheckMachineName(i.Name)
	})
	return hubwire.Invited{Replaces: i.Uses == 0 && h.members.named(i.Name)}, err
}

func (h *hub) join(ctx context.Context, token string, newcomer hubwire.Member) (member hubwire.Member, err error) {
	if !hubwire.IsKey(newcomer.Key) || len(newcomer.Box) != 32 || newcomer.Key == h.signer.Key || h.members.invited(newcomer.Key) {
		return member, frame.Invalidf("key", "these are not a machine's keys")
	}
	var replaced hubwire.Member
	err = h.members.change(func(l *list) (err error) {
		member, replaced, err = l.enrol(token, newcomer)
		return err
	})
	if err != nil {
		return member, err
	}
	h.log.Info().Str("machine", member.Name).Msg("joined")
	if replaced.Key != "" {
		h.forget(ctx, replaced)
	}
	_, err = h.mailbox(ctx, member.Name)
	return member, err
}

func (h *hub) leave(ctx context.Context, member hubwire.Member) error {
	err := h.members.change(func(l *list) error {
		member, _ = l.end(member.Name, frame.MachineLeft)
		return nil
	})
	if err == nil {
		h.forget(ctx, member)
	}
	return err
}

func (h *hub) remove(ctx context.Context, named hubwire.Remove) error {
	var member hubwire.Member
	err := h.members.change(func(l *list) (err error) {
		member, err = l.remove(named)
		return err
	})
	if err == nil && member.Name != "" {
		h.forget(ctx, member)
	}
	return err
}

// forget drops all that the hub holds for a key that is off the roster.
func (h *hub) forget(ctx context.Context, member hubwire.Member) {
	h.log.Info().Str("machine", member.Name).Msg(string(member.Gone))
	if member.Gone == frame.MachineRemoved && member.Key != "" { // one that leaves gets its answer first
		h.carrier.disconnect(member.Key)
	}
	h.announce()
	h.cards.drop(member.Key)
	if err := h.deleteMailbox(ctx, member.Name); err != nil {
		h.log.Error().Err(err).Str("machine", member.Name).Msg("a mailbox could not be deleted")
	}
}
