package hub

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// electionTime is how long a cluster may take to replace a server that has failed.
const electionTime = 30 * time.Second

// noLeader is JetStream's code for a cluster that is "temporarily unavailable".
const noLeader jetstream.ErrorCode = 10008

// untilAnswered repeats a request to JetStream, which drops or refuses requests while its cluster elects a leader.
func untilAnswered(ctx context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, electionTime)
	defer cancel()
	for {
		attempt, end := context.WithTimeout(ctx, 3*time.Second)
		err := request(attempt)
		end()
		unanswered := errors.Is(err, context.DeadlineExceeded) || errors.Is(err, &jetstream.APIError{ErrorCode: noLeader})
		if !unanswered || !pause.For(ctx, 250*time.Millisecond) {
			return err
		}
	}
}

func (h *hub) mailboxConfig(machine string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: hubwire.Stream(machine), Subjects: []string{hubwire.MailSubject(machine, "*")},
		Retention: jetstream.WorkQueuePolicy, Storage: jetstream.FileStorage, Replicas: h.carrier.replicas(),
		MaxBytes: h.maxBytes, Discard: jetstream.DiscardNew, // by default a full stream drops its oldest packets
	}
}

// mailbox returns a machine's mailbox, and makes it if there is none.
func (h *hub) mailbox(ctx context.Context, machine string) (stream jetstream.Stream, err error) {
	err = untilAnswered(ctx, func(ctx context.Context) (err error) {
		stream, err = h.js.Stream(ctx, hubwire.Stream(machine))
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = h.js.CreateStream(ctx, h.mailboxConfig(machine))
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the hub cannot make the mailbox of %s: %w", machine, err)
	}
	return stream, nil
}

// checkMailboxes gives every member a mailbox of the right size, so that mail can wait for it even after the store was lost.
func (h *hub) checkMailboxes(ctx context.Context) error {
	err := untilAnswered(ctx, func(ctx context.Context) error {
		_, err := h.js.AccountInfo(ctx)
		return err
	})
	if err != nil {
		return fmt.Errorf("JetStream does not answer: %w", err)
	}
	for _, member := range h.members.present() {
		stream, err := h.mailbox(ctx, member.Name)
		if err == nil {
			err = h.resize(ctx, stream.CachedInfo())
		}
		if err != nil { // the other machines can do without this one's mailbox
			h.log.Error().Err(err).Str("machine", member.Name).Msg("a mailbox is not as it should be")
		}
	}
	return nil
}

// resize never goes below what a mailbox holds, since the server would drop packets to fit.
func (h *hub) resize(ctx context.Context, info *jetstream.StreamInfo) error {
	if info.Config.MaxBytes == h.maxBytes || info.State.Bytes > uint64(h.maxBytes) {
		return nil
	}
	info.Config.MaxBytes = h.maxBytes
	return untilAnswered(ctx, func(ctx context.Context) error {
		_, err := h.js.UpdateStream(ctx, info.Config)
		return err
	})
}

// open gives a mailbox a new consumer. The old one would deliver the packets
// that were not acknowledged after later ones, and may be ahead of a damaged store.
func (h *hub) open(ctx context.Context, machine string) (opened hubwire.Opened, err error) {
	stream, err := h.mailbox(ctx, machine)
	if err != nil {
		return opened, err
	}
	err = untilAnswered(ctx, func(ctx context.Context) error {
		if err := stream.DeleteConsumer(ctx, hubwire.Consumer); err != nil && !errors.Is(err, jetstream.ErrConsumerNotFound) {
			return err
		}
		_, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
			Durable: hubwire.Consumer, AckPolicy: jetstream.AckExplicitPolicy, AckWait: 24 * time.Hour, MaxAckPending: 2 * hubwire.Window,
		})
		return err
	})
	opened.Store = stream.CachedInfo().Created.UTC().Format(time.RFC3339Nano)
	if time.Since(h.failed) < time.Minute {
		opened.Trouble = errBroken.Error()
	}
	return opened, err
}

func (h *hub) deleteMailbox(ctx context.Context, machine string) error {
	err := untilAnswered(ctx, func(ctx context.Context) error { return h.js.DeleteStream(ctx, hubwire.Stream(machine)) })
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	return err
}
