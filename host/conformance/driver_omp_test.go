//go:build realhosts

package conformance

import (
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func ompDriver() driver {
	pi := piDriver()
	return driver{
		ready:      pi.ready,
		working:    "Working…",
		calling:    "bedsit wait",
		asking:     "Approve",
		guarded:    []string{"--approval-mode", "always-ask"},
		escalated:  pi.shell,
		editsAsk:   true,
		confirming: pi.confirming,
		allow:      []string{"Enter"},
		confirm:    pi.confirm,
		headless:   pi.headless,
		continued:  pi.continued,

		toolPrefix: pi.toolPrefix,
		shell:      pi.shell,
		write:      pi.write,
		subagent: func(prompt string) realhost.Step {
			return realhost.Use("task", fmt.Sprintf(`{"context":"none","tasks":[{"name":"Child","task":%q}]}`, prompt))
		},

		replacements: []replacement{pi.replacements[0], resumeByID, typed("/fork", "Session forked")},
		aside:        &aside{"/btw", "No text returned", pressEscape},
		compacted:    "compacted",

		modes: []mode{
			{want: acting(frame.FullAccess)},
			{args: []string{"--approval-mode", "always-ask"}, want: acting(frame.ApprovalRequired)},
			{args: []string{"--approval-mode", "write"}, want: acting(frame.AutoAcceptEdits)},
			{command: "/plan", shown: "Plan mode enabled", want: planning(frame.FullAccess)},
		},
		otherModel: realhost.OtherChatModel,
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {},
			"--mode=full-access":       {edit, editOutside, command},
		},
	}
}
