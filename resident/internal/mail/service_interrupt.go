package mail

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// interruptTool takes the same right as giving a task.
func (s *Service) interruptTool(r *core.Request) error {
	args, err := core.Decode[frame.InterruptArgs](r)
	if err != nil {
		return err
	}
	if !frame.IsRemote(s.Store.local(args.Role)) {
		return quickWithProject(s, core.Actors, s.interruptHere, func(a *frame.InterruptArgs) *string { return &a.Project })(r)
	}
	s.prepareRemote(r, core.Actors, &Draft{To: []string{args.Role}, Kind: frame.Task}, s.SettingsFor(r.Client))
	return core.Slow(core.Actors, s.Store.Carrier.Interrupt)(r)
}

func (s *Service) interruptHere(tx *ledger.Tx, who core.Caller, args frame.InterruptArgs) (result frame.Result[frame.Interrupted], err error) {
	role, err := s.Store.Lookup(s.Store.local(args.Role))
	if err != nil {
		return result, err
	}
	among, err := s.projects.Roles(who, args.Project)
	if err := cmp.Or(err, s.Store.Permit(who.Role, role.Name, frame.Task)); err != nil {
		return result, err
	}
	if among != nil && !slices.Contains(among, role.Name) {
		return result, frame.Errorf(frame.UnknownRole, "%s is not in that project; it is in %s", role.Name, role.Project).
			WithFix("leave the project out, or name another role")
	}
	return s.Store.Interrupt(tx, who.Role, role, args.Reason)
}

// Interrupt asks a role's host to stop its turn. The caller has checked the right.
func (s *Store) Interrupt(tx *ledger.Tx, from string, role *claim.Role, reason string) (result frame.Result[frame.Interrupted], err error) {
	result.Data.Role = role.Name
	state := s.RoleState(role)
	if state != frame.Busy && state != frame.Blocked {
		result.Text = fmt.Sprintf("%s is %s, so there is no turn to stop.", role.Name, state)
		return result, nil
	}
	c := s.roles.Newest(role.Name, frame.CanInterrupt)
	if c == nil {
		return result, frame.Errorf(frame.NotInterruptible, "%s's host (%s) cannot be interrupted from outside", role.Name, cmp.Or(role.Host, "unknown")).
			WithFix("send it a note, which it gets between tool calls")
	}
	c.Push(tx, frame.OpInterrupt, frame.Interrupt{From: from, Reason: safetext.Excerpt(reason, 2000)})
	result.Text, result.Data.Requested = role.Name+" is asked to stop its turn.", true
	return result, nil
}
