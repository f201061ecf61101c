package mail

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
)

// sendFromTool serves the tools that send, whose image is a file.
func sendFromTool[Data any](s *Service, r *core.Request, allowed core.Access, p *Outgoing, image string, data func([]frame.Sent) Data) error {
	if image != "" && !filepath.IsAbs(image) {
		dir, err := r.CallersFolder(allowed)
		if err != nil {
			return err
		}
		image = filepath.Join(dir, image)
	}
	picture, err := ReadImage(image)
	if err != nil {
		return err
	}
	if err := s.prepare(r, allowed, p, picture); err != nil {
		return err
	}
	return s.sendOrAsk(r, allowed, func(tx *ledger.Tx, who core.Caller) (any, error) {
		sent, err := s.submit(tx, who, p)
		if err != nil {
			return nil, err
		}
		lines := make([]string, len(sent))
		for i, one := range sent {
			lines[i] = wording.Sent(one)
		}
		return frame.Result[Data]{Text: strings.Join(lines, "\n"), Data: data(sent)}, nil
	})
}

func (s *Service) sendTool(r *core.Request) error {
	args, err := core.Decode[frame.SendArgs](r)
	if err != nil {
		return err
	}
	p := &Outgoing{opID: r.OpID, Draft: Draft{To: args.To.List(), Kind: cmp.Or(args.Kind, frame.Note), Text: args.Text, Deliver: args.Deliver}}
	return sendFromTool(s, r, core.Actors, p, args.Image, func(sent []frame.Sent) frame.SendResult { return frame.SendResult{Sent: sent} })
}

func (s *Service) handoffTool(r *core.Request) error {
	args, err := core.Decode[frame.HandoffArgs](r)
	if err != nil {
		return err
	}
	p := &Outgoing{opID: r.OpID, IsHandoff: true, Draft: Draft{To: []string{args.To}, Kind: frame.Task, Text: args.Text}}
	return sendFromTool(s, r, core.Residents, p, args.Image, func(sent []frame.Sent) frame.Sent { return sent[0] })
}

func (s *Service) completeTool(r *core.Request) error {
	args, err := core.Decode[frame.CompleteArgs](r)
	if err != nil {
		return err
	}
	retry, err := NewRetry(r.OpID, append([]string{frame.ToolComplete, args.TaskID, string(args.Outcome), args.Summary, args.Details}, args.Files...)...)
	if err != nil {
		return err
	}
	facts := s.FactsFor(r)
	r.Pipeline(core.Residents, func(tx *ledger.Tx, who core.Caller) (any, error) {
		done, err := s.Store.Complete(tx, who.Role, frame.ReportData{
			TaskID: args.TaskID, Outcome: args.Outcome, Head: args.Summary, Details: args.Details, Files: args.Files, Facts: facts,
		}, retry)
		return frame.Result[frame.Completed]{Text: wording.Completed(done), Data: done}, err
	})
	return nil
}

// FactsFor returns what bedsit sees of the work of a completion's sender, or "". It must not run on the writer.
func (s *Service) FactsFor(r *core.Request) string {
	if s.Facts == nil {
		return ""
	}
	return s.Facts(r)
}

func (s *Service) readTool(r *core.Request) error {
	args, err := core.Decode[frame.ReadArgs](r)
	if err != nil {
		return err
	}
	if err := project.ResolveArg(r, core.Anyone, &args.Project); err != nil {
		return err
	}
	var answer Answer[frame.Page]
	err = r.Do(core.Anyone, func(tx *ledger.Tx, who core.Caller) error {
		among, err := s.projects.Roles(who, args.Project)
		args.Role = s.Store.local(args.Role)
		if err := cmp.Or(err, s.checkAddress(tx, args.Role)); err != nil {
			return err
		}
		answer, err = s.Store.Read(tx, who.Mailbox(), args, among, r.Client.ID)
		return err
	})
	if err == nil {
		r.Client.Reply(r.ID, withAttachments(s, answer), nil)
	}
	return err
}

// withAttachments saves the files that a result names. It must not run on the writer.
func withAttachments[Data any](s *Service, answer Answer[Data]) frame.Result[Data] {
	answer.Text, _ = s.Store.SaveAttachments(s.Ledger, answer.Text, answer.Attachments)
	return answer.Result
}

const defaultWait = 600

func (s *Service) waitTool(ctx context.Context, c *core.Call, args frame.WaitArgs) (result frame.Result[frame.Waited], err error) {
	if !(args.Timeout >= 0 && args.Timeout <= frame.MaxWait) {
		return result, frame.Invalidf("timeout", "the timeout must be from 0 to %d seconds", frame.MaxWait)
	}
	args.Project = project.Arg(c.Cwd, args.Project)
	from := s.Store.local(args.From)
	if frame.IsRemote(from) {
		s.Store.Carrier.Prepare(c.Client(), []string{from}, "", func() error {
			return c.Do(func(*ledger.Tx, core.Caller) error { return s.Store.checkSender(from) })
		})
	}
	var waiter *Waiter
	err = c.Do(func(tx *ledger.Tx, who core.Caller) error {
		among, err := s.projects.Filter(who, args.Project)
		if err != nil {
			return err
		}
		role, client := who.Role, c.Client().ID
		if who.Is == core.Shells { // it sees the operator's new mail, and leaves it unread
			role, client = frame.Operator, 0
		}
		waiter, err = s.Store.Wait(tx, role, args, among, client)
		return err
	})
	if waiter == nil {
		return result, err
	}
	if err == nil {
		seconds := cmp.Or(args.Timeout, defaultWait)
		select {
		case ended, ok := <-waiter.Done:
			if ok {
				return withAttachments(s, ended), nil
			}
			return result, frame.Errorf(frame.NotResident, "session %s is not the resident session any more, so its wait has ended", c.Session)
		case <-time.After(time.Duration(seconds * float64(time.Second))):
			result.Data.End, result.Text = frame.WaitTimeout, fmt.Sprintf("Nothing after %g s. Nothing is cancelled, and what comes later is kept for you.", seconds)
			err = s.Ledger.Do(func(tx *ledger.Tx) error {
				tasks, progress := s.Store.progress(tx, waiter)
				result.Data.Tasks, result.Data.Reason = tasks, s.Store.awayOf(waiter)
				result.Text = strings.TrimSpace(result.Text + "\n" + cmp.Or(progress, result.Data.Reason))
				return nil
			})
		case <-ctx.Done():
			err = frame.Errorf(frame.CodeInternal, "the wait was aborted; nothing is cancelled")
		}
	}
	s.Ledger.Always(func() { s.Store.abandon(waiter) })
	return result, err
}
