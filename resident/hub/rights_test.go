package hub_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

func TestWhatAMemberCanReach(t *testing.T) {
	t.Parallel()
	h := rig.NewHub(t, "box")
	ctx := h.Context()
	ann, bob, eve := enrol(h, t, "ann"), enrol(h, t, "bob"), enrol(h, t, "eve")
	eve.open()
	bob.open() // it makes the consumer, and leaves the next packet in the mailbox
	bob.Close()
	rig.Must(t, ann.Publish(ctx, "bob", []byte("first")))
	bobs := hubwire.Stream("bob")

	// It may use only its own subjects.
	for _, subject := range []string{
		hubwire.MailSubject("bob", "ann"), hubwire.LiveSubject("bob", "ann"), hubwire.AskSubject(hubwire.OpLeave, "ann"), hubwire.News,
		hubwire.Inbox("bob") + ".twin", hubwire.PullSubject("bob"), "$JS.ACK." + bobs + ".machine.1.1.1.1.0", "$JS.ACK._.hash." + bobs + ".machine.1.1.1.1.0",
		"$JS.API.STREAM.DELETE." + bobs, "$JS.API.STREAM.PURGE." + bobs, "$JS.API.STREAM.MSG.GET." + bobs, "$JS.API.DIRECT.GET." + bobs,
		"$JS.API.CONSUMER.CREATE." + bobs, "$JS.API.STREAM.UPDATE." + hubwire.Stream("eve"), "$JS.API.STREAM.NAMES", "$SYS.REQ.SERVER.PING",
	} {
		rig.Must(t, eve.NATS.PublishRequest(subject, eve.NATS.NewInbox(), nil))
		eve.denied("publishing to " + subject)
	}
	for _, subject := range []string{
		">", "bedsit.>", hubwire.MailSubject("bob", "*"), hubwire.LiveSubject("bob", "*"), hubwire.LiveSubject("*", "eve"),
		hubwire.Inbox("bob") + ".>", hubwire.AskSubject("*", "*"), "_INBOX.>", "$JS.>", "$SYS.>",
	} {
		_, err := eve.NATS.SubscribeSync(subject)
		rig.Must(t, err)
		eve.denied("subscribing to " + subject)
	}

	// The hub takes a request only under a signature with the right to it.
	for op, args := range map[hubwire.Op]any{
		hubwire.OpInvite: hubwire.Invite{Key: hubwire.NewSecret().Signer().Key, Name: "ann", Lifetime: rig.Patience}, hubwire.OpRemove: hubwire.Remove{Name: "ann"},
	} {
		if err := eve.Ask(ctx, op, args, nil); frame.CodeOf(err) != frame.Forbidden {
			t.Errorf("a member's %s: %v", op, err)
		}
	}
	err := eve.Ask(ctx, hubwire.OpJoin, hubwire.Member{Key: hubwire.NewSecret().Signer().Key, Box: make([]byte, 32)}, nil)
	if frame.CodeOf(err) != frame.InviteInvalid {
		t.Errorf("a member's key served as a token: %v", err)
	}
	unsigned := &nats.Msg{Subject: hubwire.AskSubject(hubwire.OpLeave, "eve"), Header: nats.Header{hubwire.HeaderKey: {ann.signer.Key}}}
	reply, err := eve.NATS.RequestMsgWithContext(ctx, unsigned)
	rig.Must(t, err)
	contains(t, string(reply.Data), string(frame.Unauthorized))

	guest := parse(t, h.Invite("guest"))
	conn, err := hubwire.Dial(ctx, guest.Hub, "", guest.Secret.Signer())
	rig.Must(t, err)
	if err := conn.Ask(ctx, hubwire.OpRoster, hubwire.RosterQuery{}, nil); frame.CodeOf(err) != frame.Unauthorized {
		t.Errorf("a token read the roster: %v", err)
	}

	// A reply subject is not checked against a member's rights, and the server writes to it with its own.
	eve.Close()
	for _, target := range []string{
		"$JS.API.STREAM.DELETE." + bobs, "$JS.API.STREAM.PURGE." + bobs, "$JS.API.CONSUMER.DELETE." + bobs + ".machine",
		hubwire.AskSubject(hubwire.OpLeave, "ann"), hubwire.AskSubject(hubwire.OpRemove, eve.hub.Key),
	} {
		eve.dial()
		eve.open()
		own := hubwire.MailSubject("eve", "eve")
		// An acknowledgement of a publish, a delivery with a body of the member's choice, a trace, and the hub's own reply.
		_ = errors.Join(
			eve.NATS.PublishRequest(own, target, nil),
			eve.NATS.PublishRequest(hubwire.PullSubject("eve"), target, []byte("1")),
			eve.NATS.PublishMsg(&nats.Msg{Subject: own, Data: []byte(`{"name":"ann"}`), Header: nats.Header{"Nats-Trace-Dest": {target}}}),
			eve.NATS.PublishMsg(eve.signer.Sign(&nats.Msg{Subject: hubwire.AskSubject(hubwire.OpRoster, "eve"), Reply: target, Data: []byte("{}")})),
			eve.Publish(ctx, "eve", nil),
		) // the server may refuse any of them
		eve.Close()
	}
	eve.dial()
	rig.Must(t, eve.NATS.PublishMsg(eve.signer.Sign(&nats.Msg{
		Subject: hubwire.AskSubject(hubwire.OpRoster, "eve"), Reply: hubwire.MailSubject("bob", "ann"), Data: []byte("{}"),
	})))
	rig.Must(t, eve.Ask(ctx, hubwire.OpRoster, hubwire.RosterQuery{}, nil))

	// After all that, ann is a member, and bob's mailbox holds what it should and nothing else.
	rig.Must(t, ann.Ask(ctx, hubwire.OpRoster, hubwire.RosterQuery{}, nil))
	rig.Must(t, ann.Publish(ctx, "bob", []byte("second")))
	bob.dial()
	bob.open()
	got := texts(bob.take(2))
	if got != "ann:first ann:second" {
		t.Errorf("bob's mailbox holds %s", got)
	}

	// A packet in another's name is not received.
	// The acknowledgement of the first is stored in box's mailbox under ann's subject, and the next claims ann's key.
	rig.Must(t, eve.NATS.PublishRequest(hubwire.MailSubject("eve", "eve"), hubwire.MailSubject("box", "ann"), nil))
	rig.Must(t, eve.NATS.PublishMsg(&nats.Msg{Subject: hubwire.MailSubject("box", "eve"), Header: nats.Header{hubwire.HeaderKey: {ann.signer.Key}}, Data: []byte("x")}))
	rig.Must(t, eve.Publish(ctx, "box", []byte("unsealed")))
	h.Join("laptop").OK("send", "operator@box", "genuine")
	awaitNote(h.Rig, "genuine")
	entries := decode[[]frame.Entry](t, h.OK("log", "--json"))
	if len(entries) != 1 {
		t.Errorf("box has received %+v", entries)
	}

	// A removed machine is cut off.
	h.OK("machines", "rm", "eve")
	// The command has returned, so nothing that is sent from here on may be stored.
	if err := eve.Publish(ctx, "bob", []byte("late")); !errors.Is(err, hubwire.ErrLost) {
		t.Errorf("a publish after the removal: %v", err)
	}
	if _, err := hubwire.Dial(ctx, eve.hub, "eve", eve.signer); frame.CodeOf(err) != frame.Unauthorized {
		t.Errorf("a dial after the removal: %v", err)
	}
	if err := ann.Publish(ctx, "eve", nil); !errors.Is(err, hubwire.ErrNoMailbox) {
		t.Errorf("a publish to the removed machine: %v", err)
	}

	// A hub with no members admits nobody.
	for _, name := range []string{"ann", "bob", "laptop", "guest"} {
		h.OK("machines", "rm", name)
	}
	h.OK("leave")
	h.StopHub(syscall.SIGTERM)
	h.StartHub()
	secure := []nats.Option{nats.Secure(&tls.Config{InsecureSkipVerify: true}), nats.TLSHandshakeFirst(), nats.Timeout(rig.Patience)}
	impostor := hubwire.Signer{Key: ann.hub.Key, Private: ann.signer.Private}
	for name, login := range map[string]nats.Option{
		"no login": nats.Name("anybody"), "an old member's key": ann.signer.Login(), "a password": nats.UserInfo(ann.hub.Key, ""), "the hub's public key": impostor.Login(),
	} {
		if _, err := nats.Connect(h.Address, append(secure, login)...); !errors.Is(err, nats.ErrAuthorization) {
			t.Errorf("with %s: %v", name, err)
		}
	}
}

func TestAMailboxKeepsItsOrderAndRefusesWhenFull(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	writeSettings(t, r, "[hub]\nmax_bytes = 1048576\n")
	h := r.ServeHub("box", "--listen", "127.0.0.1:0")
	ctx := h.Context()
	ann, bob := enrol(h, t, "ann"), enrol(h, t, "bob")

	stored := 0
	var err error
	for ; err == nil && stored < 20; stored++ {
		err = ann.Publish(ctx, "bob", fmt.Appendf(nil, "%d%s", stored, strings.Repeat(" ", 200<<10)))
	}
	stored--
	if err == nil || stored != 5 {
		t.Fatalf("%d packets were stored: %v", stored, err)
	}
	contains(t, err.Error(), "mailbox on the hub is full", "max_bytes")
	rig.Must(t, bob.Publish(ctx, "ann", []byte("others are not held up")))

	// Packets that were delivered and not acknowledged come again first, even after the hub was killed.
	bob.open()
	rig.Must(t, bob.mailbox.Ack(bob.take(stored)[:2]))
	h.Eventually("the acknowledgements have made room", func() bool { return ann.Publish(ctx, "bob", append([]byte("5"), make([]byte, 400<<10)...)) == nil })
	store := bob.mailbox.Store
	h.StopHub(syscall.SIGKILL)
	h.StartHub()
	bob.dial()
	bob.open()
	order := ""
	for _, p := range bob.take(4) {
		order += string(p.Data[:1])
	}
	if order != "2345" || bob.mailbox.Store != store {
		t.Errorf("the packets came as %s from the store %s, want 2345 from %s", order, bob.mailbox.Store, store)
	}

	// A sidecar keeps what does not fit, and says why.
	bob.Close()
	h.OK("send", "operator@bob", strings.Repeat("long ", 20_000))
	h.Eventually("the full mailbox is reported", func() bool { return strings.Contains(h.Machine("bob").Problem, "is full") })
	contains(t, h.OK("machines"), "1 for", "bob: its mailbox on the hub is full")
	contains(t, refused(t, h.Rig, frame.CodeMachineUnreachable, "leave", "--timeout", "10ms"), "has not left", "is full")
	contains(t, h.OK("leave", "--timeout", "10ms", "--force"), "box has left", "never sent (1 in all)")
}
