package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
)

// A Family is everything that one agent or test run has started. A process is a member if
//
//   - it was added, or has the family's mark in its environment;
//   - its parent is a member, or is the family's adopter; or
//   - it shares with a member a group or session that no outsider is known to lead, or to have led.
//
// A process with another mark is never a member, which spares a sidecar and the
// agents that it launched. Neither is this process, or one of its ancestors.
type Family struct {
	mark string

	mu      sync.Mutex
	known   map[peer.Process]bool
	adopter peer.Process
	// foreign lists the groups and sessions that outsiders made, by the pids of their leaders.
	foreign []int
}

// NewFamily returns the family with this mark, which no other may ever have.
func NewFamily(mark string) *Family { return &Family{mark: mark, known: map[peer.Process]bool{}} }

// Marked returns a copy of e under which a program belongs to the family with this mark.
func (e Env) Marked(mark string) Env {
	return e.Without(frame.EnvStartedBy).With(frame.EnvStartedBy + "=" + mark)
}

// Add makes a process a member. macOS may hide its mark, so add each that is known.
func (f *Family) Add(p peer.Process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.known[p] = true
}

// AddFromOutside is Add for a process that something else started, such as a
// person's editor. Others in the group and session that it inherited stay outsiders.
func (f *Family) AddFromOutside(p peer.Process) {
	f.Add(p)
	f.mu.Lock()
	defer f.mu.Unlock()
	info, err := peer.Inspect(p.PID)
	for _, leader := range []int{info.Group, info.Session} {
		if err == nil && leader != p.PID {
			f.foreign = append(f.foreign, leader)
		}
	}
}

// AdoptedBy names a process that is no member, but whose children are; see [peer.AdoptOrphans].
func (f *Family) AdoptedBy(p peer.Process) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.adopter = p
}

// Members returns those that are alive. It remembers them, so one that later
// loses its parent stays a member even if its mark cannot be seen.
func (f *Family) Members() ([]peer.Info, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	all, err := peer.List()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	own, err := peer.Ancestry(os.Getpid())
	if err != nil {
		return nil, err
	}
	t := ties{members: map[int]bool{}, groups: map[int]bool{}, sessions: map[int]bool{}}
	t.foreign = append([]int{own[0].Group, own[0].Session}, f.foreign...)
	if f.adopter.Alive() {
		t.members[f.adopter.PID] = true
	}
	var members, undecided []peer.Info
	for _, p := range all {
		mark := markOf(p)
		switch {
		case p.Process == f.adopter || slices.ContainsFunc(own, func(o peer.Info) bool { return o.PID == p.PID }):
		case f.known[p.Process] || mark == f.mark:
			members = append(members, p)
			t.add(p)
		case mark == "":
			undecided = append(undecided, p)
		}
	}
	for before := -1; before != len(members); {
		before = len(members)
		undecided = slices.DeleteFunc(undecided, func(p peer.Info) bool {
			if !t.bind(p) {
				return false
			}
			members = append(members, p)
			t.add(p)
			return true
		})
	}
	clear(f.known)
	for _, p := range members {
		f.known[p.Process] = true
	}
	return members, nil
}

// ties are the pids, groups and sessions of the members found so far.
type ties struct {
	members, groups, sessions map[int]bool
	foreign                   []int
}

func (t ties) add(p peer.Info) {
	t.members[p.PID], t.groups[p.Group], t.sessions[p.Session] = true, true, true
}

// bind reports whether they make p a member.
func (t ties) bind(p peer.Info) bool {
	return t.members[p.Parent] ||
		t.groups[p.Group] && t.ledFromWithin(p.Group) ||
		t.sessions[p.Session] && t.ledFromWithin(p.Session)
}

func (t ties) ledFromWithin(leader int) bool {
	if leader <= 1 || slices.Contains(t.foreign, leader) {
		return false
	}
	_, err := peer.Find(leader)
	return t.members[leader] || errors.Is(err, peer.ErrGone)
}

// killTime bounds the wait for a process that SIGKILL does not end, as on a hung disk.
const killTime = 2 * time.Second

// End sends every member SIGTERM, and SIGKILL once grace has passed; with no
// grace, only that. It returns as soon as none is left, and waits for no zombie.
// Its error names those that live on.
func (f *Family) End(grace time.Duration) error {
	if grace > 0 {
		_ = f.signal(syscall.SIGTERM, grace) // the rest are killed
	}
	return f.signal(syscall.SIGKILL, killTime)
}

// signal goes round again until it finds nobody, since a member can fork while it is being signalled.
func (f *Family) signal(sig syscall.Signal, limit time.Duration) error {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	for {
		members, err := f.Members()
		if err != nil || len(members) == 0 {
			return err
		}
		if ctx.Err() != nil {
			return fmt.Errorf("%d processes could not be ended, such as %s (pid %d)", len(members), members[0].Name, members[0].PID)
		}
		for _, p := range members {
			if p.Alive() { // its pid may have gone to another since the listing
				_ = syscall.Kill(p.PID, sig)
				_ = syscall.Kill(p.PID, syscall.SIGCONT) // a stopped process acts on nothing but SIGKILL
			}
		}
		for _, p := range members {
			_ = p.Wait(ctx)
		}
	}
}

// Marks returns the marks that this user's processes can be seen to have.
func Marks() (map[string]bool, error) {
	all, err := peer.List()
	marks := map[string]bool{}
	for _, p := range all {
		marks[markOf(p)] = true
	}
	return marks, err
}

func markOf(p peer.Info) string { return Env(peer.Environ(p.PID)).Get(frame.EnvStartedBy) }
