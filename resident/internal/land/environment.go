package land

import (
	"context"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/workspace"
)

// A landing runs with the environment of whoever asked for it, which only memory holds. After a restart it
// takes that of the asker's next call, or of the asker's or the worker's live process. It never takes the sidecar's.

// reconnectTime is how long a command that was waiting gets to come back after a restart.
const reconnectTime = time.Second

// lend gives the caller's environment to those of the landings that it may run: its own, or for the operator any that has none.
func (s *Feature) lend(list []*landing, who workspace.Caller) {
	var lines []line
	s.mu.Lock()
	for _, l := range list {
		_, hasOne := s.callers[l.ID]
		if l.State != ended && (l.Asker == askerOf(who) || who.Role == "" && !hasOne) {
			s.callers[l.ID] = workspace.Caller{Env: who.Env, Dir: who.Dir, PIDs: who.PIDs}
			if !hasOne && l.State != waiting {
				lines = append(lines, l.line())
			}
		}
	}
	s.mu.Unlock()
	for _, line := range lines {
		s.wake(line)
	}
}

// Resume lends the environment of a call of the worktree tool to the landings that have lost theirs.
func (s *Feature) Resume(who workspace.Caller) error {
	var paused []*landing
	err := s.Ledger.Do(func(tx *ledger.Tx) error {
		paused = open(tx, func(l *landing) bool {
			_, hasOne := s.callerOf(l)
			return !hasOne
		})
		return nil
	})
	// An environment may belong to the project that its caller is in.
	s.lend(slices.DeleteFunc(paused, func(l *landing) bool { return !workspace.InRepository(who.Dir, l.Repository) }), who)
	return err
}

// callerOf returns a landing's asker, if its environment is known.
func (s *Feature) callerOf(l *landing) (workspace.Caller, bool) {
	s.mu.Lock()
	who, known := s.callers[l.ID]
	s.mu.Unlock()
	return s.actingFor(l, who), known
}

// actingFor gives a caller the rights of the landing's asker.
func (s *Feature) actingFor(l *landing, who workspace.Caller) workspace.Caller {
	who.Role, who.AllowSetup = "", s.worktrees.SetupIfAllowed
	if l.Asker != frame.Operator {
		who.Role = l.Asker
	}
	return who
}

// firstCaller returns the caller of the first of the landings whose environment is known.
func (s *Feature) firstCaller(list []*landing) (workspace.Caller, bool) {
	for _, l := range list {
		if who, known := s.callerOf(l); known {
			return who, true
		}
	}
	return workspace.Caller{}, false
}

// findCaller returns who a round of the landings is run for.
func (s *Feature) findCaller(ctx context.Context, list []*landing) (workspace.Caller, bool) {
	deadline := time.Now().Add(reconnectTime)
	for ; time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if who, known := s.firstCaller(list); known {
			return who, true
		}
	}
	for _, l := range list {
		var pids []int
		_ = s.Ledger.Do(func(*ledger.Tx) error { // without an answer there are none
			pids = []int{s.pidOf(l.Asker), s.pidOf(s.workerIn(l).role)}
			return nil
		})
		for _, pid := range pids {
			env := s.environmentOf(pid)
			if env != nil {
				s.mu.Lock()
				s.callers[l.ID] = workspace.Caller{Env: env, Dir: l.Repository}
				s.mu.Unlock()
				break
			}
		}
	}
	return s.firstCaller(list)
}

// pidOf returns the process that holds a role, or 0. Only a job may call it.
func (s *Feature) pidOf(name string) int {
	role := s.Claims.Role(name)
	if role != nil && role.Held() {
		return role.Process().PID
	}
	return 0
}

// environmentOf returns what a process was started with, less what marks it as that agent, or nil if the kernel does not tell.
func (s *Feature) environmentOf(pid int) program.Env {
	if pid == 0 {
		return nil
	}
	env := program.Env(peer.Environ(pid))
	if env.Get("PATH") == "" {
		return nil
	}
	return launch.Anonymous(env, s.Place, s.Launch.Hosts).Marked(frame.StartedBySidecar)
}

// factsTime bounds how long a result waits for its facts.
const factsTime = 5 * time.Second

// facts words what bedsit sees in the worktree of an agent that is about to complete a task. It runs off the writer.
func (s *Feature) facts(r *core.Request) string {
	var who workspace.Caller
	var pid int
	var lands bool
	err := r.Do(core.Residents, func(tx *ledger.Tx, now core.Caller) error {
		who, pid = workspace.Caller{Role: now.Role, Dir: now.Cwd}, s.pidOf(now.Role)
		lands = len(open(tx, func(l *landing) bool { return l.Task != "" && l.Task == s.mail.OpenTask(now.Role) })) > 0
		return nil
	})
	if err != nil || !workspace.InLinkedWorktree(who.Dir) { // an error also refuses the completion
		return ""
	}
	// A mail tool brings no environment.
	who.Env = slices.Concat(program.Env{"PATH=/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin"}, s.environmentOf(pid))
	ctx, cancel := context.WithTimeout(r.Client.Ctx, factsTime)
	defer cancel()
	facts := s.worktrees.Manager.Facts(ctx, who)
	if lands {
		facts += " If the task is done, bedsit lands it now, and says how that ends."
	}
	return facts
}
