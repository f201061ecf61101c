package mail

import (
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/sessions"
)

// route is how a role's mail last went out. It is not stored, and outlives both a rollback and the role's holder.
type route struct {
	pushedTo core.ClientID
	// noMailFile is the role's file under noMailRoot, if it has one.
	noMailFile string
}

// briefing is in the names of the tools that the role's session has.
func (s *Service) briefing(role string) string {
	if s.roles.NewestFunc(role, func(c *core.Client) bool { return c.IsOnlyne }) != nil {
		return s.Store.briefing(role, s.Onlyne.ToolNames())
	}
	return s.Store.briefing(role, toolNames)
}

// Standing returns a role's briefing and its count of unread mail.
func (s *Service) Standing(role string) frame.Standing {
	return frame.Standing{Prose: s.briefing(role), Unread: s.Store.Unread(role)}
}

// updateClients brings a role's connections up to date at the end of a batch that concerned it.
func (s *Service) updateClients(tx *ledger.Tx, b *box) {
	s.MarkChanged()
	b.removeNoMailFile()
	role := s.Claims.Role(b.role)
	if role == nil || !role.Held() {
		return
	}
	pushTo := s.roles.Newest(b.role, frame.CanInject)
	if pushTo != nil && !role.Leaving {
		s.deliver(tx, b, pushTo)
	}
	for _, c := range s.roles.Clients(b.role) {
		if !c.Can(frame.CanStanding) || !s.Claims.Holds(c.Grant) || c.Out.Room() <= 0 {
			continue
		}
		now := s.Standing(b.role)
		if now != c.Standing {
			c.Standing = now
			c.Push(tx, frame.OpStanding, now)
		}
	}
	if s.followers[role.Owner.Process] != nil {
		s.tellFollowers(tx, role.Owner.Process, s.seat(role))
	}
}

// deliver pushes as much mail as the connection has room for.
func (s *Service) deliver(tx *ledger.Tx, b *box, c *core.Client) {
	if b.pushedTo != c.ID && b.pushedTo != 0 {
		s.Store.takeBack(b.role, b.pushedTo)
	}
	b.pushedTo = c.ID
	assigns, more := s.Store.push(tx, b.role, c.ID, c.Out.Room(), c.MaxText)
	prose := ""
	if len(assigns) > 0 && !c.Can(frame.Lean) {
		prose = s.briefing(b.role)
	}
	for i := range assigns {
		assigns[i].Prose = prose
		c.Push(tx, frame.OpAssign, &assigns[i])
	}
	if more {
		c.NotifyWhenDrained(tx)
	}
}

// noMailRoot holds an empty file for each busy role that is known to have no
// mail, which spares the hook after each tool call a connection.
func (s *Service) noMailRoot() string { return filepath.Join(s.Place.Home, "quiet") }

// markNoMail returns the path of a role's file, or "" if it cannot be made.
func (s *Service) markNoMail(role string) string {
	b := s.Store.box(role)
	if b.noMailFile != "" {
		return b.noMailFile
	}
	path := filepath.Join(s.noMailRoot(), sessions.ShortName(role))
	if os.MkdirAll(s.noMailRoot(), 0o700) == nil && os.WriteFile(path, nil, 0o600) == nil {
		b.noMailFile = path
	}
	return b.noMailFile
}

// removeNoMailFile runs before the answer to whatever concerned the role, so no hook after a send can miss it.
func (r *route) removeNoMailFile() {
	if r.noMailFile != "" {
		_ = os.Remove(r.noMailFile) // at worst the mail waits for the turn's end
		r.noMailFile = ""
	}
}
