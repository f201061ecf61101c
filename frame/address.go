package frame

import "strings"

// SplitAddress takes "role@machine" apart. The machine of a bare role is empty.
func SplitAddress(address string) (role, machine string) {
	role, machine, _ = strings.Cut(address, "@")
	return role, machine
}

// JoinAddress returns the address of a role on a machine, or the bare role if the machine is empty.
func JoinAddress(role, machine string) string {
	if machine == "" {
		return role
	}
	return role + "@" + machine
}

// IsRemote reports whether an address names a machine.
func IsRemote(address string) bool { return strings.IndexByte(address, '@') >= 0 }

// MachineOf returns the machine of an address, or "" for a bare role.
func MachineOf(address string) string {
	_, machine := SplitAddress(address)
	return machine
}

// Whereabouts is how far queued mail for another machine has come.
type Whereabouts string

// The whereabouts, in order.
const (
	AtHere    Whereabouts = "here"    // only in this machine's ledger
	AtHub     Whereabouts = "hub"     // the hub has it too
	AtMachine Whereabouts = "machine" // in the ledger of the recipient's machine
)

// Phrase words it for a person.
func (w Whereabouts) Phrase() string {
	return map[Whereabouts]string{AtHere: "still here", AtHub: "at the hub", AtMachine: "on its machine"}[w]
}

// The kinds of event about an agent on another machine that works for one here.
const (
	EventStalled EventKind = "stalled"
	EventGone    EventKind = "gone"
)
