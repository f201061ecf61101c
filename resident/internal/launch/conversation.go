package launch

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

// launchOfSession returns the launch in which a conversation began.
func launchOfSession(tx *ledger.Tx, session string) (Record, bool) {
	return first(load(tx, `SELECT record FROM launched_sessions WHERE id = ?`, session))
}

// awaitsFirstTurn is true if a launched conversation is still empty.
func awaitsFirstTurn(tx *ledger.Tx, session string) bool {
	return tx.Int(`SELECT count(*) FROM launched_sessions WHERE id = ? AND NOT had_turn`, session) > 0
}

// isHolder is true if the hello's session has its claim already, as it has with every hook.
func (s *Feature) isHolder(h *claim.Hello) bool {
	return slices.ContainsFunc(s.Claims.HeldBy(h.Lineage[0]), func(r *claim.Role) bool { return r.Session == h.Session })
}

// limitConversation gives a launched conversation its ceiling and launcher, however it is opened.
func (s *Feature) limitConversation(tx *ledger.Tx, claiming *roles.Claiming) {
	h := &claiming.Hello
	if s.isHolder(h) {
		return
	}
	if r, found := launchOfSession(tx, h.Session); found {
		h.Ceiling, h.LaunchedBy = h.Ceiling.Within(r.Modes), r.Above[0]
	}
}

// followArrival keeps a role's launch in step with the session that has just taken the role.
func (s *Feature) followArrival(tx *ledger.Tx, a roles.Arrival) {
	role, process := s.Claims.Role(a.Role), peer.Process(a.Owner.Process)
	r, _ := Latest(tx, a.Role)
	switch {
	case r.State == frame.LaunchStarting && !r.Stopped && !a.Replaces:
		r.State, r.Mounted = frame.LaunchRunning, process
	case r.State != frame.LaunchRunning || r.Mounted != process:
		began, found := launchOfSession(tx, a.Session)
		if !found {
			delete(s.workers, a.Role)
			return
		}
		r = s.resumedByHand(tx, began, role)
	case r.ByHand && role.LaunchedBy == "": // its person has gone back to a conversation of their own
		s.endByHand(tx, r, true)
		return
	}
	r.Session = cmp.Or(a.Session, r.Session)
	r.Save(tx)
	s.workers[r.Role] = r
	// An older conversation that a person opens in a launched terminal stays theirs.
	if a.Claimed() && (!a.Replaces || a.Reason != frame.Resume) {
		tx.Exec(`INSERT OR IGNORE INTO launched_sessions VALUES (?, ?, ?)`, a.Session, a.Reason == frame.Fork, r.encode())
	}
}

// resumedByHand returns the launch that stands for a launched conversation in a host which a person started.
func (s *Feature) resumedByHand(tx *ledger.Tx, began Record, role *claim.Role) Record {
	r := s.successor(began)
	r.Role, r.State, r.ByHand, r.Modes = role.Name, frame.LaunchRunning, true, role.Ceiling.Within(began.Modes)
	r.Mounted, r.Seat = peer.Process(role.Owner.Process), role.Owner.Seat
	r.TaskID = s.mail.OpenTask(role.Name)
	if role.Cwd != "" && role.Cwd != r.Dir {
		r.Dir, r.Worktree, r.Branch = role.Cwd, "", ""
		r.Port, r.Missing, r.Readiness = 0, nil, ""
	}
	s.announce(tx, r)
	return r
}

// successor returns a new launch that carries on from an earlier one, with no process or terminal yet.
func (s *Feature) successor(earlier Record) Record {
	request := NewRequest(earlier.Role, "", "")
	r := Record{
		Launched: earlier.Launched, ID: request.ID(0), Request: request, Above: earlier.Above,
		Ticket: rand.Text(), Session: earlier.Session, FirstMark: earlier.Mark(), Readiness: earlier.Readiness,
	}
	r.Land = r.Land && s.mail.IsOpen(r.TaskID)
	r.State, r.Resumed, r.ByHand, r.Tmux, r.Log = frame.LaunchStarting, true, false, "", logPath(s.Place.Home, r.ID)
	return r
}

// followDeparture ends a launch that has no supervisor to watch.
func (s *Feature) followDeparture(tx *ledger.Tx, left roles.Departure) {
	r, _ := Latest(tx, left.Name)
	if r.ByHand && r.State.Live() {
		s.endByHand(tx, r, left.Why == roles.HasQuit)
	}
}

func (s *Feature) endByHand(tx *ledger.Tx, r Record, quit bool) {
	r.State, r.Quit = frame.LaunchEnded, quit
	s.saveEnded(tx, r)
}

// followActivity notes what a resume or a launch will need: the model, and whether there has been a turn.
func (s *Feature) followActivity(tx *ledger.Tx, report mail.Report) {
	role := s.Claims.Role(report.Role)
	if role == nil {
		return
	}
	if report.Model != "" && report.Model != role.Model && launcher.CheckModel(report.Model) == nil {
		s.Claims.DeclareModel(role.Name, report.Model)
		r, _ := Latest(tx, role.Name)
		if r.State == frame.LaunchRunning {
			r.Model = report.Model
			r.Save(tx)
		}
	}
	inTurn := report.State == frame.Busy || report.Prompt != nil
	if inTurn && role.LaunchedBy != "" && awaitsFirstTurn(tx, role.Session) {
		tx.Exec(`UPDATE launched_sessions SET had_turn = 1 WHERE id = ?`, role.Session)
	}
}
