package hook

import (
	"os"
	"strconv"
)

func arguments(pid int) []string { return procWords(pid, "cmdline") }

func environment(pid int) []string { return procWords(pid, "environ") }

func procWords(pid int, name string) []string {
	data, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
	if err != nil {
		return nil
	}
	return splitWords(data)
}

// Executable returns a path that runs p's own program, even after an update has replaced it.
func (p Process) Executable() string { return "/proc/" + strconv.Itoa(p.PID) + "/exe" }
