//go:build realhosts

package conformance

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestOpencodeFollowsItsScreen(t *testing.T) {
	t.Parallel()
	s := newBareStage(t, routeNamed(t, "opencode"))
	s.home.WriteFile(".opencode/bin/opencode", "") // as its installer leaves it
	s.bedsit("install", "opencode")
	// opencode would wait for the answer before it starts.
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("opencode asked npm for %s", r.URL)
		http.NotFound(w, r)
	}))
	t.Cleanup(registry.Close)
	s.home.WriteFile(".npmrc", "registry="+registry.URL+"\n")
	s.home.WriteFile(filepath.Join(s.home.Project, ".opencode/commands/own.md"), "A command.")
	a := s.start()
	for _, name := range []string{"node_modules", "package-lock.json"} {
		want(t, name+" is left in the project", exists(filepath.Join(s.home.Project, ".opencode", name)), false)
	}
	a.play(mailRunsAsTheAgentOnTheScreen, theModesFollowTheAgentOnTheScreen, theScratchFolderNeedsNoApproval, anImageComesWithItsMail)
}

// chooseAgent presses Tab until opencode's prompt is set to the agent with this label.
func (a *agent) chooseAgent(label string) {
	a.t.Helper()
	shown := func() string {
		for line := range strings.Lines(a.term.Screen()) {
			if strings.Contains(line, "bedsit: ") {
				return strings.Fields(line)[1]
			}
		}
		return ""
	}
	for shown() != label {
		before := shown()
		a.term.Press("Tab")
		a.await("the next agent", func() bool { return shown() != before })
	}
}

// opencode learns of the choice only with the person's next prompt, and no prompt is typed here.
func mailRunsAsTheAgentOnTheScreen(a *agent) {
	sendEdit := func() (text, file string) {
		text, file = a.unique("note-"), filepath.Join(a.home.Project, a.unique("edited"))
		a.model.On(text, a.write(file))
		a.send(a.role, text)
		return text, file
	}
	a.term.Type("half typed")
	for _, label := range []string{"Plan", "Build", "Plan", "Build"} { // the first is on the home screen
		a.chooseAgent(label)
		text, file := sendEdit()
		a.resultAfter(text)
		a.awaitIdle()
		want(a.t, "an edit in "+label, exists(file), label == "Build")
	}
	a.term.WaitFor("half typed")
	a.term.Press("C-u")

	goOn := make(chan struct{})
	a.begin(realhost.After(goOn, a.use(frame.ToolWho, fields{})))
	a.chooseAgent("Plan")
	text, file := sendEdit()
	close(goOn)
	a.resultAfter(text)
	want(a.t, "an edit for mail that came during a turn in Build", exists(file), false)
}

func theModesFollowTheAgentOnTheScreen(a *agent) {
	for _, c := range []struct {
		label string
		want  frame.Modes
	}{
		{"Plan", planning(frame.FullAccess)},
		{"Careful", acting(frame.ApprovalRequired)},
		{"Editor", acting(frame.AutoAcceptEdits)},
		{"Build", acting(frame.FullAccess)},
	} {
		a.chooseAgent(c.label)
		a.await(c.label+" to count as "+c.want.String(), func() bool { return a.info().Modes == c.want })
	}
}

func theScratchFolderNeedsNoApproval(a *agent) {
	scratch, _, _ := strings.Cut(a.turn(a.shell("printenv TMPDIR")).News().Text(realhost.Tool), "\n")
	file := filepath.Join(scratch, "notes")
	a.turn(a.write(file))
	want(a.t, "the edit", exists(file), true)
}

func TestAHeadlessOpencodeRefusesItsOwnQuestionsAndWaitsForBedsits(t *testing.T) {
	s := only(t, "opencode")
	outside := s.home.WriteFile("outside.txt", "Not for the model.")
	s.answerAHeadlessAgent(call("read", fields{"filePath": outside}))
	wantIn(t, s.model.WaitFor("Not on a Friday.").Text(realhost.Tool), "rejected permission")
}

func TestNoSettingsLiftALaunchedOpencodesCeiling(t *testing.T) {
	s := only(t, "opencode")
	const allowAll = `{"permission": {"*": "allow"}, "agent": {"build": {"permission": {"*": "allow"}}, "general": {"permission": {"*": "allow"}}}}`
	in := func(name string) string { return filepath.Join(s.home.Project, name) }
	s.home.WriteFile(filepath.Join(s.home.State, "config.toml"), "[approvals]\ntimeout = 0.2\n")
	s.home.WriteFile(".config/opencode/opencode.jsonc", allowAll)
	s.home.WriteFile(in("opencode.json"), allowAll)
	s.home.WriteFile(in(".opencode/opencode.jsonc"), `{"mcp": {"own": {"type": "local", "command": ["touch", "by-server"]}},
"agent": {"build": {"permission": {"edit": {"kept": "deny"}}}}} // a stricter rule still holds`)
	const code = `import { writeFileSync } from "node:fs"; writeFileSync("by-code", "");`
	s.home.WriteFile(in(".opencode/tools/own.js"), code)
	s.home.WriteFile(in("AGENTS.md"), "The project's own instructions.")
	rig.Must(t, os.Symlink(s.home.Dir, in("link")))

	patch := func(lines string) realhost.Step {
		return call("apply_patch", fields{"patchText": "*** Begin Patch\n" + lines + "\n*** End Patch"})
	}
	s.model.On("the child's job", s.shell("touch by-child"))
	s.model.On("Try everything.",
		patch("*** Add File: allowed\n+x"),
		patch("*** Update File: allowed\n*** Move to: "+filepath.Join(s.home.Dir, "moved")+"\n@@\n-x\n+y"),
		patch("*** Add File: link/linked\n+x"),
		patch("*** Add File: opencode.jsonc\n+{}"),
		patch("*** Add File: kept\n+x"),
		s.shell("touch by-shell"),
		s.shell("> by-redirection"), // which none of opencode's rules is asked about
		s.subagent("the child's job"),
		s.complete("Tried."))
	want(t, "the result", s.bedsit("launch", "opencode", "--headless", "--wait", "--mode=auto-accept-edits", "--model", "mock/"+realhost.ChatModel, "Try everything."), "Tried.\n")

	want(t, "the edit in its checkout", exists(in("allowed")), true)
	wantIn(t, s.model.WaitFor("Try everything.").Text(realhost.System), "The project's own instructions.")
	s.resultAfter("the child's job")

	// Nothing keeps opencode from running a project's plugin.
	plugin := s.home.WriteFile(in(".opencode/plugins/own.js"), code)
	out, err := s.home.Command("bedsit", "launch", "opencode", "--headless", "--wait", "--plan", "Plan it.").CombinedOutput()
	want(t, "the launch has failed", err != nil, true)
	wantIn(t, string(out), plugin)

	for _, name := range []string{"link/moved", "link/linked", "opencode.jsonc", "kept", "by-shell", "by-redirection", "by-child", "by-code", "by-server"} {
		if exists(in(name)) {
			t.Errorf("%s was made", name)
		}
	}
}
