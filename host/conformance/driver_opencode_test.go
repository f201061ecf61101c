//go:build realhosts

package conformance

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func opencodeDriver() driver {
	shell := func(command string) realhost.Step { return call("bash", fields{"command": command}) }
	return driver{
		setUp: func(s *stage) {
			// opencode has no flag for asking, so the person has agents that ask.
			s.home.WriteFile(".config/opencode/opencode.jsonc", `{"agent": {
"careful": {"mode": "primary", "permission": {"bash": "ask", "edit": "ask"}},
"editor": {"mode": "primary", "permission": {"bash": "ask"}},
"general": {"permission": {"bash": "ask", "edit": "ask"}},
"explore": {"disable": true}}}`)
		},
		ready:        func(term *realhost.Terminal) { term.WaitFor("bedsit: ") },
		opensEmpty:   true,
		working:      "esc interrupt",
		calling:      "bedsit_wait",
		stop:         []string{"Escape", "Escape"},
		asking:       "Permission required",
		guarded:      []string{"--agent", "careful"},
		escalated:    shell,
		editsAsk:     true,
		subagentsAsk: true,
		confirming:   "Yes, and always",
		allow:        []string{"Enter"},
		confirm:      []string{"Down Enter"},
		headless:     []string{"run"},
		continued:    []string{"--continue"},
		saved:        "opencode*.db*",

		toolPrefix: "bedsit_",
		shell:      shell,
		write:      func(path string) realhost.Step { return call("write", fields{"filePath": path, "content": "x"}) },
		subagent: func(prompt string) realhost.Step {
			return call("task", fields{"description": "A job", "prompt": prompt, "subagent_type": "general"})
		},

		replacements: []replacement{{"new", func(a *agent, _ string) {
			a.term.Submit("/new")
			a.switched()
		}}, {resume, func(a *agent, _ string) {
			a.term.Submit("/sessions")
			a.term.WaitFor("Sessions")
			a.term.Press("Down", "Enter")
			a.switched()
		}}, {"fork", func(a *agent, _ string) {
			a.term.Submit("/fork")
			a.term.WaitFor("Full session")
			a.term.Press("Enter")
			a.awaitGone("Full session")
		}}},
		compacted: "Compaction ·",

		modes: []mode{
			{want: acting(frame.FullAccess)},
			{args: []string{"--agent", "careful", "--auto"}, want: acting(frame.FullAccess)},
		},
		otherModel: "mock/" + realhost.OtherOpencodeModel,
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit},
			"--mode=full-access":       {edit, command}, // by default it asks about a path outside the project
		},
	}
}
