package workspace

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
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

	mail *mail.Store
}

// Register adds worktrees to a sidecar.
func Register(sidecar *core.Sidecar, store *mail.Store) *Feature {
	s := &Feature{Sidecar: sidecar, mail: store}
	s.AddTool(core.SlowTool(frame.ToolWorktree, "Add, list, merge or remove git worktrees. It refuses whatever would lose work.", core.Anyone, s.runWorktree))
	s.OnStart(s.start)
	return s
}

func (s *Feature) start() error {
	services := Services{Trash: trash.At(s.Place.Home), Settings: &s.Settings, Residents: s.Residents, KeepTestsOut: s.KeepTestsOut}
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
		state := s.mail.RoleState(role)
		list = append(list,
			Resident{Role: role.Name, Dir: role.Cwd, Busy: state == frame.Busy || state == frame.Blocked},
			Resident{Role: role.Name, Dir: role.MountedIn}) // its process stays there when its shell moves on
	}
	for _, more := range s.MoreResidents {
		list = append(list, more(tx)...)
	}
	return list
}

func (s *Feature) runWorktree(ctx context.Context, c *core.Call, args frame.WorktreeArgs) (frame.Result[any], error) {
	who := Caller{Env: c.Env, Dir: c.Cwd}
	for _, process := range c.Client().Lineage {
		who.PIDs = append(who.PIDs, process.PID)
	}
	if c.Is != core.Operators {
		who.Role = c.Role
	}
	if args.Action != frame.WorktreeList {
		who.Check = func(*ledger.Tx) error { return mayChangeWorktrees(c.Request) }
		if err := s.Ledger.Do(who.Check); err != nil {
			return frame.Result[any]{}, err
		}
	}
	return s.Manager.Call(ctx, who, args)
}

func mayChangeWorktrees(r *core.Request) error {
	who, err := r.Identify(core.Actors)
	if err != nil {
		return err
	}
	return who.RefuseReadOnly("add, merge or remove worktrees", "ask your person to run `bedsit worktree` in a terminal of their own")
}
