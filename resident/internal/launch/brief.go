package launch

import (
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const leadBriefing = "To lead other agents, split the work into tasks that change different files. " +
	"Each task must stand alone, with its goal and how to check it: a worker sees nothing of this conversation. " +
	"Start them in one launch call, each with workspace new_worktree. " +
	"Then call wait with all, and never poll; if it ends with a question, answer with send and wait again. " +
	"Review a result with the worktree tool's diff. Its land action tests and merges the work, stops the worker and removes its worktree; launch with land does that unreviewed. " +
	"launch with output shows what a worker is doing, and launch with stop ends it. To cancel a task that you gave, complete it as cancelled."

// maxReadiness bounds what a briefing says that a worktree lacks, since a hook passes on only 9,000 bytes with the mail.
const maxReadiness = 1200

func (s *Feature) loadWorkers(tx *ledger.Tx, _ struct{}) {
	s.workers = map[string]Record{}
	for _, r := range Live(tx) {
		s.workers[r.Role] = r
	}
}

// brief returns a role's part as a worker, or else as a lead.
func (s *Feature) brief(name string) string {
	if r, found := s.workers[name]; found {
		return r.briefing()
	}
	return leadBriefing
}

func (r Record) briefing() string {
	var b strings.Builder
	lead := r.Above[0]
	_, leadsMachine := frame.SplitAddress(lead)
	fmt.Fprintf(&b, "You were launched by %s, in %s", lead, safetext.Excerpt(r.Dir, 300))
	if r.Branch != "" {
		fmt.Fprintf(&b, " on branch %s", safetext.Excerpt(r.Branch, 200))
	}
	fmt.Fprintf(&b, ". Your permissions are at most %s; do not try to get around them. ", r.Modes)
	fmt.Fprintf(&b, "Nobody may be reading your replies: to ask a question, send a note to %s and call wait. ", lead)
	finished := "the task is done and its tests pass"
	switch {
	case r.Interaction == frame.Plan:
		b.WriteString("You may only read, so put your findings in your result. ")
		finished = "you have the answer"
	case leadsMachine != "":
		b.WriteString("Work only in this worktree, and do not switch branches or merge. Test with run_tests, and commit with the worktree tool's commit action. " +
			"Your launcher is on another machine and cannot see your files: push your branch if the task says so, and otherwise put what it needs in your result. ")
		finished = "the tests pass and your work is committed"
	case r.Worktree != "":
		b.WriteString("Work only in this worktree, and do not switch branches, merge or push. Test with run_tests, and commit with the worktree tool's commit action; neither needs a shell. ")
		finished = "the tests pass and your work is committed"
	default:
		b.WriteString("Others may work in this folder, so change only what your task needs, and commit only if it says so. Test with run_tests. ")
	}
	fmt.Fprintf(&b, "When %s, call complete. If you cannot get there, call it with failed or blocked, and say why.", finished)
	if r.Land {
		b.WriteString(" Once you complete as done, bedsit lands your branch; a conflict or a failing test comes back to you as a task.")
	}
	if r.headless() {
		b.WriteString(" You exit when your turn ends, so complete before that.")
	}
	if r.Readiness != "" {
		b.WriteString("\n" + safetext.Printable(r.Readiness))
	}
	return b.String()
}
