// Package setup puts bedsit's entries into a host's own files, takes them out
// again and checks them. Each adapter describes its files as a Host; the
// edits leave everything else in a file as the person had it.
package setup

import (
	"fmt"
	"os/exec"
	"strings"
)

// Host describes how bedsit is installed into one coding agent.
type Host struct {
	// Name is the host's command, and its name on our command line.
	Name string
	// Title is what people call it.
	Title string
	// Dir is the folder of its settings.
	Dir   string
	Files []File
	// Obstacles, if set, finds what else keeps the host from running our entries.
	Obstacles func(running string) []Problem
	// Here, if set, finds what keeps it from running them in the present folder only.
	Here func() []Problem
}

// Problem is something that keeps bedsit from working in a host.
type Problem struct {
	What string `json:"what"`
	Fix  string `json:"fix"`
}

// Error says what is wrong and how to mend it.
func (p Problem) Error() string { return p.What + "; " + p.Fix }

// State is what a look at a host's files shows.
type State struct {
	// Binary is the bedsit that the host runs, or "" if it is not installed.
	Binary string
	// Problems keep it from working.
	Problems []Problem
	// Stale are the files whose entries differ from what install would write.
	Stale []string
}

// Inspect reads the host's files. running is the path of the running bedsit.
func (h Host) Inspect(running string) State {
	var (
		state   State
		missing []Problem
	)
	reinstall := fmt.Sprintf("run `bedsit install %s`", h.Name)
	for _, f := range h.Files {
		c, err := f.change(f.Add(running))
		if err != nil {
			state.Problems = append(state.Problems, Problem{err.Error(), "mend the file, then " + reinstall})
			continue
		}
		lack := Problem{fmt.Sprintf("%s lacks bedsit's %s", f.Path, f.Holds), reinstall}
		if f.Binary == nil {
			if !c.None() {
				missing = append(missing, lack)
			}
			continue
		}
		binary := f.Binary(c.Old, running)
		if binary == "" {
			missing = append(missing, lack)
			continue
		}
		if state.Binary == "" || state.Binary == running {
			state.Binary = binary
		}
		if _, err := exec.LookPath(binary); err != nil {
			state.Problems = append(state.Problems, Problem{fmt.Sprintf("%s names %s, which is gone or cannot be run", f.Path, binary), reinstall})
		} else if c, err = f.change(f.Add(binary)); err != nil || !c.None() {
			state.Stale = append(state.Stale, f.Path)
		}
	}
	if state.Binary == "" {
		return state
	}
	state.Problems = append(state.Problems, missing...)
	if h.Obstacles != nil {
		state.Problems = append(state.Problems, h.Obstacles(running)...)
	}
	return state
}

// Ready returns nil if a session of this host would mount, else a Problem.
func (h Host) Ready(running string) error {
	state := h.Inspect(running)
	switch {
	case len(state.Problems) > 0:
		return state.Problems[0]
	case state.Binary == "":
		return Problem{"bedsit is not installed in " + h.Title, fmt.Sprintf("run `bedsit install %s`", h.Name)}
	}
	return nil
}

// Getenv looks names up in env, a list of NAME=value where the last one wins.
func Getenv(env []string) func(name string) string {
	return func(name string) (value string) {
		for _, pair := range env {
			if v, ok := strings.CutPrefix(pair, name+"="); ok {
				value = v
			}
		}
		return value
	}
}
