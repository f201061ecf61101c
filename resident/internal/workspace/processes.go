package workspace

import (
	"fmt"
	"os"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/wording"
)

// Process is a process of this user, and the folder that it works in.
type Process struct {
	Name string // with its pid
	Dir  string
}

// Processes lists this user's processes, leaving out the given ones, the
// sidecar, and the gits with which it answers other calls.
func Processes(except []int) ([]Process, error) {
	self, err := peer.Inspect(os.Getpid())
	if err != nil {
		return nil, err
	}
	all, err := peer.List()
	list := []Process{}
	for _, p := range all {
		// A git that is just being started still has the sidecar's name.
		own := p.PID == self.PID || p.Parent == self.PID && (p.Name == "git" || p.Name == self.Name)
		if !own && !slices.Contains(except, p.PID) {
			list = append(list, Process{fmt.Sprintf("%s (pid %d)", safetext.Printable(p.Name), p.PID), peer.Cwd(p.PID)})
		}
	}
	return list, err
}

// WorkingIn names the processes that work at or below a folder, or returns "".
func WorkingIn(list []Process, folder string) string {
	var names []string
	for _, p := range list {
		if within(p.Dir, folder) {
			names = append(names, p.Name)
		}
	}
	return wording.Some(names)
}

func (r *repository) checkProcesses(path string) error {
	if r.processes == nil {
		list, err := Processes(r.caller.PIDs)
		if err != nil {
			return refusef("cannot tell whether a process works in %s (%v); force the removal if none does", path, err)
		}
		r.processes = list
	}
	names := WorkingIn(r.processes, path)
	if names != "" {
		return refusef("%s is in use by %s; end that or have it leave the folder, or force the removal", path, names)
	}
	return nil
}
