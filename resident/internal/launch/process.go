package launch

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

const (
	// stopSignal has a keeper end its agent.
	stopSignal = syscall.SIGUSR1
	// stopGrace is how long a host has to end by itself before it is killed.
	stopGrace = 5 * time.Second
)

// Stop ends the agent, and returns once it is gone or ctx has ended.
func (r Record) Stop(ctx context.Context) {
	// A keeper that has only just started does not listen yet.
	for r.Keeper.Alive() && ctx.Err() == nil {
		_ = syscall.Kill(r.Keeper.PID, stopSignal) // it may have just ended
		endsWithin(ctx, r.Keeper, 100*time.Millisecond)
	}
	if agent := r.Agent(); agent.PID != 0 && agent.Alive() && ctx.Err() == nil { // somebody killed its keeper
		terminate(agent, -agent.PID)
	}
	if r.Mounted.PID != 0 && r.Mounted.Alive() && ctx.Err() == nil {
		terminate(r.Mounted, r.Mounted.PID)
	}
}

// agentFile lies beside a launch's log, and names its agent in case the keeper is killed.
func agentFile(log string) string { return filepath.Join(filepath.Dir(log), "agent.json") }

// Agent returns the process that the keeper started, or the zero one if it has noted none.
func (r Record) Agent() (agent peer.Process) {
	if note, err := os.ReadFile(agentFile(r.Log)); err != nil || json.Unmarshal(note, &agent) != nil {
		return peer.Process{}
	}
	return agent
}

// supervise returns once the leader of a process group has ended. If ctx ends first, it ends the group.
func supervise(ctx context.Context, pid int, log string) {
	leader, err := peer.Find(pid)
	if err != nil {
		return
	}
	note, _ := json.Marshal(leader)               // it is plain data
	_ = os.WriteFile(agentFile(log), note, 0o600) // without it, a killed keeper voids the ticket
	for !endsWithin(ctx, leader, time.Minute) {
		if ctx.Err() != nil {
			terminate(leader, -pid)
			return
		}
	}
}

// terminate signals target, as kill(2) reads it, until p has ended: politely, and then by force.
func terminate(p peer.Process, target int) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(target, sig) // it may have just ended
		if endsWithin(context.Background(), p, stopGrace) {
			return
		}
	}
}

func endsWithin(ctx context.Context, p peer.Process, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if p.Wait(ctx) == nil {
		return true
	}
	<-ctx.Done() // if p could not be watched, do not spin
	return !p.Alive()
}
