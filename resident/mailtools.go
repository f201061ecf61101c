package resident

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// postTool serves the tools that send, whose image is a file.
func postTool[Data any](r *request, allowed access, p *parcel, image string, data func([]frame.Sent) Data) error {
	if image != "" && !filepath.IsAbs(image) {
		dir, err := r.callersFolder(allowed)
		if err != nil {
			return err
		}
		image = filepath.Join(dir, image)
	}
	picture, err := mail.ReadImage(image)
	if err != nil {
		return err
	}
	if err := p.check(r.conn, picture); err != nil {
		return err
	}
	r.pipeline(allowed, func(tx *ledger.Tx, who caller) (any, error) {
		sent, err := r.conn.s.post(tx, who, p)
		if err != nil {
			return nil, err
		}
		lines := make([]string, len(sent))
		for i, one := range sent {
			lines[i] = one.String()
		}
		return frame.Result[Data]{Text: strings.Join(lines, "\n"), Data: data(sent)}, nil
	})
	return nil
}

func sendTool(r *request) error {
	args, err := decode[frame.SendArgs](r)
	if err != nil {
		return err
	}
	p := &parcel{opID: r.opID, Draft: mail.Draft{To: args.To.List(), Kind: cmp.Or(args.Kind, frame.Note), Text: args.Text, Deliver: args.Deliver}}
	return postTool(r, actors, p, args.Image, func(sent []frame.Sent) frame.SendResult { return frame.SendResult{Sent: sent} })
}

func handoffTool(r *request) error {
	args, err := decode[frame.HandoffArgs](r)
	if err != nil {
		return err
	}
	p := &parcel{opID: r.opID, handoff: true, Draft: mail.Draft{To: []string{args.To}, Kind: frame.Task, Text: args.Text}}
	return postTool(r, residents, p, args.Image, func(sent []frame.Sent) frame.Sent { return sent[0] })
}

func completeTool(r *request) error {
	args, err := decode[frame.CompleteArgs](r)
	if err != nil {
		return err
	}
	retry, err := mail.NewRetry(r.opID, append([]string{frame.ToolComplete, args.TaskID, string(args.Outcome), args.Summary, args.Details}, args.Files...)...)
	if err != nil {
		return err
	}
	r.pipeline(residents, func(tx *ledger.Tx, who caller) (any, error) {
		done, err := r.conn.s.mail.Complete(tx, who.Role, frame.ReportData{
			TaskID: args.TaskID, Outcome: args.Outcome, Head: args.Summary, Details: args.Details, Files: args.Files,
		}, retry)
		return frame.Result[frame.Completed]{Text: done.String(), Data: done}, err
	})
	return nil
}

func readTool(r *request) error {
	args, err := decode[frame.ReadArgs](r)
	if err != nil {
		return err
	}
	if err := r.resolveProject(anyone, &args.Project); err != nil {
		return err
	}
	s := r.conn.s
	var answer mail.Answer[frame.Page]
	err = r.do(anyone, func(tx *ledger.Tx, who caller) error {
		among, err := s.rolesIn(who, args.Project)
		if err = cmp.Or(err, s.checkAddress(args.Role)); err != nil {
			return err
		}
		answer, err = s.mail.Read(tx, who.mailbox(), args, among, r.conn.id)
		return err
	})
	if err == nil {
		r.conn.reply(r.id, withAttachments(s, answer), nil)
	}
	return err
}

// withAttachments saves the files that a result names. It must not run on the writer.
func withAttachments[Data any](s *sidecar, answer mail.Answer[Data]) frame.Result[Data] {
	answer.Text, _ = s.mail.SaveAttachments(s.ledger, answer.Text, answer.Attachments)
	return answer.Result
}

const defaultWait = 600

func waitTool(s *sidecar, ctx context.Context, c *call, args frame.WaitArgs) (result frame.Result[frame.Waited], err error) {
	if !(args.Timeout >= 0 && args.Timeout <= frame.MaxWait) {
		return result, frame.Invalidf("timeout", "the timeout must be from 0 to %d seconds", frame.MaxWait)
	}
	args.Project = projectArg(c.Cwd, args.Project)
	var waiter *mail.Waiter
	err = c.do(func(tx *ledger.Tx, who caller) error {
		among, err := s.inProject(who, args.Project)
		if err != nil {
			return err
		}
		role, carrier := who.Role, c.request.conn.id
		if who.is == shells { // it sees the operator's new mail, and leaves it unread
			role, carrier = frame.Operator, 0
		}
		waiter, err = s.mail.Wait(tx, role, args, among, carrier)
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
		case <-ctx.Done():
			err = frame.Errorf(frame.CodeInternal, "the wait was aborted; nothing is cancelled")
		}
	}
	s.ledger.Always(func() { s.mail.Abandon(waiter) })
	return result, err
}

func interruptHandler() handler {
	return quickWithProject(actors, interruptTool, func(a *frame.InterruptArgs) *string { return &a.Project })
}

// interruptTool takes the same right as giving a task.
func interruptTool(s *sidecar, tx *ledger.Tx, who caller, args frame.InterruptArgs) (result frame.Result[frame.Interrupted], err error) {
	role, err := s.mail.Lookup(args.Role)
	if err != nil {
		return result, err
	}
	among, err := s.rolesIn(who, args.Project)
	if err = cmp.Or(err, s.mail.Permit(who.Role, role.Name, frame.Task)); err != nil {
		return result, err
	}
	if among != nil && !slices.Contains(among, role.Name) {
		return result, frame.Errorf(frame.UnknownRole, "%s is not in that project; it is in %s", role.Name, role.Project)
	}
	result.Data.Role = role.Name
	if state := s.state(role); state != frame.Busy && state != frame.Blocked {
		result.Text = fmt.Sprintf("%s is %s, so there is no turn to stop.", role.Name, state)
		return result, nil
	}
	c := s.newest(role.Name, interrupts)
	if c == nil {
		return result, frame.Errorf(frame.NotInterruptible, "%s's host (%s) cannot be interrupted from outside; send it a note, which it gets between tool calls", role.Name, cmp.Or(role.Host, "unknown"))
	}
	c.push(tx, frame.OpInterrupt, frame.Interrupt{From: who.Role, Reason: safetext.Excerpt(args.Reason, 2000)})
	result.Text, result.Data.Requested = role.Name+" is asked to stop its turn.", true
	return result, nil
}
