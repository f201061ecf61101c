package frame

// OpAllowMachine reads or changes what other machines may do here: [AllowMachine] → [MachineAllowances].
const OpAllowMachine Op = "allow_machine"

// AllowMachine grants an allowance, in place of any with the same pattern, or revokes it. An empty one only lists them.
type AllowMachine struct {
	MachineAllowance
	Revoke bool `json:"revoke,omitempty"`
}

// MachineAllowances are all that stand.
type MachineAllowances struct {
	Allowances []MachineAllowance `json:"allowances"`
}

// AllowanceFor returns the allowance that counts for a machine: the one with its
// name, or else the longest pattern that covers it.
func AllowanceFor(list []MachineAllowance, machine string) (best MachineAllowance, found bool) {
	for _, a := range list {
		if a.Machine == machine {
			return a, true
		}
		if a.Covers(machine) && len(a.Machine) > len(best.Machine) {
			best, found = a, true
		}
	}
	return best, found
}
