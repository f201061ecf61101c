package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// firstDialTime is how long a join waits to see its connection made.
const firstDialTime = 15 * time.Second

func (f *Feature) join(ctx context.Context, _ *core.Call, args frame.Join) (joined frame.Joined, err error) {
	for _, pattern := range args.Allow {
		if err := frame.CheckMachinePattern(pattern); err != nil {
			return joined, err
		}
	}
	if err := f.changing.Acquire(ctx, 1); err != nil {
		return joined, err
	}
	defer f.changing.Release(1)
	id, err := f.identityFor(ctx, args)
	if err != nil {
		return joined, err
	}
	return f.become(ctx, id, args.Allow)
}

// identityFor returns what a join makes of this machine. With no token, that is the same machine with another way to its hub.
func (f *Feature) identityFor(ctx context.Context, args frame.Join) (id *identity, err error) {
	present := f.currentKeys().Joined
	if args.Token == "" && args.Hub+args.Creds != "" {
		if present == nil {
			_, err := f.connection()
			return nil, err
		}
		id = new(*present)
		id.Hub, err = addressFor(present.Hub, args)
		return id, err
	}
	token, err := hubwire.ParseToken(args.Token)
	if err == nil {
		token.Hub, err = addressFor(token.Hub, args)
	}
	if err != nil {
		return nil, err
	}
	return f.enrol(ctx, token)
}

// addressFor applies a join's --hub and --creds to an address.
func addressFor(hub hubwire.Address, args frame.Join) (hubwire.Address, error) {
	if args.Creds != "" && !hub.Cluster {
		return hub, frame.Invalidf("creds", "this hub has a server of its own, and needs no credentials")
	}
	if args.Hub != "" {
		check := hubwire.CheckDialable(args.Hub)
		if hub.Cluster {
			check = hubwire.Options{NATS: args.Hub}.Check()
		}
		if check != nil {
			return hub, frame.Invalidf("hub", "%v", check)
		}
	}
	hub.URL, hub.Creds = cmp.Or(args.Hub, hub.URL), cmp.Or(args.Creds, hub.Creds)
	return hub, nil
}

// standing returns this machine's identity if it has one, whether it is connected, and whether its keys are still its own to use.
func (f *Feature) standing(ctx context.Context) (id *identity, connected, usable bool) {
	f.awaitFirstDial(ctx)
	_, err := f.connection()
	spoiled := []frame.Code{frame.NotJoined, frame.MachineForked, frame.MachineInUse, frame.Unauthorized}
	return f.currentKeys().Joined, err == nil, !slices.Contains(spoiled, frame.CodeOf(err))
}

// enrol has the hub accept this machine, and returns what the machine is to become.
func (f *Feature) enrol(ctx context.Context, token hubwire.Token) (*identity, error) {
	invited := token.Secret.Signer()
	present, connected, usable := f.standing(ctx)
	next := identity{Secret: hubwire.NewSecret(), BoxSecret: hubwire.NewSecret()}
	keys := f.currentKeys()
	switch {
	case usable && present.Token == invited.Key: // the same command again, perhaps with another address
		next = *present
		next.Hub = token.Hub
		return &next, nil
	case connected && (present.Hub.Key != token.Hub.Key || present.Name != token.Name):
		return nil, frame.Errorf(frame.Conflict, "this machine has joined the hub at %s as %s", present.Hub.URL, present.Name).WithFix("run `bedsit leave` first")
	case keys.Joining != nil && keys.Joining.Token == invited.Key:
		next = *keys.Joining
	case usable && present.Hub.Key != token.Hub.Key && present.Name == token.Name: // a hub made anew, under which the links resume
		next = *present
	}
	next.Hub, next.Token = token.Hub, invited.Key
	conn, err := hubwire.Dial(ctx, token.Hub, "", invited)
	switch {
	case frame.CodeOf(err) == frame.Unauthorized:
		return nil, frame.Errorf(frame.InviteInvalid, "this token has expired, or was withdrawn").WithFix("get another from `bedsit invite` on the hub's machine")
	case err != nil && frame.CodeOf(err) == "" && !token.Hub.Cluster:
		return nil, frame.Errorf(frame.CodeMachineUnreachable, "%v", err).
			WithFix("check that the hub is up and its port is open, or give another address for it with --hub")
	case err != nil:
		return nil, err
	}
	defer conn.Close()
	keys.Joining = new(next)
	if err := f.storeKeys(keys); err != nil {
		return nil, err
	}
	self := next.self()
	var member hubwire.Member
	err = conn.Ask(ctx, hubwire.OpJoin, hubwire.Member{Key: self.Key, Box: self.Box[:]}, &member)
	if frame.CodeOf(err) == frame.InviteInvalid {
		return nil, cmp.Or(f.storeKeys(keyFile{Joined: keys.Joined}), err)
	} else if err != nil {
		return nil, err
	}
	next.Name = member.Name
	return &next, frame.CheckMachineName(member.Name)
}

// become makes id this machine's, or with nil makes it a machine that has not joined.
func (f *Feature) become(ctx context.Context, id *identity, allow []string) (frame.Joined, error) {
	f.stopDialer()
	fileErr := f.storeKeys(keyFile{Joined: id})
	// Until the ledger has followed the file, the machine is neither the old one nor the new.
	f.RetryUntilStored(f.Ctx, func(tx *ledger.Tx) {
		f.adoptKeys(tx)
		if fileErr == nil {
			f.allow(tx, allow...)
		}
	})
	f.Ledger.Always(f.startDialer)
	if fileErr != nil || id == nil {
		return frame.Joined{}, fileErr
	}
	ctx, cancel := context.WithTimeout(ctx, firstDialTime)
	defer cancel()
	f.awaitFirstDial(ctx)
	joined := frame.Joined{Name: id.Name, Hub: id.Hub.URL}
	if _, err := f.connection(); err != nil {
		joined.Problem = frame.AsError(err)
	}
	return joined, nil
}

func (f *Feature) allow(tx *ledger.Tx, patterns ...string) {
	for _, pattern := range patterns {
		f.Allowed.Emit(tx, frame.MachineAllowance{Machine: pattern, Launch: true})
	}
}

func (f *Feature) leave(ctx context.Context, c *core.Call, args frame.Leave) (left frame.Left, err error) {
	if args.Seconds < 0 {
		return left, frame.Invalidf("seconds", "the time to wait cannot be negative")
	}
	if err := f.changing.Acquire(ctx, 1); err != nil {
		return left, err
	}
	defer f.changing.Release(1)
	id := f.currentKeys().Joined
	if id == nil {
		_, err := f.connection()
		return left, err
	}
	left.Name = id.Name
	waiting, cancel := context.WithTimeout(ctx, seconds(cmp.Or(args.Seconds, 30)))
	defer cancel()
	_, _, usable := f.standing(waiting)
	if usable {
		_ = f.Drain(waiting) // what is left is counted next
	}
	why := ""
	err = c.Do(func(tx *ledger.Tx, _ core.Caller) error {
		for _, member := range f.Members() {
			backlog := f.Backlog(tx, member.Name)
			left.Unsent, left.AtHub, why = left.Unsent+backlog.Here, left.AtHub+backlog.Count-backlog.Here, cmp.Or(why, backlog.Why)
		}
		return ctx.Err()
	})
	if err != nil {
		return left, err
	}
	_, offline := f.connection()
	if offline != nil {
		why = frame.AsError(offline).Cause()
	}
	if left.Unsent > 0 && !args.Force {
		return left, frame.Errorf(frame.CodeMachineUnreachable, "this machine has not left, since it has the only copy of some mail (%d in all): %s", left.Unsent, cmp.Or(why, "the hub has not taken it yet")).
			WithFix("try again, or give that mail up with `bedsit leave --force`")
	}
	// A copy of a machine only forgets its keys, since the other copy may be using them.
	if usable || frame.CodeOf(offline) == frame.Unauthorized {
		err = tellLeaving(ctx, id)
		left.HubTold = err == nil
	}
	if err != nil && !args.Force {
		return left, frame.Errorf(frame.CodeMachineUnreachable, "this machine has not left: %s", frame.AsError(err).Cause()).
			WithFix("try again, or run `bedsit leave --force` here and `bedsit machines rm %s` on the hub's machine", id.Name)
	}
	_, err = f.become(ctx, nil, nil)
	return left, err
}

// tellLeaving has a connection of its own, since the session's ends as soon as the mailbox is deleted.
func tellLeaving(ctx context.Context, id *identity) error {
	conn, err := hubwire.Dial(ctx, id.Hub, id.Name, id.Secret.Signer())
	if err == nil {
		defer conn.Close()
		err = conn.Ask(ctx, hubwire.OpLeave, nil, nil)
	}
	if errors.Is(err, hubwire.ErrLost) { // perhaps because it has left, which the next dial shows
		conn, err = hubwire.Dial(ctx, id.Hub, id.Name, id.Secret.Signer())
		if err == nil {
			conn.Close()
			return fmt.Errorf("%w before it had answered", hubwire.ErrLost)
		}
	}
	if frame.CodeOf(err) == frame.Unauthorized {
		return nil
	}
	return err
}

// longestWait keeps a number of seconds within what a duration can hold.
const longestWait = 10 * 365 * 24 * time.Hour

func seconds(count float64) time.Duration {
	return time.Duration(min(count, longestWait.Seconds()) * float64(time.Second))
}
