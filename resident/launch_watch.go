package resident

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// mountPatience is how long an agent may take to mount before its launcher and
// its person are told to look. It ends nothing.
const mountPatience = 10 * time.Second

// Keep is the main function of the process that [launcher.Config.Keeper] names.
// It runs one launched agent, and returns when that has ended.
func Keep(orders io.Reader) error { return launch.Keep(orders) }

// LogFollower reads what is added to the log of a launch.
type LogFollower = launch.LogFollower

// RunningLaunches names the agents launched at place that are alive, whether or not a sidecar runs.
func RunningLaunches(place socket.Place) []string { return launch.Running(place.Home) }

// startLaunches finds the agents that the last sidecar launched, alive or not.
func (s *sidecar) startLaunches() error {
	if len(s.Launch.Keeper) > 0 {
		binary, err := launch.HoldBinary(s.Launch.Keeper[0], s.Place.Home)
		if err != nil {
			s.Log.Warn().Err(err).Msg("launching will fail if this program's file is moved")
		} else {
			s.launches.binary = binary
			context.AfterFunc(s.ctx, binary.Close)
		}
	}
	return s.ledger.Do(func(tx *ledger.Tx) error {
		for _, r := range launch.Live(tx) {
			if r.Stopped { // that sidecar may not have lived to say so
				s.background(func(ctx context.Context) { _ = r.Stop(ctx) }) // nobody waits to hear of survivors
			}
			s.watchLaunch(r, func() {})
		}
		return nil
	})
}

// watchLaunch records a launch's end when the kernel reports it. collect reaps the keeper.
func (s *sidecar) watchLaunch(r launch.Record, collect func()) {
	s.background(func(ctx context.Context) {
		if !outlive(ctx, r.Keeper) {
			return
		}
		collect()
		// A keeper that is killed leaves its agent running, and that may have yet to mount.
		if agent := r.Agent(); agent.PID != 0 && !outlive(ctx, agent) {
			return
		}
		var mounted peer.Process
		s.insist(ctx, func(tx *ledger.Tx) { mounted = r.Reload(tx).Mounted })
		if mounted.PID != 0 && !outlive(ctx, mounted) {
			return
		}
		output := r.LogEnd()
		s.insist(ctx, func(tx *ledger.Tx) { s.launchEnded(tx, r.Reload(tx), output) })
	})
	if r.State != frame.LaunchStarting {
		return
	}
	s.background(func(ctx context.Context) {
		if !pause.For(ctx, mountPatience) {
			return
		}
		s.insist(ctx, func(tx *ledger.Tx) {
			if r.Reload(tx).State == frame.LaunchStarting {
				s.presenceOf(r.Role).attention, s.view.changed = r.Advice(), true
			}
		})
	})
}

// checkTicket refuses the agent of a launch that was given up before it mounted.
// Its ticket is void, so it would otherwise mount without its ceiling.
func (s *sidecar) checkTicket(tx *ledger.Tx, ticket string) error {
	if ticket == "" {
		return nil
	}
	if r, found := launch.ByTicket(tx, ticket); found && r.Mounted.PID == 0 && (r.Stopped || !r.State.Live()) {
		return frame.Errorf(frame.NotResident, "the launch of %s was given up before it mounted; staying inert. Quit this agent, and launch another", r.Role)
	}
	return nil
}

// launchMounted runs in the job in which a process takes a role, launched or not.
func (s *sidecar) launchMounted(tx *ledger.Tx, role string) {
	if r, found := launch.Latest(tx, role); found && r.State == frame.LaunchStarting && !r.Stopped {
		r.State, r.Mounted = frame.LaunchRunning, peer.Process(s.claims.Role(role).Owner.Process)
		r.Save(tx)
	}
}

func (s *sidecar) launchEnded(tx *ledger.Tx, r launch.Record, output string) {
	// Whoever sees the launch ended must also see its role free.
	if r.Mounted.PID != 0 && !r.Mounted.Alive() {
		s.bury(tx, claim.Process(r.Mounted))
	}
	if s.claims.Unreserve(r.Ticket) {
		s.presenceOf(r.Role).attention = ""
	}
	launcher, mounted := r.Above[0], r.State == frame.LaunchRunning
	r.State, r.Ended, s.view.changed = frame.LaunchEnded, time.Now(), true
	switch {
	case r.Stopped:
	case !mounted:
		r.State = frame.LaunchFailed
		head := fmt.Sprintf("%s (%s) ended before it mounted.", r.Role, r.Host)
		s.event(tx, frame.EventReleased, r.Role, "its launch ended before it mounted; see "+r.Log)
		if s.mail.IsOpen(r.TaskID) {
			s.mail.Fail(tx, r.TaskID, head, output)
		} else {
			s.mail.Notify(tx, launcher, head+"\n\n"+output)
		}
	case r.Tmux == "" && s.mail.IsOpen(r.TaskID): // the answer, or the reason for none, is in a log that nobody is reading
		s.mail.Notify(tx, launcher, fmt.Sprintf("%s ended without completing task %s. The end of %s:\n\n%s", r.Role, r.TaskID, r.Log, output))
	}
	r.Save(tx)
}

// awaitLaunches returns the records as they are once none is pending, or when ctx ends.
func (s *sidecar) awaitLaunches(ctx context.Context, c *call, records []launch.Record, pending func(launch.Record) bool) []launch.Record {
	seen, err := frame.Revision{Revision: -1}, error(nil)
	for err == nil && slices.ContainsFunc(records, pending) {
		seen, err = watch(s, ctx, c, seen)
		s.insist(ctx, func(tx *ledger.Tx) {
			for i, r := range records {
				records[i] = r.Reload(tx)
			}
		})
	}
	return records
}

func (s *sidecar) awaitMounts(ctx context.Context, c *call, records []launch.Record) []launch.Record {
	ctx, cancel := context.WithTimeout(ctx, mountPatience)
	defer cancel()
	return s.awaitLaunches(ctx, c, records, func(r launch.Record) bool { return r.State == frame.LaunchStarting })
}
