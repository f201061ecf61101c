package mail

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// unapproved is the refusal of a message that only the person's word could let through.
type unapproved struct {
	refusal *frame.Error
	// questions are in the queue, one for each recipient that is too broad.
	questions []approvals.Question
}

func (u *unapproved) Error() string { return u.refusal.Error() }
func (u *unapproved) Unwrap() error { return u.refusal }

func isEscalation(err error) bool {
	code := frame.CodeOf(err)
	return code == frame.RuntimeEscalationDenied || code == frame.InteractionEscalationDenied
}

// admit checks a draft for all its recipients, and spends the approvals that it needs.
// If nothing but approvals is lacking, it asks for them.
func (s *Store) admit(tx *ledger.Tx, d *Draft) error {
	var (
		approved []approvals.Question
		lacking  unapproved
	)
	for _, to := range d.To {
		refusal := s.Permit(d.From, to, d.Kind)
		if !isEscalation(refusal) || frame.IsRemote(to) { // nobody can approve for another machine
			if err := cmp.Or(refusal, s.Room(to)); err != nil {
				return err
			}
			continue
		}
		question := writeQuestion(d, s.claims.Role(d.From), s.claims.Role(to))
		if !s.Approvals.IsApproved(question) {
			lacking.refusal, lacking.questions = cmp.Or(lacking.refusal, frame.AsError(refusal)), append(lacking.questions, question)
			continue
		}
		if err := s.Room(to); err != nil {
			return err
		}
		approved = append(approved, question)
	}
	if lacking.refusal != nil {
		return s.askToWrite(tx, &lacking)
	}
	for _, question := range approved {
		s.Approvals.Use(tx, question)
		d.approvedFor = append(d.approvedFor, question.To)
	}
	return nil
}

func writeQuestion(d *Draft, sender, recipient *claim.Role) approvals.Question {
	what, key := "send a note", string(d.Kind)+" to "+recipient.Name
	if d.Kind == frame.Task {
		what = "give a task"
	}
	if d.Image != nil {
		what, key = what+" with an image", fmt.Sprintf("%s with %x", key, sha256.Sum256(d.Image.data))
	}
	return approvals.Question{Session: sender.Session, Key: key, Approval: frame.Approval{
		Role: sender.Name, Kind: frame.ApproveWrite, Text: d.Text, To: recipient.Name,
		Wants:  fmt.Sprintf("wants to %s to %s, whose permissions (%s) are broader than its own (%s)", what, recipient.Name, recipient.ModesAtMost(), sender.Modes()),
		Always: fmt.Sprintf("%s writes and gives tasks to %s", sender.Name, recipient.Name),
	}}
}

// askToWrite leaves a refused message's questions in the queue, and returns the refusal.
func (s *Store) askToWrite(tx *ledger.Tx, lacking *unapproved) (err error) {
	var ids []string
	tx.Aside(func() {
		for _, question := range lacking.questions {
			id, full := s.Approvals.Leave(tx, question)
			ids, err = append(ids, frame.ShortID(id)), cmp.Or(err, full)
		}
	})
	if err != nil {
		lacking.refusal.Message += ". " + frame.AsError(err).Cause()
		return lacking.refusal
	}
	lacking.refusal.Message += fmt.Sprintf(". The person is also asked about this one message (`bedsit approve %s`). "+
		"Nothing was sent; a note will tell you the answer", strings.Join(ids, "`, `bedsit approve "))
	return lacking
}

// approvalChanged follows a question entering or leaving the queue.
func (s *Store) approvalChanged(_ *ledger.Tx, a frame.Approval) {
	b := s.box(a.Role)
	if a.Kind == frame.ApproveTool { // the queue knows this prompt, and reports it
		b.endPromptWatch()
	}
	s.touch(b)
}

func (s *Store) approvalEnded(tx *ledger.Tx, ended approvals.Ended) {
	b := s.box(ended.Role)
	s.approvalChanged(tx, ended.Approval)
	s.withdrawBlocked(tx, b)
	if ended.Kind != frame.ApproveWrite {
		return
	}
	if ended.Answer.Always {
		s.grant(tx, frame.Allowance{From: ended.Role, To: ended.To})
	}
	excerpt := safetext.Excerpt(ended.Text, shortQuestion)
	switch {
	case ended.Awaited || ended.End == approvals.Withdrawn:
	case ended.Answer.Allow:
		s.tellAnswer(tx, b, fmt.Sprintf("The person has approved your message to %s. Send it again now, with exactly the same text and kind. It began:\n%s", ended.To, excerpt))
	default:
		s.tellAnswer(tx, b, fmt.Sprintf("The person has denied your message to %s%s. Do not send it again. It began:\n%s", ended.To, approvals.Because(ended.Answer), excerpt))
	}
}

// tellAnswer wakes a sender with the person's answer, even from a wait for something else.
func (s *Store) tellAnswer(tx *ledger.Tx, b *box, text string) {
	s.post(tx, message{purpose: forAnswer, from: frame.Sidecar, to: b.role, text: text, depth: b.loop.depth})
}

// approveAllowed answers the open questions about messages that an allowance now lets through.
func (s *Store) approveAllowed(tx *ledger.Tx) {
	s.Approvals.ApproveCovered(tx, func(a frame.Approval) bool {
		sender, recipient := s.claims.Role(a.Role), s.claims.Role(a.To)
		return a.Kind == frame.ApproveWrite && sender != nil && recipient != nil && s.allowed(sender, recipient)
	})
}
