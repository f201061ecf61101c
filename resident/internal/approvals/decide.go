package approvals

import (
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

func (q *Queue) listOp(_ *ledger.Tx, _ core.Caller, query frame.ApprovalsQuery) (frame.Approvals, error) {
	const overhead = 1024 // for the rest of a row
	page := frame.Approvals{Approvals: []frame.Approval{}}
	room, last := frame.MaxText, query.After
	for _, e := range q.filter(func(e *entry) bool { return e.Answer == nil && e.seq > query.After }) {
		room -= len(e.Text) + len(e.Always) + overhead
		if room < 0 && len(page.Approvals) > 0 {
			page.Next = last
			break
		}
		page.Approvals, last = append(page.Approvals, e.Approval), e.seq
	}
	return page, nil
}

func (q *Queue) decideOp(tx *ledger.Tx, _ core.Caller, d frame.Decision) (frame.Approval, error) {
	e, err := q.named(d.ID)
	if err != nil {
		return frame.Approval{}, err
	}
	if e.TerminalOnly {
		refusal := frame.Errorf(frame.Forbidden, "the host of %s takes this answer only in its own terminal", e.Role)
		role := q.sidecar.Claims.Role(e.Role)
		if role != nil && role.LaunchedBy != "" {
			return frame.Approval{}, refusal.WithFix("answer it in %s's terminal, which `bedsit open %[1]s` shows", e.Role)
		}
		return frame.Approval{}, refusal.WithFix("answer it in %s's terminal", e.Role)
	}
	q.decide(tx, e, d.Answer)
	return e.Approval, nil
}

// named returns the one open question that a role or the start of an id stands for.
func (q *Queue) named(name string) (*entry, error) {
	if name == "" {
		return nil, frame.Invalidf("id", "name an approval or a role")
	}
	if frame.IsRemote(name) {
		role, machine := frame.SplitAddress(safetext.Excerpt(name, 120))
		return nil, frame.Invalidf("id", "a question is answered on the machine where it is asked").WithFix("answer %s on %s", role, machine)
	}
	// A role's name may look like the start of an id, and must never answer another role's question.
	isRole := q.sidecar.Claims.Role(name) != nil
	found := q.filter(func(e *entry) bool {
		return e.Answer == nil && (e.Role == name || !isRole && strings.HasPrefix(e.ID, strings.ToLower(name)))
	})
	switch len(found) {
	case 0:
		return nil, frame.Invalidf("id", "no approval is open for %q; it may have been answered or withdrawn", safetext.Cut(name, 80)).
			WithFix("`bedsit approvals` lists those that are")
	case 1:
		return found[0], nil
	}
	var ids []string
	for _, e := range found {
		ids = append(ids, frame.ShortID(e.ID))
	}
	return nil, frame.Invalidf("id", "%q is ambiguous: it stands for the approvals %s", name, safetext.Excerpt(strings.Join(ids, ", "), 400)).
		WithFix("read them with `bedsit approvals`, and give one's id")
}

// decide applies the person's answer to an open question.
func (q *Queue) decide(tx *ledger.Tx, e *entry, answer frame.Answer) {
	if !answer.Allow {
		q.end(tx, e, Denied, frame.Answer{Reason: safetext.Excerpt(answer.Reason, 2000)})
		return
	}
	always := answer.Always && e.Always != ""
	e.Covered = always
	q.end(tx, e, Approved, frame.Answer{Allow: true, Always: always})
	if always && e.Kind == frame.ApproveRun {
		q.grantRun(tx, e.Project)
	}
}
