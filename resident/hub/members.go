package hub

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// list is all that a hub must not lose, apart from its key.
type list struct {
	// Members are in the order of their last changes.
	Members []hubwire.Member `json:"members"`
	// Invites are by the tokens' public keys.
	Invites map[string]invite `json:"invites,omitempty"`
	// Numbers has, for each NAME, the highest N of a machine NAME-N that has been forgotten.
	Numbers map[string]int `json:"numbers,omitempty"`
}

type invite struct {
	Name    string    `json:"name"`
	Uses    int       `json:"uses,omitempty"`
	Expires time.Time `json:"expires"`
	Used    int       `json:"used,omitempty"`
}

// nextVersion rises with each change of a member. It starts from the clock, so that a list restored from a backup repeats none.
func (l *list) nextVersion() int64 {
	version := time.Now().UnixMicro()
	if len(l.Members) > 0 {
		return max(version, l.Members[len(l.Members)-1].Changed+1)
	}
	return version
}

// end marks the present member of that name as gone, and returns it.
func (l *list) end(name string, how frame.MachineState) (hubwire.Member, bool) {
	at := slices.IndexFunc(l.Members, func(m hubwire.Member) bool { return m.Name == name && m.Gone == "" })
	if at < 0 {
		return hubwire.Member{}, false
	}
	member := l.Members[at]
	member.Gone, member.Changed = how, l.nextVersion()
	l.Members = append(slices.Delete(l.Members, at, at+1), member)
	return member, true
}

// remove returns the roster's new entry, or a zero one if it only voided tokens.
func (l *list) remove(named hubwire.Remove) (hubwire.Member, error) {
	tokens := len(l.Invites)
	maps.DeleteFunc(l.Invites, func(_ string, i invite) bool { return i.Name == named.Name })
	member, found := l.end(named.Name, frame.MachineRemoved)
	switch {
	case !found && named.Known:
		member = hubwire.Member{Name: named.Name, Gone: frame.MachineRemoved, Changed: l.nextVersion()}
		l.Members = append(l.Members, member)
	case !found && tokens == len(l.Invites):
		return member, frame.Errorf(frame.UnknownMachine, "there is no such machine")
	}
	return member, nil
}

func refuseInvite(why string) error {
	return frame.Errorf(frame.InviteInvalid, "this token %s", why).WithFix("get another from `bedsit invite` on the hub's machine")
}

// enrol spends one use of a token. A key that has joined already gets the same answer again, so that a join can be retried.
// replaced is the member that had the name, if there was one.
func (l *list) enrol(token string, newcomer hubwire.Member) (member, replaced hubwire.Member, err error) {
	invitation, known := l.Invites[token]
	at := slices.IndexFunc(l.Members, func(m hubwire.Member) bool { return m.Key == newcomer.Key })
	switch {
	case !known || time.Now().After(invitation.Expires):
		return member, replaced, refuseInvite("has expired")
	case at >= 0 && l.Members[at].Gone == "":
		return l.Members[at], replaced, nil
	case at >= 0 || invitation.Used >= max(invitation.Uses, 1):
		return member, replaced, refuseInvite("has been used")
	}
	invitation.Used++
	l.Invites[token] = invitation
	member = hubwire.Member{Name: invitation.Name, Key: newcomer.Key, Box: newcomer.Box}
	if invitation.Uses > 0 {
		member.Name = l.numbered(invitation.Name)
	}
	if err := frame.CheckMachineName(member.Name); err != nil {
		return member, replaced, err
	}
	replaced, taken := l.end(member.Name, frame.MachineRemoved)
	if taken {
		l.Members[len(l.Members)-1].Replaced = true
	}
	member.Joined = l.nextVersion()
	member.Changed = member.Joined
	l.Members = append(l.Members, member)
	return member, replaced, nil
}

// numbered returns one of NAME-1, NAME-2 and so on that no machine has ever had.
func (l *list) numbered(name string) string {
	taken := map[string]bool{}
	for _, m := range l.Members {
		taken[m.Name] = true
	}
	for n := l.Numbers[name] + 1; ; n++ {
		candidate := fmt.Sprintf("%s-%d", name, n)
		if !taken[candidate] {
			return candidate
		}
	}
}

// keptFor is how long the roster has a machine that is gone, at least. A ledger that is restored may have to hear of it again.
const keptFor = 30 * 24 * time.Hour

// prune forgets the machines that are long gone, once every member has stored that. stored is by the members' keys.
func (l *list) prune(stored map[string]int64) {
	through := time.Now().Add(-keptFor).UnixMicro()
	for _, m := range l.Members {
		if m.Gone == "" {
			through = min(through, max(m.Joined, stored[m.Key]))
		}
	}
	l.Members = slices.DeleteFunc(l.Members, func(m hubwire.Member) bool {
		if m.Gone == "" || m.Key == "" || m.Changed > through { // one without a key is also for those who have yet to join
			return false
		}
		dash := strings.LastIndexByte(m.Name, '-')
		number, err := strconv.ParseInt(m.Name[dash+1:], 10, 32)
		if dash > 0 && err == nil {
			l.Numbers[m.Name[:dash]] = max(l.Numbers[m.Name[:dash]], int(number))
		}
		return true
	})
}

// members is the list in its file. Any goroutine may read it, and one at a time may change it.
type members struct {
	path string
	mu   sync.RWMutex
	list list
	// byKey holds the present members.
	byKey map[string]hubwire.Member
	// stored has the last [hubwire.RosterQuery.Stored] of each, since the hub started.
	stored map[string]int64
}

func loadMembers(path string) (*members, error) {
	var stored list
	if _, err := hubwire.ReadFile(path, &stored); err != nil {
		return nil, fmt.Errorf("%w; restore it, or remove it and invite every machine again", err)
	}
	m := &members{path: path, stored: map[string]int64{}}
	m.adopt(stored)
	return m, nil
}

func (m *members) adopt(next list) {
	byKey := map[string]hubwire.Member{}
	for _, member := range next.Members {
		if member.Gone == "" {
			byKey[member.Key] = member
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.list, m.byKey = next, byKey
	maps.DeleteFunc(m.stored, func(key string, _ int64) bool { return byKey[key].Key == "" })
}

// change edits a copy of the list, which counts only once it is on disk.
func (m *members) change(edit func(*list) error) error {
	next := list{Members: slices.Clone(m.list.Members), Invites: map[string]invite{}, Numbers: map[string]int{}}
	maps.Copy(next.Numbers, m.list.Numbers)
	maps.Copy(next.Invites, m.list.Invites)
	maps.DeleteFunc(next.Invites, func(_ string, i invite) bool { return time.Now().After(i.Expires) })
	m.mu.RLock()
	next.prune(m.stored)
	m.mu.RUnlock()
	if err := edit(&next); err != nil {
		return err
	}
	if err := hubwire.WriteFile(m.path, next); err != nil {
		return fmt.Errorf("the hub cannot store its list of members: %w", err)
	}
	m.adopt(next)
	return nil
}

func (m *members) withKey(key string) (hubwire.Member, bool) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	member, ok := m.byKey[key]
	return member, ok
}

func (m *members) present() []hubwire.Member {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.byKey))
}

func (m *members) named(name string) bool {
	return slices.ContainsFunc(m.present(), func(member hubwire.Member) bool { return member.Name == name })
}

func (m *members) invited(key string) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return time.Now().Before(m.list.Invites[key].Expires)
}

// rosterPage is how many entries fit one message.
const rosterPage = 2000

// roster leaves out the machines that were gone before the asker joined.
func (m *members) roster(asker hubwire.Member, query hubwire.RosterQuery) (page hubwire.Roster) {
	m.mu.Lock()
	m.stored[asker.Key] = query.Stored
	m.mu.Unlock()
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, member := range m.list.Members {
		if member.Changed <= query.After || member.Gone != "" && member.Key != "" && member.Changed < asker.Joined {
			continue
		}
		if len(page.Members) == rosterPage {
			page.More = true
			break
		}
		page.Members = append(page.Members, member)
	}
	return page
}
