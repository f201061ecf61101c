package resident

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// parcel is a draft on its way from a connection's reader, which checks it, to the writer.
type parcel struct {
	mail.Draft
	opID     string
	settings mail.Settings
	// handoff makes it a child of the task named by parent, or of the sender's open one.
	handoff bool
	parent  string
}

// check takes the image, checks the whole, and reads the settings that will guard it.
func (p *parcel) check(c *conn, image *mail.Image) error {
	p.Image, p.settings = image, c.readSettings()
	if p.handoff {
		return cmp.Or(p.Check(), p.Identify(p.opID, "handoff of "+p.parent))
	}
	return cmp.Or(p.Check(), p.Identify(p.opID, p.parent))
}

// readSettings reads the settings of a resident's project, for its next job to use.
// It runs in the connection's reader, so a folder that hangs stalls nobody else.
func (c *conn) readSettings() mail.Settings {
	if c.isCLI { // no setting limits the operator
		return nil
	}
	return c.s.mail.ReadSettings(c.project)
}

// post is the one way by which mail is sent, whatever op or tool asks.
func (s *sidecar) post(tx *ledger.Tx, who caller, p *parcel) ([]frame.Sent, error) {
	s.mail.UseSettings(p.settings)
	p.From, p.Advise = who.Role, func(sent *frame.Sent, held bool) { s.advise(tx, sent, held, p) }
	if p.handoff {
		return s.mail.Handoff(tx, p.parent, p.Draft)
	}
	return s.mail.Send(tx, p.Draft)
}

// advise tells the sender how the recipient stands, and interrupts it if that was asked.
func (s *sidecar) advise(tx *ledger.Tx, sent *frame.Sent, held bool, p *parcel) {
	role := s.claims.Role(sent.To)
	if role == nil { // the operator
		sent.State = frame.Idle
		return
	}
	sent.State = s.state(role)
	switch {
	case held:
		s.event(tx, frame.EventHeld, sent.To, "mail from "+p.From+" to "+sent.To+" is held: agents have woken each other 16 times with no person between")
	case sent.State == frame.Starting:
		sent.Queued, sent.Remark = true, strings.TrimSpace(sent.To+" is starting. "+sent.Remark)
	case sent.State == frame.Offline || sent.State == frame.Disconnected:
		sent.Queued, sent.Remark = true, strings.TrimSpace(sent.To+" is "+string(sent.State)+", and gets it when it is back. "+sent.Remark)
	case p.Deliver != frame.DeliverInterrupt || sent.State == frame.Idle || sent.Remark != "":
	default:
		if c := s.newest(sent.To, interrupts); c == nil {
			sent.Remark = sent.To + "'s host cannot be interrupted; it gets the message between tool calls."
		} else if s.newest(sent.To, injects) == nil { // a host that is pushed mail interrupts as it delivers
			c.push(tx, frame.OpInterrupt, frame.Interrupt{From: p.From})
		}
	}
}

// postOne serves the ops send and handoff, which have one recipient.
func postOne(r *request, allowed access, p *parcel, encoded *frame.Image) error {
	image, err := mail.DecodeImage(encoded)
	if err != nil {
		return err
	}
	if err := p.check(r.conn, image); err != nil {
		return err
	}
	r.pipeline(allowed, func(tx *ledger.Tx, who caller) (any, error) {
		r.conn.s.beforeOnlyneSend(tx, r.conn, p)
		sent, err := r.conn.s.post(tx, who, p)
		if err != nil {
			return nil, err
		}
		return &sent[0], nil
	})
	return nil
}

func sendOp(r *request) error {
	e, err := decode[frame.Envelope](r)
	if err != nil {
		return err
	}
	var causality frame.Causality
	if e.Causality != nil {
		causality = *e.Causality
	}
	if e.Kind == frame.Completion {
		completeOp(r, frame.ReportData{TaskID: causality.Task, Outcome: frame.OutcomeDone, Head: e.Body.Head, Details: e.Body.Text})
		return nil
	}
	return postOne(r, actors, &parcel{opID: e.OpID, parent: causality.ParentTask, Draft: mail.Draft{
		To: []string{e.To.Role.Role}, Kind: e.Kind, Text: e.Body.Text, Deliver: e.Deliver, TaskID: causality.Task, HopBudget: causality.HopBudget,
	}}, e.Body.Image)
}

func handoffOp(r *request) error {
	h, err := decode[frame.Handoff](r)
	if err != nil {
		return err
	}
	p := &parcel{opID: h.OpID, handoff: true, parent: h.TaskID, Draft: mail.Draft{To: []string{h.To}, Kind: frame.Task, Text: h.Text}}
	return postOne(r, residents, p, h.Image)
}

func ack(r *request) error {
	args, err := decode[frame.Ack](r)
	if err == nil {
		r.pipeline(actors, func(tx *ledger.Tx, who caller) (any, error) {
			if s := r.conn.s; !s.deferOnlyneReceipt(r.conn, args) {
				s.mail.Ack(tx, who.Role, args)
			}
			return nil, nil
		})
	}
	return err
}

func activity(r *request) error {
	args, err := decode[frame.Activity](r)
	if err != nil {
		return err
	}
	if !slices.Contains([]frame.State{"", frame.Idle, frame.Busy, frame.Blocked}, args.State) {
		return frame.Invalidf("state", "the state is %q; use idle, busy or blocked", safetext.Cut(string(args.State), 40))
	}
	s, c, cwd := r.conn.s, r.conn, folder(args.Cwd)
	var settings mail.Settings
	if args.Prompt != nil { // so that each turn's briefing is up to date
		settings = c.readSettings()
	}
	var pulled frame.Pulled
	apply := func(tx *ledger.Tx, who caller) error {
		if err := s.claims.Declare(c.grant, args.Permissions, cwd); err != nil {
			return err
		}
		s.mail.UseSettings(settings)
		pulled = s.act(tx, r, who.Role, args)
		return nil
	}
	if args.Pull == nil { // the writer answers, in order with what it pushes
		_ = r.run(residents, func(tx *ledger.Tx, who caller) (any, error) { return &pulled, apply(tx, who) })
		return nil
	}
	if err := r.do(residents, apply); err != nil {
		return err
	}
	for i := range pulled.Mail {
		m := &pulled.Mail[i]
		m.Text, m.Attachments = s.mail.SaveAttachments(s.ledger, m.Text, m.Attachments)
	}
	c.reply(r.id, pulled, nil)
	return nil
}

// act records a session's activity. A nudge goes in the answer to a pull, and is pushed otherwise.
func (s *sidecar) act(tx *ledger.Tx, r *request, role string, a frame.Activity) frame.Pulled {
	c, courier := r.conn, s.newest(role, injects)
	pulled := s.mail.Activity(tx, role, a, c.id, a.Pull != nil || courier != nil)
	if a.State == frame.Busy && a.Pull != nil && len(pulled.Mail) == 0 {
		pulled.Quiet = s.markQuiet(role)
	}
	if pulled.Nudge != "" && a.Pull == nil {
		nudge := frame.Nudge{TaskID: s.mail.OpenTask(role), Text: pulled.Nudge}
		pulled.Nudge = ""
		if courier == c {
			// Ahead of the answer, on which a headless host exits.
			r.preface = &frame.Request{Op: frame.OpNudge, Args: nudge}
		} else {
			courier.push(tx, frame.OpNudge, nudge)
		}
	}
	return pulled
}

func history(s *sidecar, tx *ledger.Tx, who caller, q frame.LogQuery) (frame.Page, error) {
	among, err := s.rolesIn(who, q.Project)
	if err != nil {
		return frame.Page{}, err
	}
	if err := cmp.Or(s.checkAddress(q.Role), s.checkAddress(q.With)); err != nil {
		return frame.Page{}, err
	}
	return s.mail.Log(tx, mail.Query{LogQuery: q, Among: among})
}

// checkAddress refuses a filter that names nobody, so that a slip does not read as an empty history.
func (s *sidecar) checkAddress(name string) error {
	if name == "" || name == frame.Operator || name == frame.Sidecar {
		return nil
	}
	_, err := s.mail.Lookup(name)
	return err
}
