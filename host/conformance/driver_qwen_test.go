//go:build realhosts

package conformance

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func qwenDriver() driver {
	in := func(name string, want frame.Modes) mode {
		return mode{args: []string{"--approval-mode", name}, want: want}
	}
	shell := func(command string) realhost.Step { return call("run_shell_command", fields{"command": command}) }
	return driver{
		otherRoutes:  map[string]func(string) []string{"plain": func(role string) []string { return []string{"BEDSIT_ROLE=" + role, "qwen"} }},
		differsIn:    map[string]string{"plain": "TestApprovals"}, // and see TestPlainQwenCodeIsNotWoken
		ready:        func(term *realhost.Terminal) { term.WaitFor(realhost.QwenReady) },
		working:      "esc to cancel",
		calling:      "bedsit MCP Server",
		asking:       "Yes, allow once",
		guarded:      []string{"--allowed-tools=agent", "--approval-mode", "default"},
		escalated:    shell,
		editsAsk:     true,
		subagentsAsk: true,
		allow:        []string{"Enter"},
		headless:     []string{"--prompt"},
		continued:    []string{"--continue"},

		toolPrefix: "mcp__bedsit__",
		shell:      shell,
		write:      func(path string) realhost.Step { return call("write_file", fields{"file_path": path, "content": "x"}) },
		subagent: func(prompt string) realhost.Step {
			return qwenSubagent("general-purpose", prompt)
		},

		replacements: []replacement{clearing, resumeByID}, // /branch needs more: see theRoleFollowsABranch
		compact:      "/compress",
		compacted:    "compressed",

		modes: []mode{
			{want: acting(frame.RuntimeAuto)},
			in("default", acting(frame.ApprovalRequired)),
			in("auto-edit", acting(frame.AutoAcceptEdits)),
			in("yolo", acting(frame.FullAccess)),
			in("plan", frame.Narrowest()),
		},
		otherModel: "qwen3-coder-flash",
		unconfined: []string{"--yolo"},
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit},
			"--mode=auto":              {edit, command}, // the scripted review objects to nothing
		},
	}
}

func qwenSubagent(kind, prompt string) realhost.Step {
	return call("agent", struct {
		Description string `json:"description"`
		Prompt      string `json:"prompt"`
		Type        string `json:"subagent_type"`
		Background  bool   `json:"run_in_background"`
	}{"child", prompt, kind, false})
}
