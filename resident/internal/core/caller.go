package core

import (
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
)

// Access is who may make a request.
type Access uint8

// The kinds of caller, and the usual sets of them.
const (
	Residents Access = 1 << iota
	Operators
	// Shells are commands run below an agent, where its subagents cannot be told from it.
	Shells

	Actors = Residents | Operators
	Anyone = Actors | Shells
)

// Caller is who makes a request, as it stands in the transaction at hand.
type Caller struct {
	Is Access
	// Role is the resident's, or frame.Operator. In a shell it is that of the
	// agent above, if it is known, and serves only for attribution.
	Role, Session string
	Modes         frame.Modes
	// Cwd is the caller's present folder, and is empty if unknown.
	Cwd     string
	Project string
	Host    string
	// Unreadable says why its host's modes could not be read, if they could not.
	Unreadable string
	asksPerson bool
	// whyShell is a phrase to follow "this command".
	whyShell string
}

// Mailbox returns the role whose mail the caller may take, or "" for none.
func (c Caller) Mailbox() string {
	if c.Is == Residents {
		return c.Role
	}
	return ""
}

// ReadOnly reports whether the caller may not run project code or change a
// checkout. Approval-required counts as read-only, except on the hosts where
// it means that the person approved this very call.
func (c Caller) ReadOnly() bool {
	return c.Modes.Interaction == frame.Plan || c.Modes.Runtime == frame.ApprovalRequired && (!c.asksPerson || c.Unreadable != "")
}

func (s *Sidecar) asksPerson(host string) bool {
	return slices.ContainsFunc(s.Launch.Hosts, func(h launcher.Host) bool { return h.Name == host && h.AsksPerson })
}

// RefuseReadOnly returns nil unless the caller is read-only. action is what it may
// not do, such as "run tests", and instead is what it can do, such as "ask your person".
func (c Caller) RefuseReadOnly(action, instead string) error {
	switch {
	case !c.ReadOnly():
		return nil
	case c.Unreadable != "":
		return frame.Errorf(frame.Forbidden, "you may not %s while bedsit cannot read your mode: %s. Until that is mended, %s", action, c.Unreadable, instead)
	case c.Is == Shells && c.Role == "":
		return frame.Errorf(frame.Forbidden, "you may not %s: this command %s, and is not known to run for an agent whose mode allows it", action, c.whyShell).
			WithFix("run it in the foreground of a resident agent's shell, or %s", instead)
	}
	return frame.Errorf(frame.Forbidden, "an agent in plan or read-only mode may not %s (yours is: %s)", action, c.Modes).
		WithFix("have the mode changed, or %s", instead)
}

// RefuseAllowing returns nil only for the operator, who alone may change what is allowed.
func (c Caller) RefuseAllowing() error {
	if c.Is == Operators {
		return nil
	}
	return frame.Errorf(frame.Forbidden, "this command runs below an agent, and only a person may allow this").
		WithFix("run it in a terminal of your own")
}

// Identify returns the caller, or refuses one that is not allowed. It runs on the writer.
func (c *Client) Identify(allowed Access) (Caller, error) {
	if !c.IsCLI {
		if err := c.sidecar.Claims.Check(c.Grant); err != nil {
			return Caller{}, err
		}
		if allowed&Residents == 0 {
			return Caller{}, frame.Errorf(frame.NotAdmin, "only the operator may do this").
				WithFix("ask your person to run it in a terminal of their own")
		}
		role := c.sidecar.Claims.Role(c.Grant.Role)
		return Caller{
			Is: Residents, Role: role.Name, Session: role.Session, Modes: role.Modes(), Cwd: role.Cwd, Project: role.Project, Host: role.Host,
			Unreadable: role.Declared.Unreadable, asksPerson: c.sidecar.asksPerson(role.Host),
		}, nil
	}
	who := Caller{Is: Operators, Role: frame.Operator, Modes: frame.Broadest(), Cwd: c.Cwd, Project: c.Project}
	role, modes, found := c.sidecar.Claims.Above(c.Lineage)
	why := c.whyNotOperator(role, found)
	if why != "" {
		c.InShell = true
		who.Is, who.Role, who.Modes, who.whyShell = Shells, "", modes.Or(frame.Narrowest()), why
	}
	if role != nil {
		who.Role, who.Session, who.Project, who.Host = role.Name, role.Session, role.Project, role.Host
		who.Unreadable, who.asksPerson = role.Declared.Unreadable, c.sidecar.asksPerson(role.Host)
	}
	switch {
	case allowed&who.Is != 0:
		return who, nil
	case who.Is == Shells:
		wayOut := "a person can run it in a terminal of their own"
		if !found && c.Evidence.Mark != "" {
			wayOut += ", where " + c.Evidence.Mark + " is not set"
		}
		return who, frame.Errorf(frame.Forbidden, "this command %s, where it may only read and run tests", why).
			WithFix("the agent has the bedsit tools for this, and %s", wayOut)
	default:
		return who, frame.Errorf(frame.Forbidden, "only a resident may do this").WithFix("`bedsit attach ROLE` makes you one")
	}
}

// whyNotOperator returns a phrase to follow "this command", or "" if nothing marks it as an agent's.
func (c *Client) whyNotOperator(above *claim.Role, belowAgent bool) string {
	_, _, besideAgent := c.sidecar.Claims.Above(c.Evidence.PossibleParents)
	switch {
	case above != nil:
		return fmt.Sprintf("runs below %s (pid %d)", above.Name, above.Owner.PID)
	case belowAgent:
		return "runs below an agent"
	case c.Evidence.Mark != "":
		return "has " + c.Evidence.Mark + " in its environment, so it counts as run in an agent's shell"
	case besideAgent:
		return "was left in the background in an agent's process group or session"
	case c.Ancestor(c.sidecar.PID) > 0:
		return "runs below the sidecar, as a test or a git hook does"
	case c.InShell:
		return "runs below an agent"
	}
	return ""
}
