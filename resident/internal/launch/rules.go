// Package launch starts agents for a resident or the operator: the rules on
// what may be launched and where, the record of each launch, and the supervisor
// process that runs an agent in its own tmux server or headless.
package launch

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// The limits where config.toml sets none.
const (
	defaultMaxDepth = 3
	defaultMaxLive  = 32
)

// Check refuses an agent that is badly asked for, and fills in the kind of
// workspace where its other fields leave no doubt.
func Check(a frame.LaunchAgent) (frame.LaunchAgent, error) {
	if err := cmp.Or(a.Modes().Check(), launcher.CheckModel(a.Model)); err != nil {
		return a, err
	}
	if a.Task != "" {
		if err := (&mail.Draft{Kind: frame.Task, Text: a.Task}).Check(); err != nil {
			return a, frame.Invalidf("task", "%s", frame.AsError(err).Message)
		}
	}
	makes := a.Base != "" || a.FromOrigin
	a.Workspace = a.Kind()
	switch {
	case !slices.Contains([]frame.Workspace{"", frame.InRoot, frame.InExistingWorktree, frame.InNewWorktree}, a.Workspace):
		return a, frame.Invalidf("workspace", "%q is no workspace", safetext.Cut(string(a.Workspace), 40)).
			WithFix("use root, existing_worktree or new_worktree")
	case (a.Path != "") != (a.Workspace == frame.InExistingWorktree):
		return a, frame.Invalidf("path", "the workspace existing_worktree needs a path, and no other takes one")
	case a.Land && (a.Task == "" || a.Workspace == frame.InRoot || a.Interaction == frame.Plan):
		return a, frame.Invalidf("land", "land needs a task, a worktree to do it in, and a mode that can edit")
	case makes && a.Workspace != frame.InNewWorktree:
		return a, frame.Invalidf("base", "base and from_origin are only for the workspace new_worktree")
	}
	return a, nil
}

// Limits are the settings that apply to a launch into one project.
type Limits struct {
	User, Project settings.Launch
}

// Check refuses settings that name a mode which does not exist.
func (l Limits) Check() error {
	if err := cmp.Or(l.User.Ceiling().Check(), l.Project.Ceiling().Check()); err != nil {
		return frame.Errorf(frame.Invalid, "under [launch] in the settings, %s", frame.AsError(err).Message)
	}
	return nil
}

func (l Limits) ceiling() frame.Modes { return l.User.Ceiling().Within(l.Project.Ceiling()) }

// Grant returns the modes for an agent. One that was asked for must be within
// the launcher's and the settings'; one that was not is inherited, and narrowed to fit both.
func (l Limits) Grant(asked, inherited, launcher frame.Modes) (frame.Modes, error) {
	allowed := l.ceiling()
	granted := asked.Or(inherited.Within(launcher).Within(allowed))
	beyondLauncher := granted.Escalation(launcher)
	if beyondLauncher != "" {
		return granted, frame.Errorf(beyondLauncher, "an agent cannot have more than its launcher: you asked for %s and have %s", granted, launcher).
			WithFix("leave the mode out to pass on yours")
	}
	code := granted.Escalation(allowed)
	if code != "" {
		return granted, frame.Errorf(code, "you asked for %s, and [launch] in config.toml or %s allows at most %s", granted, settings.ProjectFile, allowed).
			WithFix("leave the mode out to get that")
	}
	return granted, nil
}

// Admit refuses one more launch, at this depth and into this project, beside those that are live.
func (l Limits) Admit(depth int, project string, live []Record) error {
	maxDepth := valueOr(l.User.MaxDepth, defaultMaxDepth)
	maxDepth = min(maxDepth, valueOr(l.Project.MaxDepth, maxDepth))
	if depth > maxDepth {
		return frame.Errorf(frame.Forbidden, "this agent would be %d launches deep, and launch.max_depth is %d: do the work yourself, or send it to an agent that is running", depth, maxDepth)
	}
	inProject := 0
	for _, r := range live {
		if r.Project == project {
			inProject++
		}
	}
	const next = "wait for some to end, or stop those that are done"
	userLimit := valueOr(l.User.MaxLive, defaultMaxLive)
	if len(live) >= userLimit {
		return frame.Errorf(frame.Forbidden, "at most %d launched agents may be alive (launch.max_live): %s", userLimit, next)
	}
	limit := l.Project.MaxLive
	if limit != nil && inProject >= *limit {
		return frame.Errorf(frame.Forbidden, "at most %d launched agents may be alive in %s (launch.max_live in its %s): %s", *limit, project, settings.ProjectFile, next)
	}
	return nil
}

func valueOr(set *int, fallback int) int {
	if set == nil {
		return fallback
	}
	return *set
}

// Request names one call. With a request id it is the same for a retry from
// the same session, and differs from every other session's use of that id.
type Request string

// NewRequest names a call by the role and session that make it.
func NewRequest(role, session, requestID string) Request {
	if requestID == "" {
		requestID = rand.Text()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", role, session, requestID))
	return Request(fmt.Sprintf("%x", sum[:8]))
}

// ID returns the id of the call's nth launch.
func (r Request) ID(n int) string { return fmt.Sprintf("%s-%d", r, n) }

// Branch names the branch of the nth launch's new worktree. The suffix keeps
// it from being one that an earlier agent of that name has left.
func (r Request) Branch(n int, name string) string {
	sum := sha256.Sum256([]byte(r.ID(n)))
	return fmt.Sprintf("bedsit/%s-%x", name, sum[:3])
}

// CheckRetry refuses a call that reuses a request id for other projects than
// the first time. Whatever else has changed, a retry gets the first launches.
func CheckRetry(first []Record, projects []string) error {
	if len(first) != len(projects) {
		return frame.Errorf(frame.InvalidRequest, "that request id has already launched %d agents, not %d: use a new one", len(first), len(projects))
	}
	for i, r := range first {
		if r.Project != projects[i] {
			return frame.Errorf(frame.InvalidRequest, "that request id has already launched %s in %s, not in %s: use a new one", r.Role, r.Project, projects[i])
		}
	}
	return nil
}
