//go:build realhosts

package conformance

import (
	"time"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func geminiDriver() driver {
	shell := func(command string) realhost.Step { return call("run_shell_command", fields{"command": command}) }
	// /resume runs no hook, so the role follows at the next prompt.
	pickEarlier := replacement{resume, func(a *agent, _ string) {
		a.term.Submit("/resume")
		a.term.WaitFor("(current)")
		a.press([]string{"Down", "Enter"})
		a.switched()
		a.prompt()
	}}
	return driver{
		// Its person has allowed these harmless commands for good.
		setUp: func(s *stage) {
			s.home.WriteFile(".gemini/policies/mine.toml", `[[rule]]
toolName = "run_shell_command"
commandPrefix = ["echo", "exit"]
decision = "allow"
allowCommandSubstitution = true
allowRedirection = true
priority = 500
`)
		},
		shellMark: "GEMINI_CLI_IN_SHELL",
		ready: func(term *realhost.Terminal) {
			term.AfterPaste = 200 * time.Millisecond
			term.WaitFor(realhost.GeminiReady)
		},
		working:      "esc to cancel",
		calling:      "(bedsit MCP Server)",
		asking:       "Allow once",
		escalated:    shell,
		editsAsk:     true,
		subagentsAsk: true,
		allow:        []string{"Enter"},
		headless:     []string{"--prompt"},
		continued:    []string{"--resume", "latest"},
		unconfined:   []string{"--yolo"},

		toolPrefix: "mcp_bedsit_",
		shell:      shell,
		write:      func(path string) realhost.Step { return call("write_file", fields{"file_path": path, "content": "x"}) },
		subagent: func(prompt string) realhost.Step {
			return call("invoke_agent", fields{"agent_name": "generalist", "prompt": prompt})
		},

		replacements: []replacement{clearing, pickEarlier},
		compacted:    "Chat history compressed",

		otherModel: "gemini-2.5-pro",
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit},
			"--mode=full-access":       {edit, command}, // its file tools never leave the workspace
		},
	}
}
