package frame

import (
	"cmp"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// RuntimeMode is how much a host lets its model do without asking.
type RuntimeMode string

// The runtime modes, narrowest first. A read-only host is ApprovalRequired.
const (
	ApprovalRequired RuntimeMode = "approval-required"
	AutoAcceptEdits  RuntimeMode = "auto-accept-edits"
	RuntimeAuto      RuntimeMode = "auto"
	FullAccess       RuntimeMode = "full-access"
)

// Rank orders the modes from 0, the narrowest. An unknown mode has rank -1.
func (m RuntimeMode) Rank() int {
	return slices.Index([]RuntimeMode{ApprovalRequired, AutoAcceptEdits, RuntimeAuto, FullAccess}, m)
}

// InteractionMode says whether a host's model may act or only plan.
type InteractionMode string

// The interaction modes, narrowest first.
const (
	Plan               InteractionMode = "plan"
	InteractionDefault InteractionMode = "default"
)

// Rank orders the modes from 0, the narrowest. An unknown mode has rank -1.
func (m InteractionMode) Rank() int {
	return slices.Index([]InteractionMode{Plan, InteractionDefault}, m)
}

// Modes are a host's permissions. An empty one is undeclared, and limits nothing.
type Modes struct {
	Runtime     RuntimeMode     `json:"runtime_mode,omitempty"`
	Interaction InteractionMode `json:"interaction_mode,omitempty"`
}

// Broadest returns the modes that allow everything.
func Broadest() Modes { return Modes{FullAccess, InteractionDefault} }

// Narrowest returns the modes that allow the least.
func Narrowest() Modes { return Modes{ApprovalRequired, Plan} }

// Check refuses a mode that does not exist.
func (m Modes) Check() error {
	if m.Runtime != "" && m.Runtime.Rank() < 0 {
		return Invalidf("runtime_mode", "%q is no runtime mode; use approval-required, auto-accept-edits, auto or full-access", safetext.Cut(string(m.Runtime), 40))
	}
	if m.Interaction != "" && m.Interaction.Rank() < 0 {
		return Invalidf("interaction_mode", "%q is no interaction mode; use plan or default", safetext.Cut(string(m.Interaction), 40))
	}
	return nil
}

// Or fills in the undeclared modes from fallback.
func (m Modes) Or(fallback Modes) Modes {
	return Modes{cmp.Or(m.Runtime, fallback.Runtime), cmp.Or(m.Interaction, fallback.Interaction)}
}

// Within returns the narrower of m and ceiling in each mode.
func (m Modes) Within(ceiling Modes) Modes {
	m, ceiling = m.Or(Broadest()), ceiling.Or(Broadest())
	if ceiling.Runtime.Rank() < m.Runtime.Rank() {
		m.Runtime = ceiling.Runtime
	}
	if ceiling.Interaction.Rank() < m.Interaction.Rank() {
		m.Interaction = ceiling.Interaction
	}
	return m
}

// Escalation returns the code that refuses reaching m from ceiling, or "" if m is within it.
func (m Modes) Escalation(ceiling Modes) Code {
	allowed := m.Within(ceiling)
	switch {
	case allowed.Runtime != cmp.Or(m.Runtime, FullAccess):
		return RuntimeEscalationDenied
	case allowed.Interaction != cmp.Or(m.Interaction, InteractionDefault):
		return InteractionEscalationDenied
	}
	return ""
}

func (m Modes) String() string {
	m = m.Or(Broadest())
	if m.Interaction == Plan {
		return string(m.Runtime) + ", plan"
	}
	return string(m.Runtime)
}
