package peer

import (
	"os/exec"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
)

// OwnLimits returns the umask and limits that this process's children inherit,
// as [frame.LimitsScript] prints them, or "" if no shell can be run.
func OwnLimits() string { return ownLimits() }

var ownLimits = sync.OnceValue(func() string {
	ask := exec.Command("/bin/sh", "-c", frame.LimitsScript)
	ask.Dir, ask.Env = "/", []string{}
	printed, _ := ask.Output()
	return string(printed)
})
