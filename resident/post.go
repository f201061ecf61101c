package resident

import (
	"cmp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// parcel is a draft on its way from a connection's reader, which checks it, to the writer.
type parcel struct {
	mail.Draft
	opID string
	// handoff makes it a child of the task named by parent, or of the sender's open one.
	handoff bool
	parent  string
}

// seal takes the result of reading the image, and checks the whole.
func (p *parcel) seal(image *mail.Image, err error) error {
	if p.Image = image; err != nil {
		return err
	}
	if p.handoff {
		return cmp.Or(p.Check(), p.Identify(p.opID, "handoff of "+p.parent))
	}
	return cmp.Or(p.Check(), p.Identify(p.opID, p.parent))
}

// post is the one way by which mail is sent, whatever op or tool asks.
func (s *sidecar) post(tx *ledger.Tx, who caller, p *parcel) ([]frame.Sent, error) {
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
	switch sent.State = s.state(role); {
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

// postOne serves the stock ops, which have one recipient.
func postOne(r *request, allowed access, p *parcel, image *frame.Image) error {
	if err := p.seal(mail.DecodeImage(image)); err != nil {
		return err
	}
	r.pipeline(allowed, func(tx *ledger.Tx, who caller) (any, error) {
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
		completeOp(r, frame.ReportData{TaskID: causality.Task, Outcome: frame.Done, Head: e.Body.Head, Details: e.Body.Text})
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

func completeOp(r *request, data frame.ReportData) {
	r.pipeline(residents, func(tx *ledger.Tx, who caller) (any, error) {
		office := r.conn.s.mail
		done, err := office.Complete(tx, who.Role, data, mail.Retry{})
		// The stock plugin beats only while it has a task, so it will never report this turn's end.
		if err == nil && r.conn.watermark > 0 && office.OpenTask(who.Role) == "" {
			office.Activity(tx, who.Role, frame.Activity{State: frame.Idle}, r.conn.id, false)
		}
		return done, err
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
		r.pipeline(residents, func(tx *ledger.Tx, who caller) (any, error) {
			// A beat at or below the watermark is old news.
			if seen := args.Data.Observed; args.Kind == frame.ReportHeartbeat && seen != nil && (args.Data.Seq == 0 || args.Data.Seq > c.watermark) {
				c.watermark = args.Data.Seq
				state := frame.Busy
				if seen.Agent == "idle" {
					state = frame.Idle
				}
				c.s.act(tx, r, who.Role, frame.Activity{State: state})
			}
			return nil, nil
		})
	default:
		return frame.Invalidf("kind", "the kind is %q; use complete, heartbeat, ready or fault", frame.Cut(string(args.Kind), 40))
	}
	return nil
}

func ack(r *request) error {
	args, err := decode[frame.Ack](r)
	if err == nil {
		r.pipeline(residents, func(tx *ledger.Tx, who caller) (any, error) {
			r.conn.s.mail.Ack(tx, who.Role, args)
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
		return frame.Invalidf("state", "the state is %q; use idle, busy or blocked", frame.Cut(string(args.State), 40))
	}
	c, cwd := r.conn, folder(args.Cwd)
	_ = r.run(residents, func(tx *ledger.Tx, who caller) (any, error) {
		if err := c.s.claims.Declare(c.grant, args.Permissions, cwd); err != nil {
			return nil, err
		}
		c.s.mail.Reconsider(tx, who.Role)
		return c.s.act(tx, r, who.Role, args), nil
	})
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
		if pulled.Nudge = ""; courier == c {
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
