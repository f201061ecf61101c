package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

const (
	// stopSignal has a supervisor end its agent.
	stopSignal = syscall.SIGUSR1
	// stopGrace is how long a host has to end by itself before it is killed.
	stopGrace = 5 * time.Second
)

// Mark returns the mark of the launch's [program.Family]. Its id would not do, since another state folder can have the same.
func (r Record) Mark() string {
	return cmp.Or(r.FirstMark, fmt.Sprintf("launch:%d:%d", r.Supervisor.PID, r.Supervisor.Start))
}

// Stop ends the agent and all that it started, and returns once they are gone or ctx has ended.
func (r Record) Stop(ctx context.Context) error {
	family := program.NewFamily(r.Mark())
	family.AdoptedBy(r.Supervisor)
	family.Add(r.Agent())
	switch {
	case r.Seat != "" || r.ByHand && !r.State.Live(): // the process serves other conversations
	case r.ByHand:
		family.AddFromOutside(r.Mounted)
	default:
		family.Add(r.Mounted)
	}
	_, _ = family.Members() // while they still have their parents; End reports a failure
	// The agent goes first, so that it can end its own children. A supervisor that has only just started does not listen yet.
	for !r.ByHand && r.Supervisor.Alive() && ctx.Err() == nil {
		_ = syscall.Kill(r.Supervisor.PID, stopSignal) // it may have just ended
		endsWithin(ctx, r.Supervisor, 100*time.Millisecond)
	}
	return family.End(stopGrace)
}

// agentNote lies beside a launch's log. It names the agent when the supervisor has been killed, or no sidecar runs.
type agentNote struct {
	peer.Process
	Role string
	// Quit is true once the agent has exited well, with nothing telling it to.
	Quit bool
}

const agentFile = "agent.json"

func readAgentNote(folder string) (note agentNote) {
	if data, err := os.ReadFile(filepath.Join(folder, agentFile)); err != nil || json.Unmarshal(data, &note) != nil {
		return agentNote{}
	}
	return note
}

func writeAgentNote(folder string, note agentNote) {
	data, _ := json.Marshal(note) // it is plain data
	// Without the note, a killed supervisor voids the ticket.
	_ = os.WriteFile(filepath.Join(folder, agentFile), data, 0o600)
}

// Agent returns the process that the supervisor started, or the zero one if it has noted none.
func (r Record) Agent() peer.Process { return readAgentNote(filepath.Dir(r.Log)).Process }

// Running names the agents that were launched from a state folder and are alive.
func Running(home string) (names []string) {
	launches, _ := os.ReadDir(Folder(home, "")) // there is none before the first launch
	for _, entry := range launches {
		agent := readAgentNote(Folder(home, entry.Name()))
		if agent.PID != 0 && agent.Alive() {
			names = append(names, fmt.Sprintf("%s (pid %d)", cmp.Or(agent.Role, "an agent"), agent.PID))
		}
	}
	slices.Sort(names)
	return names
}

// childEnded gets SIGCHLD once this process adopts orphans.
var childEnded = make(chan os.Signal, 1)

// adoptOrphans keeps whatever the agent starts below the supervisor, where a stop finds it.
func adoptOrphans() {
	signal.Notify(childEnded, syscall.SIGCHLD)
	peer.AdoptOrphans()
}

// watchAgent returns once the leader of a process group has ended. If ctx ends first, it ends the group.
func watchAgent(ctx context.Context, pid int, spec Spec) {
	leader, err := peer.Find(pid)
	if err != nil {
		return
	}
	writeAgentNote(filepath.Dir(spec.Log), agentNote{Process: leader, Role: spec.Role})
	ended := make(chan error, 1)
	go func() { ended <- leader.Wait(ctx) }()
	for {
		select {
		case <-childEnded:
			peer.CollectOrphans(pid)
		case err := <-ended:
			if err != nil {
				terminateGroup(leader)
			}
			return
		}
	}
}

// terminateGroup signals a process group until its leader has ended: politely, and then by force.
func terminateGroup(leader peer.Process) {
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		_ = syscall.Kill(-leader.PID, sig) // it may have just ended
		if endsWithin(context.Background(), leader, stopGrace) {
			return
		}
	}
}

func endsWithin(ctx context.Context, p peer.Process, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return p.Wait(ctx) == nil
}
