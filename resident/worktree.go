package resident

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

type worktreeFeature struct{ *workspace.Manager }

func (s *sidecar) startWorktrees() error {
	bin := trash.At(s.Place.Home)
	s.worktrees.Manager = workspace.New(s.Place, s.ledger, workspace.Services{
		Trash: bin, Settings: &s.settings, Residents: s.residents,
		KeepTestsOut: func(dir string) ([]string, func()) { return s.lane.KeepOut(dir) }, // the lane starts later
	}, s.Log)
	s.background(func(context.Context) {
		if err := bin.RemoveUnfinished(); err != nil {
			s.Log.Warn().Err(err).Msg("cannot delete an interrupted copy in the trash")
		}
	})
	s.background(s.worktrees.Recover)
	return nil
}

// residents lists where agents are: those that hold a role, whether connected
// or not, and launched ones from their acceptance for as long as they run.
func (s *sidecar) residents(tx *ledger.Tx) (list []workspace.Resident) {
	for role := range s.claims.Roles() {
		if !role.Held() {
			continue
		}
		state := s.state(role)
		list = append(list,
			workspace.Resident{Role: role.Name, Dir: role.Cwd, Busy: state == frame.Busy || state == frame.Blocked},
			workspace.Resident{Role: role.Name, Dir: role.MountedIn}) // its process stays there when its shell moves on
	}
	for _, r := range launch.Live(tx) {
		list = append(list, workspace.Resident{Role: r.Role, Dir: r.Dir})
	}
	return list
}

func worktreeTool() tool {
	return slowTool(frame.ToolWorktree, "Add, list, merge or remove git worktrees. It refuses whatever would lose work.", anyone, runWorktree)
}

func runWorktree(s *sidecar, ctx context.Context, c *call, args frame.WorktreeArgs) (frame.Result[any], error) {
	who := workspace.Caller{Env: c.Env, Dir: c.Cwd}
	for _, process := range c.request.conn.lineage {
		who.PIDs = append(who.PIDs, process.PID)
	}
	if c.is != operators {
		who.Role = c.Role
	}
	if args.Action != frame.WorktreeList {
		who.Check = func(*ledger.Tx) error { return mayChangeWorktrees(c.request) }
		if err := s.ledger.Do(who.Check); err != nil {
			return frame.Result[any]{}, err
		}
	}
	return s.worktrees.Call(ctx, who, args)
}

func mayChangeWorktrees(r *request) error {
	who, err := r.identify(actors)
	if err != nil {
		return err
	}
	return who.refuseReadOnly("add, merge or remove worktrees", "ask your person to run `bedsit worktree` in a terminal of their own")
}
