package claim

import (
	"cmp"
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// shown makes an id that may not have been checked fit for a message.
func shown(id string) string { return cmp.Or(safetext.Excerpt(id, maxID), "(no id)") }

func refuseSubagent(h Hello) error {
	return frame.Errorf(frame.Subagent, "session %s is subagent %s of %s; only the main session is resident, so report to your parent instead",
		shown(h.Session), shown(h.Origin.Agent.ID), shown(h.Origin.Agent.ParentID))
}

func (c *candidate) refuseNested() error {
	above := c.above[0]
	return frame.Errorf(frame.Nested, "session %s runs below %s (session %s, pid %d), and inherits nothing from it; staying inert. To make it a resident, launch it, or start it with `bedsit as NEW-ROLE -- COMMAND`",
		shown(c.Session), above.Name, shown(above.Session), above.Owner.PID)
}

func (c *candidate) refuseTicket() error {
	return frame.Errorf(frame.NotResident, "session %s is not the resident session %s that was launched as %s; staying inert",
		shown(c.Session), c.launched.Launch.Session, c.launched.Name)
}

func (c *candidate) refuseTaken() error {
	refusal := refuseTaken(c.wanted)
	refusal.Message = fmt.Sprintf("session %s is refused: %s", shown(c.Session), refusal.Message)
	return refusal
}

func refuseTaken(role *Role) *frame.Error {
	by := "reserved by a launch"
	if role.Held() {
		by = fmt.Sprintf("held by session %s (pid %d)", shown(role.Session), role.Owner.PID)
	} else if role.Process().PID != 0 {
		by = fmt.Sprintf("reserved for an agent that is starting (pid %d)", role.Process().PID)
	}
	return frame.Errorf(frame.RoleTaken, "role %s is %s", role.Name, by).
		WithFix("choose another role, or run `bedsit release %s`", role.Name)
}

func (c *candidate) refuseSeatless() error {
	return frame.Errorf(frame.NotResident, "session %s is not the resident session of any seat of this process, and names no seat of its own; staying inert", shown(c.Session))
}

func refuseReleased(session, role string) error {
	return frame.Errorf(frame.NotResident, "session %s is not the resident session any more: its claim on %s was released; staying inert until a new session starts",
		shown(session), role)
}

// refuseSecond names a way out to a host that gives no reason, since it may
// have replaced its session while no sidecar was there to hear the goodbye.
func (c *candidate) refuseSecond() error {
	refusal := refuseNotResident(c.Session, c.own)
	if c.Origin.Reason == "" {
		refusal.Message += fmt.Sprintf(". If that session is over, run `bedsit release %s`", c.own.Name)
	}
	return refusal
}

func refuseNotResident(session string, role *Role) *frame.Error {
	if session == role.Session {
		return frame.Errorf(frame.NotResident, "this connection of session %s is not the resident session's: the claim has moved since it was opened", shown(session)).
			WithFix("say hello again")
	}
	return frame.Errorf(frame.NotResident, "session %s is not the resident session %s of this process; staying inert", shown(session), shown(role.Session))
}
