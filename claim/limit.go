package claim

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/frame"
)

// Limits are the fields of a [Role] that a launch sets.
type Limits struct {
	Ceiling    frame.Modes `json:"ceiling"`
	LaunchedBy string      `json:"launched_by,omitempty"`
	Unenforced bool        `json:"unenforced,omitempty"`
}

func (r *Role) limits() Limits { return Limits{r.Ceiling, r.LaunchedBy, r.Unenforced} }

// narrow applies the limits that a hello brings. It never broadens a ceiling or replaces a launcher.
func (r *Role) narrow(h Hello) {
	ceiling := r.Ceiling.Within(h.Ceiling)
	if ceiling != r.Ceiling.Or(frame.Broadest()) {
		r.Ceiling, r.Unenforced = ceiling, true
	}
	r.LaunchedBy = cmp.Or(r.LaunchedBy, h.LaunchedBy)
}

// narrowForSession is narrow for a conversation that a running host opens.
// Its limits end when the host leaves it for anything but a fork.
func (r *Role) narrowForSession(h Hello) {
	if h.Origin.Reason != frame.Fork {
		r.restoreLimits()
	}
	own := r.limits()
	r.narrow(h)
	if r.OwnLimits == nil && r.limits() != own {
		r.OwnLimits = &own
	}
}

func (r *Role) restoreLimits() {
	own := r.OwnLimits
	if own != nil {
		r.Ceiling, r.LaunchedBy, r.Unenforced, r.OwnLimits = own.Ceiling, own.LaunchedBy, own.Unenforced, nil
	}
}

// DeclareModel records the model that a role's host says it uses.
func (t *Table) DeclareModel(name, model string) {
	role := t.roles[name]
	if role != nil && role.Model != model {
		role.Model, t.changedRoles[role] = model, true
	}
}
