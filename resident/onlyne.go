package resident

// This file holds all that is done only for Onlyne's own plugin for pi. The
// plugin speaks the base protocol: it declares no prompts, reports its turns
// only while it has a task, and cannot be told that a task has ended.

import (
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

const onlyneTools = "onlyne_send gives a note or a task, whose reply or result comes as mail; onlyne_handoff gives part of your task to another agent; onlyne_complete ends your task"

// onlynePause is how long after its last mail a send counts as prompted by a
// person. The plugin gives no better sign while it has no task.
const onlynePause = time.Minute

// onlynePlugin is what is known of the plugin in a role's session. It is not stored.
type onlynePlugin struct {
	// parting is the reason of a goodbye after which a new instance is expected.
	parting frame.Reason
	// queued are the notes that it confirmed in mid-turn, which pi shows only after that turn.
	queued []string
	// woken is true from mail or a nudge until the turn that follows is reported.
	woken    bool
	lastMail time.Time
	// begun is the task that the model is known to have been shown, and reported the one that the plugin last completed.
	begun, reported string
}

// isOnlyne tells the plugin by a capability that bedsit's own adapters lack, or by its heartbeats.
func isOnlyne(c *conn) bool { return c.can("report") || c.watermark > 0 }

// onlyneDetach translates the reason of a goodbye, and reports whether it ends
// the session. The plugin's does not while another connection declares that session.
func (s *sidecar) onlyneDetach(c *conn, given frame.Reason) (reason frame.Reason, ends bool) {
	why, fromPlugin := strings.CutPrefix(string(given), "pi:")
	if !fromPlugin {
		return given, true
	}
	if s.newest(c.grant.Role, func(other *conn) bool { return other != c && injects(other) }) != nil {
		return given, false
	}
	reason = frame.Reason(why)
	if s.claims.Holds(c.grant) && (reason.IsReplacement() || reason == frame.Reload) {
		s.presenceOf(c.grant.Role).onlyne = onlynePlugin{parting: reason}
	}
	return reason, true
}

// completeOnlyneHello gives the plugin's new instance the reason that only its predecessor's goodbye named.
func (s *sidecar) completeOnlyneHello(_ *conn, h *claim.Hello) {
	for _, role := range s.claims.HeldBy(h.Lineage[0]) {
		if role.Leaving && h.Origin.Reason == "" {
			h.Origin.Reason = s.presenceOf(role.Name).onlyne.parting
		}
	}
}

// resumeOnlyne assigns the open task again to a new instance under the old
// session id. It knows of no task, and so could not complete it.
func (s *sidecar) resumeOnlyne(tx *ledger.Tx, role string) {
	if plugin := &s.presenceOf(role).onlyne; plugin.parting != "" {
		plugin.parting = ""
		s.mail.Arrived(tx, role, true)
	}
}

// deferOnlyneReceipt reports whether a receipt must wait for the turn's end.
// If the session is replaced before that, the note goes to its successor.
func (s *sidecar) deferOnlyneReceipt(c *conn, ack frame.Ack) bool {
	if !isOnlyne(c) || ack.Accepted != nil && !*ack.Accepted {
		return false
	}
	role := c.grant.Role
	plugin, idle := &s.presenceOf(role).onlyne, s.mail.State(role) == frame.Idle
	plugin.woken, plugin.lastMail = plugin.woken || idle, time.Now()
	isTask := ack.TaskID == s.mail.OpenTask(role)
	if isTask && idle {
		plugin.begun = ack.TaskID
	}
	if idle || isTask { // an open task is assigned again to a successor anyway
		return false
	}
	if !slices.Contains(plugin.queued, ack.TaskID) && len(plugin.queued) < frame.MaxUnread {
		plugin.queued = append(plugin.queued, ack.TaskID)
	}
	return true
}

// confirmQueued follows the end of a turn, when pi shows what it had queued.
func (s *sidecar) confirmQueued(tx *ledger.Tx, role string) {
	plugin := &s.presenceOf(role).onlyne
	for _, id := range plugin.queued {
		s.mail.Ack(tx, role, frame.Ack{TaskID: id})
	}
	plugin.woken, plugin.queued = len(plugin.queued) > 0, nil
}

// beforeOnlyneSend makes up for what the plugin does not know: that a person spoke, and which task is open.
func (s *sidecar) beforeOnlyneSend(tx *ledger.Tx, c *conn, p *parcel) {
	if !isOnlyne(c) {
		return
	}
	role := c.grant.Role
	plugin := &s.presenceOf(role).onlyne
	if !plugin.lastMail.IsZero() && time.Since(plugin.lastMail) > onlynePause && s.mail.State(role) == frame.Idle {
		tx.Aside(func() { s.mail.PersonSpoke(tx, role) })
	}
	if p.handoff {
		p.parent = s.onlyneTask(tx, role, p.parent)
	}
}

// onlyneTask returns the task that the model means. The plugin names the oldest
// that it has not completed itself, even if that one has ended in another way.
func (s *sidecar) onlyneTask(tx *ledger.Tx, role, named string) string {
	plugin, open := &s.presenceOf(role).onlyne, s.mail.OpenTask(role)
	if open != "" && open == plugin.begun && named != plugin.reported && s.mail.HasEnded(tx, role, named) {
		return open
	}
	return named
}

func completeOp(r *request, data frame.ReportData) {
	s, c := r.conn.s, r.conn
	r.pipeline(residents, func(tx *ledger.Tx, who caller) (any, error) {
		plugin, named := &s.presenceOf(who.Role).onlyne, data.TaskID
		data.TaskID = s.onlyneTask(tx, who.Role, named)
		done, err := s.mail.Complete(tx, who.Role, data, mail.Retry{})
		if err != nil {
			return nil, err
		}
		open := s.mail.OpenTask(who.Role)
		if done.AlreadySettled == nil {
			plugin.begun = open // no other task is left for the model to mean
		} else if named != plugin.reported && s.mail.PassOnLateResult(tx, who.Role, data) {
			done.AlreadySettled.Head += ". Your result is passed on as a note"
			if open != "" {
				done.AlreadySettled.Head += ". Task " + open + " is still open: call onlyne_complete again when that one is finished"
			}
		}
		plugin.reported = named
		// The plugin beats only while it has a task, so it may never report this turn's end.
		if c.watermark > 0 && open == "" {
			s.confirmQueued(tx, who.Role)
			s.mail.Activity(tx, who.Role, frame.Activity{State: frame.Idle}, c.id, false)
		}
		return done, nil
	})
}

func report(r *request) error {
	args, err := decode[frame.Report](r)
	if err != nil {
		return err
	}
	c := r.conn
	switch args.Kind {
	case frame.ReportComplete:
		completeOp(r, args.Data)
	case frame.ReportHeartbeat, frame.ReportReady, frame.ReportFault:
		settings := c.readSettings()
		r.pipeline(residents, func(tx *ledger.Tx, who caller) (any, error) {
			c.s.mail.UseSettings(settings)
			// A beat at or below the watermark is old news.
			seen, isNews := args.Data.Observed, args.Data.Seq == 0 || args.Data.Seq > c.watermark
			if args.Kind == frame.ReportHeartbeat && seen != nil && isNews {
				c.s.heartbeat(tx, r, who.Role, seen.Agent == "idle")
				c.watermark = args.Data.Seq
			}
			return nil, nil
		})
	default:
		return frame.Invalidf("kind", "the kind is %q; use complete, heartbeat, ready or fault", safetext.Cut(string(args.Kind), 40))
	}
	return nil
}

func (s *sidecar) heartbeat(tx *ledger.Tx, r *request, role string, idle bool) {
	plugin, wasIdle := &s.presenceOf(role).onlyne, s.mail.State(role) == frame.Idle
	if !idle {
		// Only a person starts a turn that no mail started. A connection's first beat may fall in mid-turn.
		if wasIdle && !plugin.woken && r.conn.watermark > 0 {
			s.mail.PersonSpoke(tx, role)
		}
		s.act(tx, r, role, frame.Activity{State: frame.Busy})
		return
	}
	if !wasIdle {
		s.confirmQueued(tx, role)
	}
	s.act(tx, r, role, frame.Activity{State: frame.Idle})
	if !wasIdle {
		plugin.begun = s.mail.OpenTask(role)
		plugin.woken = r.preface != nil // a nudge
	}
}
