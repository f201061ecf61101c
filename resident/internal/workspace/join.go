package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// A Branch is work that is to join a target.
type Branch struct {
	Name, Tip string
	// Style and Message are the caller's, and may be empty.
	Style   frame.LandStyle
	Message string
}

// rules are a repository's own settings for the history of a target branch.
type rules struct {
	// fastForward is the option of git merge that they amount to, or "" if they do not say.
	fastForward string
	squash      bool
	// options are the branch's mergeOptions.
	options string
	// special is true if any other setting may change or refuse a merge commit, as signing does.
	special bool
}

const (
	mayFastForward  = "--ff"
	noFastForward   = "--no-ff"
	onlyFastForward = "--ff-only"
)

var plainMergeCommit = rules{fastForward: noFastForward}

func readRules(ctx context.Context, g git.Git, target string) (rules rules) {
	const pattern = `^(merge\.|commit\.|pull\.twohead$|branch\..*\.mergeoptions$)`
	entries, err := g.Fields(ctx, "config", "-z", "--type=bool-or-str", "--get-regexp", pattern)
	rules.special = err != nil && !git.Exited(err, 1) // it exits with 1 if none is set
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "\n")
		switch name {
		case "merge.ff":
			rules.fastForward = map[string]string{"true": mayFastForward, "false": noFastForward, "only": onlyFastForward}[value]
		case "branch." + target + ".mergeoptions":
			rules.options = value
		case "merge.conflictstyle", "merge.tool", "commit.template", "commit.verbose": // these matter only to a person
		default:
			rules.special = rules.special || !strings.HasPrefix(name, "branch.")
		}
	}
	for option := range strings.FieldsSeq(rules.options) {
		switch option {
		case mayFastForward, noFastForward, onlyFastForward:
			rules.fastForward = option
		case "--squash", "--no-squash":
			rules.squash = option == "--squash"
		}
	}
	return rules
}

// A Preview is what merging a branch into a commit would give.
type Preview struct {
	// Empty is true if the commit has the branch's work already.
	Empty     bool
	Conflicts []string
	tree      string
}

func preview(ctx context.Context, g git.Git, head, tip string) (p Preview, err error) {
	if p.Empty, err = g.Contains(ctx, head, tip); p.Empty || err != nil {
		return p, err
	}
	merge, err := g.Preview(ctx, head, tip)
	if err != nil {
		return p, refusef("cannot merge: %s", gitSaid(err))
	}
	if merge.Clean {
		return Preview{tree: merge.Tree}, nil
	}
	p.Conflicts = merge.Conflicts
	p.Empty, err = squashedInto(ctx, g, head, tip)
	return p, err
}

func mergeMessage(given, from, into string) string {
	return cmp.Or(given, fmt.Sprintf("Merge branch '%s' into %s", from, into))
}

// join puts a branch that merges cleanly on top of head, where the stage is, with git's own
// commands, so that hooks and signing apply. If it fails, the stage is back at head.
func (r *repository) join(ctx context.Context, s stage, head, target string, b Branch, rules rules) (commit string, err error) {
	s.git = s.git.Config("branch.HEAD.mergeOptions=" + rules.options) // HEAD is detached
	switch {
	case b.Style == frame.LandSquash || b.Style == "" && rules.squash:
		err = r.squash(ctx, s, head, b)
	case b.Style == frame.LandRebase:
		err = r.rebase(ctx, s, head, b)
	default:
		message := mergeMessage(b.Message, b.Name, target)
		err = r.change(ctx, s.git, "merge", "--quiet", "--no-squash", rules.fastForward, "--commit", "--no-edit", "--no-autostash", "--message", message, b.Tip)
	}
	if err == nil {
		return s.git.Commit(ctx, "HEAD")
	}
	return "", orRefuse(r.resetStage(ctx, s, head), "%s was not merged into %s: %s", b.Name, target, gitSaid(err))
}

func (r *repository) squash(ctx context.Context, s stage, head string, b Branch) error {
	message := b.Message
	if message == "" {
		messages, err := s.git.Fields(ctx, "log", "-z", "--reverse", "--no-merges", "--no-show-signature", "--format=%B", head+".."+b.Tip, "--")
		if err != nil {
			return err
		}
		message = cmp.Or(strings.Join(slices.Compact(messages), "\n"), "Squash branch '"+b.Name+"'")
	}
	if err := r.change(ctx, s.git.Config("branch.HEAD.mergeOptions="), "merge", "--quiet", "--ff", "--squash", "--no-autostash", b.Tip); err != nil {
		return err
	}
	return r.change(ctx, s.git.Input(message), "commit", "--quiet", "--file=-")
}

// rebase replays the branch's commits. Where those conflict one by one though the whole does not, or give
// another tree, as after a conflict that a sync resolved, the work becomes one commit instead.
func (r *repository) rebase(ctx context.Context, s stage, head string, b Branch) error {
	want, err := s.git.Preview(ctx, head, b.Tip)
	if err != nil {
		return err
	}
	err = r.change(ctx, s.git.Config("rebase.rebaseMerges=false"), "rebase", "--quiet", "--merge", "--no-autosquash", "--no-autostash", "--no-update-refs", head, b.Tip)
	if err != nil && operation(git.LinkedDir(s.path)) == "" { // it was refused, and did not stop at a conflict
		return err
	}
	if err == nil && want.Clean && indexMatches(ctx, s.git, want.Tree) {
		return nil
	}
	if err := r.resetStage(ctx, s, head); err != nil {
		return err
	}
	return r.squash(ctx, s, head, b)
}
