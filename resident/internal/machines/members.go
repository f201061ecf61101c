package machines

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Member returns the machine that last had this name, even if it is gone.
func (f *Feature) Member(name string) (Member, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	member, known := f.byName[name]
	return member, known
}

func (f *Feature) memberWithKey(key string) (Member, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	member, known := f.byKey[key]
	return member, known
}

// Members returns the other machines that are members now, by name.
func (f *Feature) Members() []Member {
	return slices.DeleteFunc(f.everyMember(), func(m Member) bool { return m.Gone != "" })
}

func (f *Feature) everyMember() []Member {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.SortedFunc(maps.Values(f.byName), func(a, b Member) int { return strings.Compare(a.Name, b.Name) })
}

// unknownMachine refuses a name that no present member has.
func (f *Feature) unknownMachine(name string) error {
	self, _ := f.Self()
	member, _ := f.Member(name)
	name = safetext.Excerpt(name, 2*frame.MaxMachineName)
	cause := "there is no machine " + name
	switch {
	case name == self.Name:
		cause = name + " is this machine, whose roles go by their bare names"
	case member.Gone != "":
		cause = "the machine " + goneClause(name, member.Gone)
	}
	var names []string
	for _, other := range f.Members() {
		names = append(names, other.Name)
	}
	if len(names) == 0 {
		return frame.Errorf(frame.UnknownMachine, "%s; no other machine has joined", cause)
	}
	slices.SortStableFunc(names, func(a, b string) int {
		return cmp.Compare(levenshtein.ComputeDistance(name, a), levenshtein.ComputeDistance(name, b))
	})
	return frame.Errorf(frame.UnknownMachine, "%s; the nearest names are: %s", cause, strings.Join(names[:min(len(names), 5)], ", "))
}

func goneClause(name string, how frame.MachineState) string {
	if how == frame.MachineLeft {
		return name + " has left"
	}
	return name + " was removed"
}

func (f *Feature) store(tx *ledger.Tx, member Member) {
	tx.Exec("REPLACE INTO machines (key, name, box, gone) VALUES (?, ?, ?, ?)", member.Key, member.Name, member.Box[:], member.Gone)
	f.MarkChanged()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.byKey[member.Key], f.byName[member.Name] = member, member
	delete(f.sightings, member.Name)
}

func (f *Feature) markGone(tx *ledger.Tx, member Member, how frame.MachineState, why string) {
	member.Gone, member.Why = how, why
	f.store(tx, member)
	f.MemberGone.Emit(tx, member)
}

// roster is what a session has heard of the members, and has yet to store.
type roster struct {
	// version is that of the last entry that was fetched.
	version int64
	// waiting are entries that cannot be stored yet, in order: a machine that has left
	// stays a member until all that it sent has been received, and holds up its name till then.
	waiting []hubwire.Member
	// marked and drained hold the keys of those whose mark has been put into this machine's mailbox, and has come out again.
	marked, drained map[string]bool
}

// stored returns the version up to which the ledger has every entry.
func (r *roster) stored() int64 {
	if len(r.waiting) > 0 {
		return r.waiting[0].Changed - 1
	}
	return r.version
}

// syncRoster fetches the changes in membership, and stores them.
func (s *session) syncRoster(ctx context.Context) error {
	return s.withRoster(ctx, func(r *roster) error {
		var fetched []hubwire.Member
		version := r.version
		for page := (hubwire.Roster{More: true}); page.More; {
			page = hubwire.Roster{}
			if err := s.conn.Ask(ctx, hubwire.OpRoster, hubwire.RosterQuery{After: version, Stored: r.stored()}, &page); err != nil {
				return err
			}
			for _, entry := range page.Members {
				fetched, version = append(fetched, entry), entry.Changed
			}
		}
		r.waiting, r.version = append(r.waiting, fetched...), version
		return nil
	})
}

// withRoster changes the roster, and then stores as much of it as it can.
func (s *session) withRoster(ctx context.Context, change func(*roster) error) error {
	if err := s.rosterLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.rosterLock.Release(1)
	r := &s.roster
	if err := change(r); err != nil || len(r.waiting) == 0 {
		return err
	}
	var waiting []hubwire.Member
	err := s.Ledger.Do(func(tx *ledger.Tx) error {
		if s.conn.Ctx.Err() != nil { // the machine may have other keys by now
			return hubwire.ErrLost
		}
		waiting = s.storeEntries(tx, r)
		return nil
	})
	if err != nil {
		return err
	}
	r.waiting = waiting
	s.unmarked.Store(false)
	for _, entry := range r.waiting {
		if entry.Gone == frame.MachineLeft && !r.marked[entry.Key] {
			// A mailbox keeps its order, so the mark comes out after all that the machine sent.
			r.marked[entry.Key] = s.conn.Publish(ctx, s.self.Name, []byte(s.mark+entry.Key)) == nil
			s.unmarked.CompareAndSwap(false, !r.marked[entry.Key])
		}
	}
	return nil
}

// storeEntries returns those that must wait.
func (s *session) storeEntries(tx *ledger.Tx, r *roster) (waiting []hubwire.Member) {
	lastOfName, heldUp := map[string]int{}, map[string]bool{}
	for at, entry := range r.waiting {
		lastOfName[entry.Name] = at
	}
	for at, entry := range r.waiting {
		if entry.Name == s.self.Name || frame.CheckMachineName(entry.Name) != nil {
			continue
		}
		if heldUp[entry.Name] || !s.storeEntry(tx, entry, r.drained[entry.Key], at < lastOfName[entry.Name]) {
			heldUp[entry.Name] = true
			waiting = append(waiting, entry)
		}
	}
	return waiting
}

// storeEntry returns false if the entry must wait. Storing one again changes nothing. succeeded is true if a later entry has its name.
func (f *Feature) storeEntry(tx *ledger.Tx, entry hubwire.Member, drained, succeeded bool) bool {
	holder, named := f.Member(entry.Name)
	taken := named && holder.Gone == ""
	member, known := f.memberWithKey(entry.Key)
	if entry.Key == "" && taken && !succeeded { // the hub removes by name a machine that joined only an earlier hub
		member, known = holder, true
	}
	replaced := entry.Name + " has joined again with new keys"
	if !known {
		member = Member{Name: entry.Name, Key: entry.Key}
		copy(member.Box[:], entry.Box)
		if entry.Gone == frame.MachineRemoved {
			member.Gone = entry.Gone
			if entry.Key != "" && !taken {
				f.store(tx, member)
			}
			return true
		}
		if taken {
			f.markGone(tx, holder, frame.MachineRemoved, replaced)
		}
		f.store(tx, member)
		f.MemberJoined.Emit(tx, member)
	}
	switch {
	case member.Gone != "" || entry.Gone == "":
	case entry.Gone == frame.MachineLeft && !drained:
		return false
	case entry.Replaced:
		f.markGone(tx, member, entry.Gone, replaced)
	default:
		member.Revoked = entry.Gone == frame.MachineRemoved
		f.markGone(tx, member, entry.Gone, goneClause(entry.Name, entry.Gone))
	}
	return true
}
