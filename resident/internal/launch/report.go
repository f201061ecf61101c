package launch

import (
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// outputsOf returns launches with what explains those that have not mounted. env finds the tmux that can read a screen.
func outputsOf(records []Record, env program.Env) (agents []frame.Launched) {
	for _, r := range records {
		r.Output = r.output(env)
		agents = append(agents, r.Launched)
	}
	return agents
}

// reportOf describes launches to their caller.
func reportOf(agents []frame.Launched, repeat bool, remarks ...string) frame.Result[frame.Launches] {
	result := frame.Result[frame.Launches]{Data: frame.Launches{Agents: append([]frame.Launched{}, agents...), Repeat: repeat, Remarks: remarks}}
	var lines []string
	if repeat {
		lines = append(lines, "Nothing new was started: this request id has already launched these.")
	}
	shown := map[string]string{"": ""} // twenty agents that fail alike need not say so twenty times
	toldMissing := map[string]bool{}
	for _, r := range agents {
		lines = append(lines, describe(r))
		if r.Land && r.State.Live() {
			lines = append(lines, "Its work lands when the task is done; a note says how that ends.")
		}
		for _, missing := range r.Missing {
			if !toldMissing[missing] {
				toldMissing[missing] = true
				lines = append(lines, missing)
			}
		}
		first, again := shown[r.Output]
		if !again {
			shown[r.Output] = r.Role
			lines = append(lines, quote(r.Output))
		} else if first != "" {
			lines = append(lines, "> (the same as "+first+")")
		}
	}
	result.Text = strings.Join(append(lines, remarks...), "\n")
	return result
}

// output returns what explains an agent that has not mounted.
func (r Record) output(env program.Env) (end string) {
	switch r.State {
	case frame.LaunchEnded, frame.LaunchRunning:
	case frame.LaunchFailed:
		end = r.LogEnd()
	case frame.LaunchStarting:
		end, _ = r.recentOutput(env, maxTail) // its terminal may not be open yet
	}
	return end
}

func describe(r frame.Launched) string {
	where := r.Dir
	if r.Branch != "" {
		where += " on branch " + r.Branch
	}
	if r.Machine != "" && r.Base != "" {
		where += fmt.Sprintf(" from commit %.12s", r.Base)
	}
	text := fmt.Sprintf("%s (%s, %s) in %s", r.Role, r.Host, r.Modes, where)
	if r.TaskID != "" {
		text += ", with task " + r.TaskID + ","
	}
	switch {
	case r.State == frame.LaunchStarting:
		return text + " " + advice(r)
	case r.State == frame.LaunchFailed:
		return text + " ended before it mounted."
	case r.State == frame.LaunchEnded:
		return text + " has ended."
	case r.Machine != "":
		return text + " is running; " + r.Opener() + " shows it."
	case r.ByHand:
		return text + " is running in a terminal in which a person resumed it."
	case r.Tmux == "":
		return text + " is running headless; " + r.Opener() + " shows its output."
	}
	return text + " is running; " + r.Opener() + " shows its terminal."
}

// advice is a phrase to follow the name of an agent that is slow to mount.
func advice(r frame.Launched) string {
	if r.Tmux == "" && r.Machine == "" {
		return "has not mounted yet; " + r.Opener() + " shows its output."
	}
	return "has not mounted yet. It may be asking about trust or a login, which a person answers with " + r.Opener() + "."
}
