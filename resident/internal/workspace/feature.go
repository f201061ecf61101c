package workspace

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// Feature joins worktrees to the sidecar.
type Feature struct {
	*core.Sidecar
	// Manager is nil until the sidecar starts.
	Manager *Manager
	// KeepTestsOut is set by the test lane; see [Services].
	KeepTestsOut func(dir string) ([]string, func())
	// MoreResidents lets another feature name agents that hold no role yet.
	MoreResidents []func(*ledger.Tx) []Resident
	// Verdict and Landings are set by the merge queue; see [Services].
	Verdict  func(ctx context.Context, env program.Env, checkout string) (*frame.TestRun, error)
	Landings Landings

	mail *mail.Store
}

// Landings is the merge queue's part in the worktree tool.
type Landings interface {
	// Land is the action of that name.
	Land(ctx context.Context, c *core.Call, who Caller, args frame.WorktreeArgs) (frame.Result[any], error)
	// Describe adds to each listed worktree how far its landing has come.
	Describe(listed []frame.Worktree) error
	// Resume lends the caller's environment to its landings that have lost theirs in a restart.
	Resume(who Caller) error
}

const toolDescription = "Git worktrees; refuses whatever would lose work. commit takes all files. sync merges the target in. " +
	"land commits, tests, merges, stops the agent and removes; merge only merges."

// Register adds worktrees to a sidecar.
func Register(sidecar *core.Sidecar, store *mail.Store) *Feature {
	s := &Feature{Sidecar: sidecar, mail: store}
	s.AddTool(core.SlowTool(frame.ToolWorktree, toolDescription, core.Anyone, s.runWorktree))
	s.OnStart(s.start)
	return s
}

func (s *Feature) start() error {
	services := Services{
		Trash: trash.At(s.Place.Home), Settings: &s.Settings, Residents: s.Residents, KeepTestsOut: s.KeepTestsOut,
		FolderOf: s.folderOf, Verdict: s.Verdict,
	}
	s.Manager = New(s.Place, s.Ledger, services, s.Log)
	s.Background(s.Manager.Recover)
	return nil
}

// Residents lists where agents are: those that hold a role, whether connected
// or not, and launched ones from their acceptance for as long as they run.
func (s *Feature) Residents(tx *ledger.Tx) (list []Resident) {
	for role := range s.Claims.Roles() {
		if !role.Held() {
			continue
		}
		busy := s.mail.RoleState(role) == frame.Busy && !s.mail.IsWaiting(role.Name)
		list = append(list,
			Resident{Role: role.Name, Dir: role.Cwd, Busy: busy},
			Resident{Role: role.Name, Dir: role.MountedIn}) // its process stays there when its shell moves on
	}
	for _, more := range s.MoreResidents {
		list = append(list, more(tx)...)
	}
	return list
}

func (s *Feature) folderOf(tx *ledger.Tx, name string) string {
	role := s.Claims.Role(name)
	if role != nil && role.Cwd != "" {
		if role.LaunchedBy != "" { // its worktree is the one that it was given, wherever its shell has gone
			return cmp.Or(role.MountedIn, role.Cwd)
		}
		return role.Cwd
	}
	for _, r := range s.Residents(tx) {
		if r.Role == name {
			return r.Dir
		}
	}
	return ""
}

// CallerOf describes who makes a call that may change worktrees.
func (s *Feature) CallerOf(c *core.Call) Caller {
	who := Caller{Env: c.Env, Dir: c.Cwd, Check: func(*ledger.Tx) error { return mayChangeWorktrees(c.Request) }}
	for _, process := range c.Client().Lineage {
		who.PIDs = append(who.PIDs, process.PID)
	}
	if c.Is != core.Operators {
		who.Role = c.Role
	}
	who.MayRun = func(ctx context.Context, checkout string) error {
		return s.mail.Approvals.MayRun(ctx, c, approvals.Run{Action: "run git hooks", Dir: checkout, Text: "the repository's git hooks"})
	}
	who.AllowSetup = func(ctx context.Context, project, command string) error {
		return s.mail.Approvals.MayRun(ctx, c, approvals.Run{Action: "set a worktree up", Dir: project, Text: command, Setup: true})
	}
	return who
}

// SetupIfAllowed is a [Caller.AllowSetup] that asks nobody, for a merge or a landing that is under way.
func (s *Feature) SetupIfAllowed(_ context.Context, project, _ string) error {
	if s.mail.Approvals.RunAllowed(project) {
		return nil
	}
	return frame.Errorf(frame.Forbidden, "bedsit may not yet run this project's code").WithFix("if you trust it, run `bedsit allow --run` there")
}

func (s *Feature) runWorktree(ctx context.Context, c *core.Call, args frame.WorktreeArgs) (result frame.Result[any], err error) {
	who := s.CallerOf(c)
	if who.Dir == "" && (args.All || filepath.IsAbs(args.Path) || len(args.Await) > 0) { // as after removing the worktree that one was in
		who.Dir = "/"
	}
	if args.Action == frame.WorktreeMerge {
		who.AllowSetup = s.SetupIfAllowed
	}
	mayNotChange := s.Ledger.Do(who.Check)
	if args.Action == frame.WorktreeList || args.Action == frame.WorktreeDiff {
		who.Check = nil
	} else if mayNotChange != nil {
		return result, mayNotChange
	}
	if err := checkCall(who, args); err != nil {
		return result, err
	}
	if mayNotChange == nil {
		if err := s.Landings.Resume(who); err != nil {
			return result, err
		}
	}
	if args.Action == frame.WorktreeLand {
		return s.Landings.Land(ctx, c, who, args)
	}
	result, err = s.Manager.Call(ctx, who, args)
	if listed, ok := result.Data.([]frame.Worktree); ok && err == nil {
		err = s.Landings.Describe(listed)
		result.Text = listText(listed)
	}
	return result, err
}

func mayChangeWorktrees(r *core.Request) error {
	who, err := r.Identify(core.Actors)
	if err != nil {
		return err
	}
	return who.RefuseReadOnly("add, merge or remove worktrees", "ask your person to run `bedsit worktree` in a terminal of their own")
}
