package resident

import (
	"io"
	"os"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/evidence"
	"github.com/bedsit-dev/bedsit/resident/internal/launch"
)

// CheckOperator refuses this process if it has an agent's mark. It is for commands that work without a sidecar.
func CheckOperator(place socket.Place, hosts []launcher.Host) error {
	ancestry, err := peer.Ancestry(os.Getpid())
	if err != nil {
		return err
	}
	mark := evidence.Mark(place, hosts, ancestry)
	if mark != "" {
		return frame.Errorf(frame.Forbidden, "this command has %[1]s in its environment, so it counts as run in an agent's shell; a person can run it in a terminal of their own, where %[1]s is not set", mark)
	}
	return nil
}

// Supervise is the main function of the process that [launcher.Config.Supervisor] names.
// It runs one launched agent, and returns when that has ended.
func Supervise(spec io.Reader) error { return launch.Supervise(spec) }

// LogFollower reads what is added to the log of a launch.
type LogFollower = launch.LogFollower

// RunningLaunches names the agents launched at place that are alive, whether or not a sidecar runs.
func RunningLaunches(place socket.Place) []string { return launch.Running(place.Home) }
