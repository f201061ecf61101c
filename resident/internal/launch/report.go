package launch

import (
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Report describes launches to their caller, whose env finds the tmux that can read a screen.
func Report(records []Record, repeat bool, env program.Env) frame.Result[frame.Launches] {
	result := frame.Result[frame.Launches]{Data: frame.Launches{Agents: []frame.Launched{}, Repeat: repeat}}
	var lines []string
	if repeat {
		lines = append(lines, "Nothing new was started: this request id has already launched these.")
	}
	shown := map[string]string{"": ""} // twenty agents that fail alike need not say so twenty times
	toldMissing := map[string]bool{}
	for _, r := range records {
		r.Output = r.output(env)
		result.Data.Agents = append(result.Data.Agents, r.Launched)
		lines = append(lines, r.describe())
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
	result.Text = strings.Join(lines, "\n")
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

func (r Record) describe() string {
	where := r.Dir
	if r.Branch != "" {
		where += " on branch " + r.Branch
	}
	text := fmt.Sprintf("%s (%s, %s) in %s", r.Role, r.Host, r.Modes, where)
	if r.TaskID != "" {
		text += ", with task " + r.TaskID + ","
	}
	switch {
	case r.State == frame.LaunchStarting:
		return text + " " + r.Advice()
	case r.State == frame.LaunchFailed:
		return text + " ended before it mounted."
	case r.State == frame.LaunchEnded:
		return text + " has ended."
	case r.ByHand:
		return text + " is running in a terminal in which a person resumed it."
	case r.Tmux == "":
		return text + " is running headless; `bedsit open " + r.Role + "` shows its output."
	}
	return text + " is running; `bedsit open " + r.Role + "` shows its terminal."
}

// Advice is a phrase to follow the name of an agent that is slow to mount.
func (r Record) Advice() string {
	if r.Tmux == "" {
		return "has not mounted yet; `bedsit open " + r.Role + "` shows its output."
	}
	return "has not mounted yet. It may be asking about trust or a login, which a person answers with `bedsit open " + r.Role + "`."
}
