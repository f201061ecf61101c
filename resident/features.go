package resident

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/cleanup"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/events"
	"github.com/bedsit-dev/bedsit/resident/internal/land"
	"github.com/bedsit-dev/bedsit/resident/internal/lane"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
	"github.com/bedsit-dev/bedsit/resident/internal/onlyne"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/remote"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
	"github.com/bedsit-dev/bedsit/resident/internal/roster"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// addFeatures is the list of features. Each comes after those that it uses,
// and this is also the order in which they load, start and hear of events.
func (s *sidecar) addFeatures() {
	s.projects = project.Register(s.Sidecar)
	s.roles = roles.Register(s.Sidecar, s.projects)
	queue := approvals.Register(s.Sidecar, s.roles, s.projects)
	members := machines.Register(s.Sidecar)
	links := link.Register(s.Sidecar, members)
	s.mail = mail.Register(s.Sidecar, s.roles, s.projects, queue)
	remotes := remote.Register(s.Sidecar, s.mail.Store, members, links)
	events.Register(s.Sidecar, s.mail.Store)
	onlyne.Register(s.Sidecar, s.roles, s.mail)
	worktrees := workspace.Register(s.Sidecar, s.mail.Store)
	lanes := lane.Register(s.Sidecar, worktrees)
	lanes.Approvals = queue
	launches := launch.Register(s.Sidecar, s.roles, s.projects, s.mail.Store, worktrees)
	launches.AcrossMachines(members, links, remotes)
	landings := land.Register(s.Sidecar, s.roles, s.mail, worktrees, lanes, launches)
	roster.Register(s.Sidecar, s.roles, s.projects, s.mail.Store, lanes, launches, landings, members)
	cleanup.Register(s.Sidecar, s.mail.Store, worktrees, lanes)
}

// newSidecar declares everything, and touches no file.
func newSidecar(ctx context.Context, config Config) *sidecar {
	s := &sidecar{Sidecar: core.New(ctx, config.Place, config.Log, config.Launch), frameBudget: semaphore.NewWeighted(frameBudget)}
	s.AfterBatch.Subscribe(func(error) { s.idleMemory.noteWork() })
	s.addOwnOps()
	s.addFeatures()
	return s
}
