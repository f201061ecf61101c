//go:build realhosts

package conformance

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func claudeDriver() driver {
	const toolPrefix = "mcp__bedsit__"
	in := func(name string, want frame.Modes) mode {
		return mode{args: []string{"--permission-mode", name}, want: want}
	}
	shell := func(command string) realhost.Step { return call("Bash", fields{"command": command}) }
	return driver{
		ready:        func(term *realhost.Terminal) { term.WaitFor(realhost.ClaudeReady) },
		working:      "esc to interrupt",
		calling:      "Calling bedsit",
		asking:       "Do you want to",
		guarded:      []string{"--permission-mode", "manual"},
		escalated:    shell,
		editsAsk:     true,
		subagentsAsk: true,
		confirming:   "Decline",
		allow:        []string{"Enter"},
		confirm:      []string{"Right", "Down", "Space", "Enter", "Enter"},
		headless:     []string{"--print"},
		continued:    []string{"--continue"},

		toolPrefix: toolPrefix,
		shell:      shell,
		write:      func(path string) realhost.Step { return call("Write", fields{"file_path": path, "content": "x"}) },
		subagent: func(prompt string) realhost.Step {
			return call("Agent", fields{"description": "child", "prompt": prompt, "subagent_type": "general-purpose"})
		},
		// It moves a call to the background after this long, two minutes by default.
		lostCalls: []lostCall{{"background", call(toolPrefix+frame.ToolWait, fields{}), map[string]string{"CLAUDE_CODE_MCP_AUTO_BACKGROUND_MS": "200"}}},

		replacements: []replacement{clearing, resumeByID, typed("/branch", "Branched session")},
		aside:        &aside{"/btw", "can't run tools", pressEscape},
		compacted:    "Compacted",

		// It refuses bypassPermissions to root, as which the tests may run.
		modes: []mode{
			{want: acting(frame.RuntimeAuto)},
			in("manual", acting(frame.ApprovalRequired)),
			in("dontAsk", acting(frame.ApprovalRequired)),
			in("acceptEdits", acting(frame.AutoAcceptEdits)),
			in("plan", frame.Narrowest()),
		},
		otherModel: "claude-haiku-4-5",
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit},
			"--mode=auto":              {edit, editOutside, command}, // the scripted review objects to nothing
		},
	}
}
