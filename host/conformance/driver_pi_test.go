//go:build realhosts

package conformance

import (
	"os"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func piDriver() driver {
	shell := func(command string) realhost.Step { return call("bash", fields{"command": command}) }
	return driver{
		setUp: func(s *stage) {
			source, err := os.ReadFile("testdata/pi-subagent.js")
			rig.Must(s.t, err)
			s.home.WriteFile(".pi/agent/extensions/subagent.js", string(source))
		},
		ready:      func(term *realhost.Terminal) { term.WaitFor("bedsit: ") },
		working:    "Working",
		calling:    "bedsit_wait",
		asking:     "Allow this command?",
		guarded:    []string{"--bedsit-ask-shell", "--tools", "read,bash,bedsit_*"},
		escalated:  shell,
		confirming: "Yes, and always",
		allow:      []string{"Down", "Enter"},
		confirm:    []string{"Down", "Enter"},
		headless:   []string{"--print"},
		continued:  []string{"--continue"},

		toolPrefix: "bedsit_",
		shell:      shell,
		write:      func(path string) realhost.Step { return call("write", fields{"path": path, "content": "x"}) },
		subagent:   func(prompt string) realhost.Step { return call("subagent", fields{"prompt": prompt}) },

		replacements: []replacement{typed("/new", "New session started"), {resume, func(a *agent, first string) {
			a.term.Submit("/resume")
			a.term.WaitFor("Resume Session")
			a.term.Type(first)
			a.awaitScreen("only the first session", func(screen string) bool {
				_, picker, _ := strings.Cut(screen, "> "+first)
				return strings.Contains(picker, "› "+promptPrefix)
			})
			a.term.Press("Enter")
			a.term.WaitFor("Resumed session")
		}}, typed("/clone", "Cloned to new session")},
		compacted: "Compacted",

		modes:      []mode{{want: acting(frame.FullAccess)}},
		otherModel: realhost.OtherChatModel,
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit},
			"--mode=full-access":       {edit, editOutside, command},
		},
	}
}
