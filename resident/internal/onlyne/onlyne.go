// Package onlyne holds all that is done only for Onlyne's own plugin for pi. The
// plugin speaks the base protocol: it declares no prompts, reports its turns
// only while it has a task, and cannot be told that a task has ended.
package onlyne

import (
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

type support struct {
	*core.Sidecar
	roles   *roles.Roles
	service *mail.Service
	mail    *mail.Store
	plugins map[string]*pluginState // by role
	// lastBeat is the number of each connection's newest heartbeat.
	lastBeat map[*core.Client]int64
}

// Register adds the support for Onlyne's plugin to a sidecar.
func Register(sidecar *core.Sidecar, holders *roles.Roles, service *mail.Service) {
	s := &support{Sidecar: sidecar, roles: holders, service: service, mail: service.Store, plugins: map[string]*pluginState{}, lastBeat: map[*core.Client]int64{}}
	service.Onlyne = s
	s.AddOp(frame.OpReport, s.report)
	s.AddOp(frame.OpRegister, core.Quick(core.Residents, register))
	s.ClientClosed.Subscribe(func(c *core.Client) { delete(s.lastBeat, c) })
	holders.Claiming.Subscribe(s.completeHello)
	holders.Arrived.Subscribe(func(_ *ledger.Tx, a roles.Arrival) { delete(s.plugins, a.Role) })
	holders.Welcomed.Subscribe(s.welcomed)
	holders.Detaching.Subscribe(s.detaching)
}

func register(_ *ledger.Tx, _ core.Caller, args frame.Register) (frame.Registered, error) {
	return frame.Registered{Registered: args.SessionID}, nil
}

func (s *support) ToolNames() string { return toolNames }

func (s *support) pluginOf(role string) *pluginState {
	if s.plugins[role] == nil {
		s.plugins[role] = &pluginState{}
	}
	return s.plugins[role]
}

// recognize tells the plugin by a capability that bedsit's own adapters lack, or by its heartbeats.
func (s *support) recognize(c *core.Client) { c.IsOnlyne = c.Can("report") || s.lastBeat[c] > 0 }

// detaching translates the reason of the plugin's detach, which does not end the session while another connection declares it.
func (s *support) detaching(d *roles.Detaching) {
	why, fromPlugin := strings.CutPrefix(string(d.Reason), "pi:")
	if !fromPlugin {
		return
	}
	c := d.Client
	if s.roles.NewestFunc(c.Grant.Role, func(other *core.Client) bool { return other != c && other.Can(frame.CanInject) }) != nil {
		d.KeepsSession = true
		return
	}
	d.Reason = frame.Reason(why)
	if s.Claims.Holds(c.Grant) && (d.Reason.IsReplacement() || d.Reason == frame.Reload) {
		s.plugins[c.Grant.Role] = &pluginState{detached: d.Reason}
	}
}

// completeHello gives the plugin's new instance the reason that only its predecessor's detach named.
func (s *support) completeHello(_ *ledger.Tx, claiming *roles.Claiming) {
	h := &claiming.Hello
	for _, role := range s.Claims.HeldBy(h.Lineage[0]) {
		if role.Leaving && h.Origin.Reason == "" {
			h.Origin.Reason = s.pluginOf(role.Name).detached
		}
	}
}

// welcomed assigns the open task again to a new instance under the old
// session id. It knows of no task, and so could not complete it.
func (s *support) welcomed(tx *ledger.Tx, c *core.Client) {
	s.recognize(c)
	role := c.Grant.Role
	plugin := s.plugins[role]
	if plugin != nil && plugin.detached != "" && c.Can(frame.CanInject) && s.Claims.Holds(c.Grant) && !s.Claims.Role(role).Leaving {
		plugin.detached = ""
		s.mail.Arrived(tx, role, true)
	}
}

const toolNames = "onlyne_send gives a note or a task, whose reply or result comes as mail; onlyne_handoff gives part of your task to another agent; onlyne_complete ends your task"

// personPause is how long after its last mail a send counts as prompted by a
// person. The plugin gives no better sign while it has no task.
const personPause = time.Minute

// pluginState is what is known of the plugin in a role's session. It is not stored.
type pluginState struct {
	// detached is the reason of a detach after which a new instance is expected.
	detached frame.Reason
	// queued are the notes that it confirmed in mid-turn, which pi shows only after that turn.
	queued []string
	// woken is true from mail or a nudge until the turn that follows is reported.
	woken    bool
	lastMail time.Time
	// begun is the task that the model is known to have been shown, and reported the one that the plugin last completed.
	begun, reported string
}

// DefersReceipt reports whether a receipt must wait for the turn's end.
// If the session is replaced before that, the note goes to its successor.
func (s *support) DefersReceipt(c *core.Client, ack frame.Ack) bool {
	if ack.Accepted != nil && !*ack.Accepted {
		return false
	}
	role := c.Grant.Role
	plugin, idle := s.pluginOf(role), s.mail.State(role) == frame.Idle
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
func (s *support) confirmQueued(tx *ledger.Tx, role string) {
	plugin := s.pluginOf(role)
	for _, id := range plugin.queued {
		s.mail.Ack(tx, role, frame.Ack{TaskID: id})
	}
	plugin.woken, plugin.queued = len(plugin.queued) > 0, nil
}

// BeforeSend makes up for what the plugin does not know: that a person spoke, and which task is open.
func (s *support) BeforeSend(tx *ledger.Tx, c *core.Client, p *mail.Outgoing) {
	role := c.Grant.Role
	plugin := s.pluginOf(role)
	if !plugin.lastMail.IsZero() && time.Since(plugin.lastMail) > personPause && s.mail.State(role) == frame.Idle {
		tx.Aside(func() { s.mail.PersonSpoke(tx, role) })
	}
	if p.IsHandoff {
		p.ParentID = s.taskMeant(tx, role, p.ParentID)
	}
}

// taskMeant returns the task that the model means. The plugin names the oldest
// that it has not completed itself, even if that one has ended in another way.
func (s *support) taskMeant(tx *ledger.Tx, role, named string) string {
	plugin, open := s.pluginOf(role), s.mail.OpenTask(role)
	if open != "" && open == plugin.begun && named != plugin.reported && s.mail.HasEnded(tx, role, named) {
		return open
	}
	return named
}

func (s *support) Complete(r *core.Request, data frame.ReportData) {
	c := r.Client
	data.Facts = s.service.FactsFor(r)
	r.Pipeline(core.Residents, func(tx *ledger.Tx, who core.Caller) (any, error) {
		plugin, named := s.pluginOf(who.Role), data.TaskID
		data.TaskID = s.taskMeant(tx, who.Role, named)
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
		if s.lastBeat[c] > 0 && open == "" {
			s.confirmQueued(tx, who.Role)
			s.mail.Activity(tx, who.Role, frame.Activity{State: frame.Idle}, c.ID, false)
		}
		return done, nil
	})
}

func (s *support) report(r *core.Request) error {
	args, err := core.Decode[frame.Report](r)
	if err != nil {
		return err
	}
	c := r.Client
	switch args.Kind {
	case frame.ReportComplete:
		s.Complete(r, args.Data)
	case frame.ReportHeartbeat, frame.ReportReady, frame.ReportFault:
		settings := s.service.SettingsFor(c)
		r.Pipeline(core.Residents, func(tx *ledger.Tx, who core.Caller) (any, error) {
			s.mail.UseSettings(settings)
			// A beat with no higher number than the last is ignored.
			seen, isNews := args.Data.Observed, args.Data.Seq == 0 || args.Data.Seq > s.lastBeat[c]
			if args.Kind == frame.ReportHeartbeat && seen != nil && isNews {
				s.heartbeat(tx, r, who.Role, seen.Agent == "idle")
				s.lastBeat[c] = args.Data.Seq
				s.recognize(c)
			}
			return nil, nil
		})
	default:
		return frame.Invalidf("kind", "the kind is %q", safetext.Cut(string(args.Kind), 40)).
			WithFix("use complete, heartbeat, ready or fault")
	}
	return nil
}

func (s *support) heartbeat(tx *ledger.Tx, r *core.Request, role string, idle bool) {
	plugin, wasIdle := s.pluginOf(role), s.mail.State(role) == frame.Idle
	if !idle {
		// Only a person starts a turn that no mail started. A connection's first beat may fall in mid-turn.
		if wasIdle && !plugin.woken && s.lastBeat[r.Client] > 0 {
			s.mail.PersonSpoke(tx, role)
		}
		s.service.Activity(tx, r, role, frame.Activity{State: frame.Busy})
		return
	}
	if !wasIdle {
		s.confirmQueued(tx, role)
	}
	s.service.Activity(tx, r, role, frame.Activity{State: frame.Idle})
	if !wasIdle {
		plugin.begun = s.mail.OpenTask(role)
		plugin.woken = r.Preface != nil // a nudge
	}
}
