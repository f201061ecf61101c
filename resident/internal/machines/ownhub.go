package machines

import (
	"cmp"
	"context"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// maxUses is how many machines one token can admit.
const maxUses = 100_000

// ownHub returns the setup of the hub that runs in this state folder. Its key is the right to invite and remove.
func (f *Feature) ownHub() (hubwire.Setup, error) {
	folder := hubwire.FolderIn(f.Place.Home)
	setup, found, err := folder.ReadSetup()
	if err != nil {
		return setup, err
	}
	running, err := folder.Running()
	_, joined := f.Self()
	switch {
	case err != nil:
		return setup, err
	case !found && joined:
		return setup, frame.Errorf(frame.Forbidden, "this is not the hub's machine").WithFix("run it there")
	case !found:
		return setup, frame.Errorf(frame.NotJoined, "no hub runs on this machine").WithFix("start one with `bedsit hub up --listen HOST:PORT`")
	case !running:
		return setup, frame.Errorf(frame.CodeMachineUnreachable, "the hub is not running").WithFix("run `bedsit hub up`")
	}
	return setup, nil
}

func (f *Feature) ownHubIsDown(id *identity) bool {
	setup, err := f.ownHub()
	return frame.CodeOf(err) == frame.CodeMachineUnreachable && setup.Local().Key == id.Hub.Key
}

func askOwnHub(ctx context.Context, setup hubwire.Setup, op hubwire.Op, args, answer any) error {
	conn, err := hubwire.Dial(ctx, setup.Local(), "", setup.Secret.Signer())
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Ask(ctx, op, args, answer)
}

// newToken tells the hub only the public half of the token's key.
func newToken(ctx context.Context, setup hubwire.Setup, invite hubwire.Invite) (token hubwire.Token, invited hubwire.Invited, err error) {
	token = hubwire.Token{Hub: setup.Public(), Secret: hubwire.NewSecret()}
	if invite.Uses == 0 {
		token.Name = invite.Name
	}
	invite.Key = token.Secret.Signer().Key
	err = askOwnHub(ctx, setup, hubwire.OpInvite, invite, &invited)
	return token, invited, err
}

func checkInvite(args frame.Invite) error {
	longest := args.Name + "-" + strconv.Itoa(args.Uses)
	switch {
	case args.Uses < 0 || args.Uses > maxUses:
		return frame.Invalidf("uses", "a token can have from 1 to %d uses", maxUses)
	case args.Seconds < 0:
		return frame.Invalidf("seconds", "a token's lifetime cannot be negative")
	case args.Uses > 0 && len(args.Name) <= frame.MaxMachineName && len(longest) > frame.MaxMachineName:
		return frame.Invalidf("name", "%s would be longer than the %d characters of a machine's name", longest, frame.MaxMachineName)
	}
	return frame.CheckMachineName(args.Name)
}

func (f *Feature) invite(ctx context.Context, c *core.Call, args frame.Invite) (invitation frame.Invitation, err error) {
	if err := checkInvite(args); err != nil {
		return invitation, err
	}
	setup, err := f.ownHub()
	if err != nil {
		return invitation, err
	}
	self, _ := f.Self()
	if args.Uses == 0 && args.Name == self.Name {
		return invitation, frame.Invalidf("name", "%s is this machine's own name", self.Name).
			WithFix("name the machine that is to join; `bedsit hub up` joins this one again if it needs to")
	}
	lifetime := cmp.Or(seconds(args.Seconds), time.Hour)
	token, invited, err := newToken(ctx, setup, hubwire.Invite{Name: args.Name, Uses: args.Uses, Lifetime: lifetime})
	if err != nil {
		return invitation, err
	}
	invitation = frame.Invitation{Token: token.Encode(), Expires: frame.Timestamp(time.Now().Add(lifetime)), Replaces: invited.Replaces}
	if token.Hub.Cluster {
		invitation.Permissions = permissionsFor(args, token.Secret.Signer().Key)
	}
	if !args.Allow {
		return invitation, nil
	}
	pattern := args.Name
	if args.Uses > 0 {
		pattern += "-*"
	}
	return invitation, c.Do(func(tx *ledger.Tx, _ core.Caller) error { f.allow(tx, pattern); return nil })
}

// permissionsFor returns all that the newcomer's user needs on an existing cluster: to join, and then as a member.
func permissionsFor(args frame.Invite, tokenKey string) *frame.SubjectRights {
	name := args.Name
	if args.Uses > 0 { // their names are not known yet, so they share one user
		name = "*"
	}
	member, joiner := hubwire.MemberRights(name), hubwire.AskerRights(tokenKey)
	return &frame.SubjectRights{Publish: append(member.Publish, joiner.Publish...), Subscribe: append(member.Subscribe, joiner.Subscribe...)}
}

func (f *Feature) remove(ctx context.Context, _ *core.Call, args frame.RemoveMachine) (removed frame.MachineInfo, err error) {
	if err := frame.CheckMachineName(args.Name); err != nil {
		return removed, err
	}
	setup, err := f.ownHub()
	if err != nil {
		return removed, err
	}
	self, _ := f.Self()
	if args.Name == self.Name {
		return removed, frame.Invalidf("name", "%s is this machine", self.Name).WithFix("run `bedsit leave`")
	}
	f.survey(ctx, 3*refreshTime)
	member, known := f.Member(args.Name)
	err = askOwnHub(ctx, setup, hubwire.OpRemove, hubwire.Remove{Name: args.Name, Known: known && member.Gone == ""}, nil)
	if frame.CodeOf(err) == frame.UnknownMachine {
		return removed, f.unknownMachine(args.Name)
	}
	if err != nil {
		return removed, err
	}
	f.survey(ctx, 3*refreshTime)
	err = f.Ledger.Do(func(tx *ledger.Tx) error { f.Disallowed.Emit(tx, args.Name); return nil })
	return frame.MachineInfo{Name: args.Name, State: frame.MachineRemoved}, err
}

// joinOwnHub makes this machine a member of the hub that runs here, unless it is one.
func (f *Feature) joinOwnHub(ctx context.Context, _ *core.Call, args frame.JoinOwnHub) (joined frame.Joined, err error) {
	if err := f.changing.Acquire(ctx, 1); err != nil {
		return joined, err
	}
	defer f.changing.Release(1)
	setup, err := f.awaitOwnHub(ctx)
	if err != nil {
		return joined, err
	}
	present, connected, _ := f.standing(ctx)
	name := cmp.Or(args.Name, defaultName())
	if present != nil {
		name = cmp.Or(args.Name, present.Name)
	}
	if present != nil && present.Name == name && present.Hub.Key == setup.Local().Key {
		joined = frame.Joined{Name: name, Hub: present.Hub.URL}
		if !connected { // it dials now, and at the address that the hub has now
			moved := *present
			moved.Hub = setup.Local()
			joined, err = f.become(ctx, &moved, nil)
		}
		_, _, usable := f.standing(ctx)
		if err != nil || usable {
			return joined, err
		}
	}
	token, invited, err := newToken(ctx, setup, hubwire.Invite{Name: name, Lifetime: time.Minute})
	if err != nil {
		return joined, err
	}
	if invited.Replaces && (present == nil || present.Name != name) && args.Name == "" {
		return joined, frame.Errorf(frame.Conflict, "a member is named %s already", name).
			WithFix("give this machine another with --name, or take that one's place with --name %s", name)
	}
	token.Hub = setup.Local()
	id, err := f.enrol(ctx, token)
	if err != nil {
		return joined, err
	}
	return f.become(ctx, id, nil)
}

// awaitOwnHub allows for a hub that another command has only just started.
func (f *Feature) awaitOwnHub(ctx context.Context) (hubwire.Setup, error) {
	for deadline := time.Now().Add(firstDialTime); ; {
		setup, err := f.ownHub()
		if err == nil {
			err = askOwnHub(ctx, setup, hubwire.OpPing, nil, nil)
		}
		if err == nil || time.Now().After(deadline) || !pause.For(ctx, shortestPause) {
			return setup, err
		}
	}
}

// defaultName makes a machine's name of the first part of the host name.
func defaultName() string {
	host, _ := os.Hostname() // none is as good as an unusable one
	first, _, _ := strings.Cut(strings.ToLower(host), ".")
	name := strings.Trim(strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, first), "-")
	return cmp.Or(name[:min(len(name), frame.MaxMachineName)], "hub")
}
