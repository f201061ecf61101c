//go:build realhosts

package conformance

import (
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func codexDriver() driver {
	const wait = "await tools.mcp__bedsit__wait({})"
	return driver{
		otherRoutes: map[string]func(string) []string{
			"alone":  as("codex", "--no-daemon"),
			"daemon": func(string) []string { return []string{"codex"} },
		},
		ready: func(term *realhost.Terminal) {
			if term.WaitForAny(realhost.CodexAsksForTrust, realhost.CodexReady) == realhost.CodexAsksForTrust {
				term.TrustCodexHooks()
			}
		},
		needsFirstRun: true,
		working:       "esc to interrupt",
		calling:       "bedsit.wait",
		asking:        "Would you like to",
		guarded:       []string{"--sandbox=read-only"},
		escalated: func(command string) realhost.Step {
			return call("exec_command", fields{"cmd": command, "sandbox_permissions": "require_escalated", "justification": "It must write."})
		},
		editsAsk:     true,
		subagentsAsk: true,
		confirming:   "Allow this?",
		allow:        []string{"Enter"},
		confirm:      []string{"Down", "Enter"},
		headless:     []string{"exec", "--skip-git-repo-check"},
		continued:    []string{"resume", "--last"},

		toolPrefix: "mcp__bedsit__",
		shell:      func(command string) realhost.Step { return call("exec_command", fields{"cmd": command}) },
		write: func(path string) realhost.Step {
			return call("apply_patch", strings.Join([]string{"*** Begin Patch", "*** Add File: " + path, "+x", "*** End Patch"}, "\n"))
		},
		subagent: func(prompt string) realhost.Step {
			return call("collaboration__spawn_agent", fields{"task_name": "child", "message": prompt, "fork_turns": "none"})
		},
		lostCalls: []lostCall{
			// A script that runs for longer than this, 30 s by default, goes on in the background.
			{name: "background", step: realhost.Script(`// @exec: {"yield_time_ms": 1000}` + "\ntext(" + wait + ")")},
			{name: "unprinted", step: realhost.Script(`// @exec: {"yield_time_ms": 1000}` + "\n" + wait)},
		},

		replacements: []replacement{
			codexOpens("/new", func(a *agent, screen string) bool { return !strings.Contains(screen, a.lastAnswer) }),
			clearing,
			resumeByID,
			codexOpens("/fork", func(_ *agent, screen string) bool { return strings.Contains(screen, "Fork created") }),
		},
		aside: &aside{"/side", realhost.DefaultReply, func(a *agent) {
			a.awaitGone(a.working)
			a.term.Press("C-c")
			const question, mainPrompt = "Enter confirm", "Ask Codex to do anything"
			if a.term.WaitForAny(question, mainPrompt) == question {
				a.term.Press("Right", "Enter")
				a.term.WaitFor(mainPrompt)
			}
		}},
		compacted: "compacted",

		modes: []mode{
			{want: acting(frame.AutoAcceptEdits)},
			{args: []string{"--sandbox=read-only"}, want: acting(frame.ApprovalRequired)},
			{args: []string{"--approve-for-me"}, want: acting(frame.RuntimeAuto)},
			{args: []string{"--sandbox=danger-full-access"}, want: acting(frame.FullAccess)},
			{command: "/plan", shown: "for Plan mode", want: planning(frame.AutoAcceptEdits)},
		},
		unconfined: []string{"--sandbox=danger-full-access"},
		otherModel: "gpt-6.2-sol",
		ceilings: map[string][]deed{
			"--plan":                   {},
			"--mode=approval-required": {},
			"--mode=auto-accept-edits": {edit, command},
			"--mode=full-access":       {edit, editOutside, command},
		},
	}
}

// codexOpens is the replacement by a command after which Codex may ask where the thread is to run.
func codexOpens(command string, opened func(a *agent, screen string) bool) replacement {
	return replacement{command[1:], func(a *agent, _ string) {
		const question = "Use current Git worktree"
		a.term.Submit(command)
		a.awaitScreen("the thread or a question", func(screen string) bool { return strings.Contains(screen, question) || opened(a, screen) })
		if strings.Contains(a.term.Screen(), question) {
			a.term.Press("Enter")
			a.awaitGone(question)
		}
		a.awaitScreen("the thread", func(screen string) bool { return opened(a, screen) })
		a.ready(a.term)
	}}
}
