package remote

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

const (
	// cardAge is how long a card is taken to be new. A machine sends a changed card at most that often.
	cardAge = time.Second
	// quickRefresh is the longest that the hub may delay a send which passes.
	quickRefresh = 250 * time.Millisecond
	refreshPause = 100 * time.Millisecond
)

// find returns an address's machine, and its line on that machine's card if it has one.
// A role that is on no card may still exist, if mail has been exchanged with it.
func (s *Feature) find(address string) (peer machines.Peer, listed *frame.RoleInfo, err error) {
	role, machine := frame.SplitAddress(address)
	if err := claim.CheckAddress(address); err != nil {
		return peer, nil, frame.Invalidf("to", "%s", frame.AsError(err).Message)
	}
	peer, err = s.members.Peer(machine)
	switch {
	case err != nil || role == frame.Operator:
		return peer, nil, err
	case role == frame.Sidecar:
		return peer, nil, frame.Invalidf("to", "%s only sends notices, and takes no mail", address).WithFix("write to %s@%s", frame.Operator, machine)
	case peer.Card == nil:
		return peer, nil, nil
	}
	roles := peer.Card.Roles
	at := slices.IndexFunc(roles, func(r frame.RoleInfo) bool { return r.Role == role })
	if at >= 0 {
		return peer, &roles[at], nil
	}
	if s.mail.Knows(address) {
		return peer, nil, nil
	}
	var known []string
	for _, r := range roles {
		if claim.CheckRole(r.Role) == nil {
			known = append(known, frame.JoinAddress(r.Role, machine))
		}
	}
	return peer, nil, mail.NoSuchRole(address, append(known, frame.JoinAddress(frame.Operator, machine)))
}

var states = []frame.State{frame.Idle, frame.Busy, frame.Blocked, frame.Starting, frame.Offline, frame.Disconnected}

// Find implements [mail.Carrier].
func (s *Feature) Find(address string) (mail.Remote, error) {
	peer, listed, err := s.find(address)
	switch {
	case err != nil:
		return mail.Remote{State: frame.Offline}, err
	case peer.State != frame.MachineOnline:
		return mail.Remote{State: frame.Disconnected, Away: away(peer)}, nil
	case listed != nil && slices.Contains(states, listed.State):
		return mail.Remote{State: listed.State}, nil
	}
	return mail.Remote{State: frame.Idle}, nil
}

func away(peer machines.Peer) string {
	if peer.LastContact.IsZero() {
		return peer.Name + " is unreachable"
	}
	return fmt.Sprintf("%s has been unreachable since %s (%s ago)",
		peer.Name, peer.LastContact.Format("Jan 2 15:04:05"), time.Since(peer.LastContact).Round(time.Second))
}

// Prepare implements [mail.Carrier].
func (s *Feature) Prepare(c *core.Client, addresses []string, kind frame.MailKind, check func() error) {
	key := checkKey{c.ID, strings.Join(addresses, ","), kind}
	if len(addresses) == 0 || s.checked.has(key) {
		return
	}
	patience, stop := context.WithTimeout(c.Ctx, cardAge+quickRefresh)
	defer stop()
	quick, stopQuick := context.WithTimeout(c.Ctx, quickRefresh)
	defer stopQuick()
	all := machinesOf(addresses)
	s.refresh(quick, slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !s.refreshed.add(name) }))
	for {
		err := check()
		if err == nil {
			s.checked.add(key)
		}
		if !newCardMayHelp(err) || !pause.For(patience, refreshPause) || !s.refresh(patience, all) {
			return
		}
	}
}

func newCardMayHelp(refusal error) bool {
	return slices.Contains([]frame.Code{
		frame.UnknownMachine, frame.UnknownRole, frame.MachineDenied, frame.RuntimeEscalationDenied, frame.InteractionEscalationDenied,
	}, frame.CodeOf(refusal))
}

func machinesOf(addresses []string) []string {
	names := make([]string, len(addresses))
	for i, address := range addresses {
		names[i] = frame.MachineOf(address)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// refresh fetches the cards of these machines, and reports whether they are all online.
func (s *Feature) refresh(ctx context.Context, names []string) bool {
	online := make([]bool, len(names))
	var fetches sync.WaitGroup
	for i, name := range names {
		fetches.Go(func() {
			peer, err := s.members.Refresh(ctx, name)
			online[i] = err == nil && peer.State == frame.MachineOnline
		})
	}
	fetches.Wait()
	return !slices.Contains(online, false)
}

type checkKey struct {
	client    core.ClientID
	addresses string
	kind      frame.MailKind
}

// recent is a set that forgets each key after [cardAge]. Any goroutine may use it.
type recent[Key comparable] struct {
	mu sync.Mutex
	at map[Key]time.Time
}

func (r *recent[Key]) has(key Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return time.Since(r.at[key]) < cardAge
}

// add reports whether the key is new.
func (r *recent[Key]) add(key Key) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.at[key]) < cardAge {
		return false
	}
	maps.DeleteFunc(r.at, func(_ Key, at time.Time) bool { return time.Since(at) >= cardAge })
	if r.at == nil {
		r.at = map[Key]time.Time{}
	}
	r.at[key] = time.Now()
	return true
}
