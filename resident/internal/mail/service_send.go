package mail

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Outgoing is a draft on its way from a connection's reader, which checks it, to the writer.
type Outgoing struct {
	Draft
	opID     string
	settings Settings
	// IsHandoff makes it a child of the task ParentID, or of the sender's open one.
	IsHandoff bool
	ParentID  string
}

// prepare takes the image, checks the whole, and reads the settings that will guard it.
func (s *Service) prepare(r *core.Request, allowed core.Access, p *Outgoing, image *Image) error {
	p.Image, p.settings = image, s.SettingsFor(r.Client)
	parent := p.ParentID
	if p.IsHandoff {
		parent = "handoff of " + parent
	}
	err := cmp.Or(p.Check(), p.Identify(p.opID, parent))
	if err == nil && len(p.To) <= maxRecipients && slices.ContainsFunc(p.To, frame.IsRemote) {
		s.prepareRemote(r, allowed, &p.Draft, p.settings)
	}
	return err
}

// prepareRemote has the carrier learn of a draft's remote recipients, so that none is refused on old news.
func (s *Service) prepareRemote(r *core.Request, allowed core.Access, d *Draft, settings Settings) {
	var all, remote []string
	for _, to := range d.To {
		to = s.Store.local(to)
		if slices.Contains(all, to) {
			continue
		}
		all = append(all, to)
		if frame.IsRemote(to) {
			remote = append(remote, to)
		}
	}
	d.To = all
	s.Store.Carrier.Prepare(r.Client, remote, d.Kind, func() error {
		return r.Do(allowed, func(_ *ledger.Tx, who core.Caller) (err error) {
			s.Store.UseSettings(settings)
			for _, to := range remote {
				err = cmp.Or(err, s.Store.Permit(who.Role, to, d.Kind))
			}
			return err
		})
	})
}

// SettingsFor reads the settings of a resident's project, for its next job to use.
// It runs in the connection's reader, so a folder that hangs stalls nobody else.
func (s *Service) SettingsFor(c *core.Client) Settings {
	if c.IsCLI { // no setting limits the operator
		return nil
	}
	return s.Store.ReadSettings(c.Project)
}

// submit is the one way by which mail is sent, whatever op or tool asks.
func (s *Service) submit(tx *ledger.Tx, who core.Caller, p *Outgoing) ([]frame.Sent, error) {
	s.Store.UseSettings(p.settings)
	p.From = who.Role
	if p.IsHandoff {
		return s.Store.Handoff(tx, p.ParentID, p.Draft)
	}
	return s.Store.Send(tx, p.Draft)
}

// sendOrAsk answers a tool that sends. If the message needs approval and the
// sender's terminal can ask, the call is held, so that a yes lets it through.
func (s *Service) sendOrAsk(r *core.Request, allowed core.Access, send func(*ledger.Tx, core.Caller) (any, error)) error {
	if !approvals.CanConfirm(r.Client) {
		r.Pipeline(allowed, send)
		return nil
	}
	var result any
	apply := func(tx *ledger.Tx, who core.Caller) (err error) {
		result, err = send(tx, who)
		return err
	}
	err := r.Do(allowed, apply)
	lacking, ok := errors.AsType[*unapproved](err)
	if !ok {
		r.Client.Reply(r.ID, result, err)
		return nil
	}
	r.Strict = false // the arguments have been checked, and are not read again
	return core.Slow(allowed, func(ctx context.Context, c *core.Call, _ struct{}) (any, error) {
		if err := s.awaitApprovals(ctx, c, lacking); err != nil {
			return nil, err
		}
		err := c.Do(apply)
		return result, err
	})(r)
}

func (s *Service) awaitApprovals(ctx context.Context, c *core.Call, lacking *unapproved) error {
	for _, question := range lacking.questions {
		answer, err := s.Store.Approvals.Await(ctx, c, question)
		switch {
		case errors.Is(err, approvals.ErrNotAsked):
			return lacking
		case err != nil:
			return err
		case !answer.Allow:
			return frame.Errorf(lacking.refusal.Code, "%s has broader permissions than you, and the person has denied this message%s", question.To, approvals.Because(answer)).
				WithFix("do not send it again")
		}
	}
	return nil
}

// sendOne serves the ops send and handoff, which have one recipient.
func (s *Service) sendOne(r *core.Request, allowed core.Access, p *Outgoing, encoded *frame.Image) error {
	image, err := DecodeImage(encoded)
	if err != nil {
		return err
	}
	if err := s.prepare(r, allowed, p, image); err != nil {
		return err
	}
	r.Pipeline(allowed, func(tx *ledger.Tx, who core.Caller) (any, error) {
		if r.Client.IsOnlyne {
			s.Onlyne.BeforeSend(tx, r.Client, p)
		}
		sent, err := s.submit(tx, who, p)
		if err != nil {
			return nil, err
		}
		return &sent[0], nil
	})
	return nil
}

func (s *Service) sendOp(r *core.Request) error {
	e, err := core.Decode[frame.Envelope](r)
	if err != nil {
		return err
	}
	var causality frame.Causality
	if e.Causality != nil {
		causality = *e.Causality
	}
	if e.Kind == frame.Completion {
		s.Onlyne.Complete(r, frame.ReportData{TaskID: causality.Task, Outcome: frame.OutcomeDone, Head: e.Body.Head, Details: e.Body.Text})
		return nil
	}
	return s.sendOne(r, core.Actors, &Outgoing{opID: e.OpID, ParentID: causality.ParentTask, Draft: Draft{
		To: []string{e.To.Role.Role}, Kind: e.Kind, Text: e.Body.Text, Deliver: e.Deliver, TaskID: causality.Task, HopBudget: causality.HopBudget,
	}}, e.Body.Image)
}

func (s *Service) handoffOp(r *core.Request) error {
	h, err := core.Decode[frame.Handoff](r)
	if err != nil {
		return err
	}
	p := &Outgoing{opID: h.OpID, IsHandoff: true, ParentID: h.TaskID, Draft: Draft{To: []string{h.To}, Kind: frame.Task, Text: h.Text}}
	return s.sendOne(r, core.Residents, p, h.Image)
}
