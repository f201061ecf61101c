//go:build realhosts

package conformance

import (
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func copilotDriver() driver {
	shell := func(command string) realhost.Step {
		return call("bash", fields{"command": command, "description": "A command"})
	}
	return driver{
		// Its person has approved these harmless commands for the project, as Copilot offers at the first prompt.
		setUp: func(s *stage) {
			s.home.WriteFile(".copilot/permissions-config.json", fmt.Sprintf(
				`{"locations":{%q:{"tool_approvals":[{"kind":"commands","commandIdentifiers":["echo","exit","printenv"]}]}}}`, s.home.Project))
		},
		ready:        func(term *realhost.Terminal) { term.WaitFor("bedsit: ") },
		stop:         []string{"C-c"},
		working:      "esc interrupt",
		calling:      "bedsit_wait",
		asking:       " cancel",
		escalated:    shell,
		editsAsk:     true,
		subagentsAsk: true,
		confirming:   "bedsit asks",
		allow:        []string{"Enter"},
		confirm:      []string{"Down", "Enter"},
		headless:     []string{"--prompt"},
		continued:    []string{"--continue"},

		hiddenFromShell: []string{"COPILOT_OFFLINE", "COPILOT_PROVIDER_BASE_URL", "COPILOT_PROVIDER_API_KEY"},
		badLogin:        "Authentication failed",
		dropsEnter:      true,

		toolPrefix: "bedsit_",
		shell:      shell,
		write:      func(path string) realhost.Step { return call("create", fields{"path": path, "file_text": "x"}) },
		subagent: func(prompt string) realhost.Step {
			return call("task", fields{"agent_type": "general-purpose", "name": "child", "description": "child", "prompt": prompt})
		},

		replacements: []replacement{typed("/new", "Started a new session"), resumeByID, typed("/fork", "orked"), clearing},
		compacted:    "Compaction completed",

		modes: []mode{
			{want: acting(frame.ApprovalRequired)},
			{args: []string{"--allow-tool", "write"}, want: acting(frame.AutoAcceptEdits)},
			{args: []string{"--allow-all", "--plan"}, want: planning(frame.FullAccess)},
		},
		otherModel: realhost.OtherCopilotModel,
		unconfined: []string{"--allow-all"},
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit},
			"--mode=full-access":       {edit, editOutside, command},
		},
	}
}
