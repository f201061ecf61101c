package launch

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

// mountWarningTime is how long an agent may take to mount before its launcher and
// its person are told to look. It ends nothing.
const mountWarningTime = 10 * time.Second

// startLaunches finds the agents that the last sidecar launched, alive or not.
func (s *Feature) startLaunches() error {
	if len(s.Launch.Supervisor) > 0 {
		binary, err := HoldBinary(s.Launch.Supervisor[0], s.Place.Home)
		if err != nil {
			s.Log.Warn().Err(err).Msg("launching will fail if this program's file is moved")
		} else {
			s.binary = binary
			context.AfterFunc(s.Ctx, binary.Close)
		}
	}
	return s.Ledger.Do(func(tx *ledger.Tx) error {
		for _, r := range Live(tx) {
			if r.Stopped { // that sidecar may not have lived to say so
				s.Background(func(ctx context.Context) { _ = r.Stop(ctx) }) // nobody waits to hear of survivors
			}
			if !r.ByHand {
				s.watchLaunch(r, func() {})
			}
		}
		return nil
	})
}

// watchLaunch records a launch's end when the kernel reports it. collect reaps the supervisor.
func (s *Feature) watchLaunch(r Record, collect func()) {
	s.Background(func(ctx context.Context) {
		if !core.WaitExit(ctx, r.Supervisor) {
			return
		}
		collect()
		// A supervisor that is killed leaves its agent running, and that may have yet to mount.
		agent := r.Agent()
		if agent.PID != 0 && !core.WaitExit(ctx, agent) {
			return
		}
		var mounted peer.Process
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) { mounted = r.Reload(tx).Mounted })
		if mounted.PID != 0 && !core.WaitExit(ctx, mounted) {
			return
		}
		output, note := r.LogEnd(), readAgentNote(filepath.Dir(r.Log))
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) { s.launchEnded(tx, r.Reload(tx), output, note.Quit) })
	})
	if r.State != frame.LaunchStarting {
		return
	}
	s.Background(func(ctx context.Context) {
		if !pause.For(ctx, mountWarningTime) {
			return
		}
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) {
			if r.Reload(tx).State == frame.LaunchStarting {
				s.slowToMount[r.Ticket] = advice(r.Launched)
				s.MarkChanged()
			}
		})
	})
}

// checkTicket refuses the agent of a launch that was given up before it mounted.
// Its ticket is void, so it would otherwise mount without its ceiling.
func (s *Feature) checkTicket(tx *ledger.Tx, claiming *roles.Claiming) {
	h, ticket := &claiming.Hello, claiming.Hello.Origin.Ticket
	if ticket == "" || s.isHolder(h) {
		return
	}
	if r, found := ByTicket(tx, ticket); found && r.Mounted.PID == 0 && (r.Stopped || !r.State.Live()) {
		claiming.Refusal = frame.Errorf(frame.NotResident, "the launch of %s was given up before it mounted; staying inert. Quit this agent, and launch another", r.Role)
	}
}

func (s *Feature) launchEnded(tx *ledger.Tx, r Record, output string, quit bool) {
	// Whoever sees the launch ended must also see its role free.
	if r.Mounted.PID != 0 && !r.Mounted.Alive() {
		s.roles.ProcessDied(tx, claim.Process(r.Mounted))
	}
	s.Claims.Unreserve(r.Ticket)
	delete(s.slowToMount, r.Ticket)
	launcher, mounted := r.Above[0], r.State == frame.LaunchRunning
	r.State, r.Quit = frame.LaunchEnded, quit && mounted
	switch {
	case r.Stopped:
	case !mounted:
		r.State = frame.LaunchFailed
		head := fmt.Sprintf("%s (%s) ended before it mounted.", r.Role, r.Host)
		s.LogEvent(tx, frame.EventReleased, r.Role, "its launch ended before it mounted; see "+r.Log)
		if s.mail.IsOpen(r.TaskID) && !r.Resumed { // a resume can be tried again
			s.mail.Fail(tx, r.TaskID, head, output)
		} else {
			s.mail.Notify(tx, launcher, head+"\n\n"+output)
		}
	case r.Tmux == "" && s.mail.IsOpen(r.TaskID): // the answer, or the reason for none, is in a log that nobody is reading
		s.mail.Notify(tx, launcher, fmt.Sprintf("%s ended without completing task %s. The end of %s:\n\n%s", r.Role, r.TaskID, r.Log, output))
	}
	s.saveEnded(tx, r)
}

func (s *Feature) announce(tx *ledger.Tx, r Record) {
	s.Publish(tx, frame.Event{Kind: frame.EventLaunched, Role: r.Role, From: r.Above[0], Text: r.Host + " in " + r.Dir})
}

func (s *Feature) saveEnded(tx *ledger.Tx, r Record) {
	r.Ended = time.Now()
	r.Save(tx)
	if s.workers[r.Role].ID == r.ID {
		delete(s.workers, r.Role)
	}
	outcome := string(r.State)
	if r.Stopped {
		outcome = "stopped"
	}
	s.Publish(tx, frame.Event{Kind: frame.EventLaunchEnded, Role: r.Role, From: r.Above[0], Outcome: outcome})
}

// awaitLaunches returns the records as they are once none is pending, or when ctx ends.
func (s *Feature) awaitLaunches(ctx context.Context, records []Record, pending func(Record) bool) []Record {
	for slices.ContainsFunc(records, pending) && pause.For(ctx, 10*time.Millisecond) {
		s.RetryUntilStored(ctx, func(tx *ledger.Tx) {
			for i, r := range records {
				records[i] = r.Reload(tx)
			}
		})
	}
	return records
}

func (s *Feature) awaitMounts(ctx context.Context, records []Record) []Record {
	ctx, cancel := context.WithTimeout(ctx, mountWarningTime)
	defer cancel()
	return s.awaitLaunches(ctx, records, func(r Record) bool { return r.State == frame.LaunchStarting })
}
