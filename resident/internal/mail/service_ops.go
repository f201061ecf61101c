package mail

import (
	"cmp"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
)

func (s *Service) ack(r *core.Request) error {
	args, err := core.Decode[frame.Ack](r)
	if err == nil {
		r.Pipeline(core.Actors, func(tx *ledger.Tx, who core.Caller) (any, error) {
			if !r.Client.IsOnlyne || !s.Onlyne.DefersReceipt(r.Client, args) {
				s.Store.Ack(tx, who.Role, args)
			}
			return nil, nil
		})
	}
	return err
}

func (s *Service) activity(r *core.Request) error {
	args, err := core.Decode[frame.Activity](r)
	if err != nil {
		return err
	}
	if !slices.Contains([]frame.State{"", frame.Idle, frame.Busy, frame.Blocked}, args.State) {
		return frame.Invalidf("state", "the state is %q", safetext.Cut(string(args.State), 40)).WithFix("use idle, busy or blocked")
	}
	c, cwd := r.Client, paths.Resolve(args.Cwd)
	var settings Settings
	if args.Prompt != nil { // so that each turn's briefing is up to date
		settings = s.SettingsFor(c)
	}
	var pulled frame.Pulled
	apply := func(tx *ledger.Tx, who core.Caller) error {
		if err := s.Claims.Declare(c.Grant, args.Permissions, cwd); err != nil {
			return err
		}
		s.Store.UseSettings(settings)
		pulled = s.Activity(tx, r, who.Role, args)
		return nil
	}
	if args.Pull == nil { // the writer answers, in order with what it pushes
		_ = r.Run(core.Residents, func(tx *ledger.Tx, who core.Caller) (any, error) { return &pulled, apply(tx, who) })
		return nil
	}
	if err := r.Do(core.Residents, apply); err != nil {
		return err
	}
	for i := range pulled.Mail {
		m := &pulled.Mail[i]
		m.Text, m.Attachments = s.Store.SaveAttachments(s.Ledger, m.Text, m.Attachments)
	}
	c.Reply(r.ID, pulled, nil)
	return nil
}

// Activity records a session's activity. A nudge goes in the answer to a pull, and is pushed otherwise.
func (s *Service) Activity(tx *ledger.Tx, r *core.Request, role string, a frame.Activity) frame.Pulled {
	c, pushClient := r.Client, s.roles.Newest(role, frame.CanInject)
	pulled := s.Store.Activity(tx, role, a, c.ID, a.Pull != nil || pushClient != nil)
	if a.State == frame.Busy && a.Pull != nil && len(pulled.Mail) == 0 {
		pulled.Quiet = s.markNoMail(role)
	}
	if pulled.Nudge != "" && a.Pull == nil {
		nudge := frame.Nudge{TaskID: s.Store.OpenTask(role), Text: pulled.Nudge}
		pulled.Nudge = ""
		if pushClient == c {
			// Ahead of the answer, on which a headless host exits.
			r.Preface = &frame.Request{Op: frame.OpNudge, Args: nudge}
		} else {
			pushClient.Push(tx, frame.OpNudge, nudge)
		}
	}
	return pulled
}

func (s *Service) history(tx *ledger.Tx, who core.Caller, q frame.LogQuery) (frame.Page, error) {
	among, err := s.projects.Roles(who, q.Project)
	if err != nil {
		return frame.Page{}, err
	}
	q.Role, q.With = s.Store.local(q.Role), s.Store.local(q.With)
	if err := cmp.Or(s.checkAddress(tx, q.Role), s.checkAddress(tx, q.With)); err != nil {
		return frame.Page{}, err
	}
	return s.Store.Log(tx, Query{LogQuery: q, Among: among})
}

// checkAddress refuses a filter that names nobody, so that a slip does not read as an empty history.
func (s *Service) checkAddress(tx *ledger.Tx, name string) error {
	if name == frame.Sidecar || frame.IsRemote(name) && s.Store.haveMail(tx, name, "") {
		return nil
	}
	return s.Store.checkSender(name)
}

// quickWithProject is [core.Quick] for arguments that may name a project. Its path is resolved first, off the writer.
func quickWithProject[Args, Data any](s *Service, allowed core.Access, apply func(*ledger.Tx, core.Caller, Args) (Data, error), projectOf func(*Args) *string) core.Handler {
	return func(r *core.Request) error {
		args, err := core.Decode[Args](r)
		if err == nil {
			err = project.ResolveArg(r, allowed, projectOf(&args))
		}
		if err != nil {
			return err
		}
		settings := s.SettingsFor(r.Client)
		_ = r.Run(allowed, func(tx *ledger.Tx, who core.Caller) (any, error) {
			s.Store.UseSettings(settings)
			return apply(tx, who, args)
		})
		return nil
	}
}

func (s *Service) cancel(tx *ledger.Tx, _ core.Caller, args frame.Cancel) (frame.Completed, error) {
	if args.Role != "" {
		return s.Store.Clear(tx, args.Role, args.Reason)
	}
	return s.Store.Cancel(tx, args.ID, args.Reason)
}

func (s *Service) allow(tx *ledger.Tx, who core.Caller, args frame.Allow) (list frame.Allowances, err error) {
	if args.Allowance != (frame.Allowance{}) { // without one, it only lists them
		if err := who.RefuseAllowing(); err != nil {
			return list, err
		}
	}
	args.From, args.To = s.Store.local(args.From), s.Store.local(args.To)
	if args.Project != "" {
		args.Project, err = s.projects.Find(who, args.Project)
		if err != nil {
			return list, err
		}
	}
	list.Allowances, err = s.Store.Allow(tx, args)
	return list, err
}
