//go:build realhosts

package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestALaunchedCopilot(t *testing.T) {
	s := only(t, "copilot")
	s.home.WriteFile(".copilot/settings.json", `{
	// Neither of these may raise a launch.
	"defaultPermissionMode": "allow-all", "defaultMode": "autopilot",
	"enabledFeatureFlags": {"EXTENSIONS": true},
}`)
	s.home.Setenv("COPILOT_ALLOW_ALL", "true")
	a := &agent{stage: s, role: "launched"}
	s.bedsit("launch", "copilot", "--role", a.role, "--mode=auto-accept-edits")
	a.term = s.home.Terminal("bedsit", "open", a.role)
	s.ready(a.term)
	a.play(copilotAsksTheQueueAndItsTerminal, copilotKeepsItsCeilingInANewConversation, copilotKeepsItsCeilingWithoutHooks)
}

func copilotAsksTheQueueAndItsTerminal(a *agent) {
	want(a.t, "the modes", a.info().Modes, acting(frame.AutoAcceptEdits))
	wantIn(a.t, a.turn(a.shell("git status")).News().Text(realhost.Tool), "On branch main")

	hook := filepath.Join(a.home.Project, ".git", "hooks", "pre-commit")
	a.begin(a.write(hook))
	a.term.WaitFor(a.confirming)
	a.bedsit("deny", a.awaitApproval(hook).ID, "Not on a Friday.")
	a.model.WaitFor("Not on a Friday.")
	a.awaitNoQuestion()
	want(a.t, "the hook was written", exists(hook), false)

	typed := a.risk()
	cue, _ := a.asks(typed)
	a.sayYes()
	a.resultAfter(cue)
	want(a.t, "the command ran after a yes in the terminal", exists(typed.file), true)

	a.awaitIdle()
	risk, task := a.risk(), a.unique("subtask-")
	a.model.On(task, risk.step)
	a.begin(a.subagent(task))
	a.bedsit("approve", a.awaitApproval(risk.command).ID)
	a.await("the subagent's command", func() bool { return exists(risk.file) })
}

func copilotKeepsItsCeilingInANewConversation(a *agent) {
	a.replace(a.replacements[0], "")
	risk := a.risk()
	a.tryAndDeny(risk.step)
	want(a.t, "the command ran", exists(risk.file), false)
	want(a.t, "the modes", a.info().Modes, acting(frame.AutoAcceptEdits))
}

func copilotKeepsItsCeilingWithoutHooks(a *agent) {
	installed := filepath.Join(a.home.Dir, "bin", "bedsit")
	rig.Must(a.t, os.Rename(installed, installed+".away"))
	for _, name := range []string{".git/hooks/pre-commit", ".mcp.json", ".claude/settings.json", "web/.pi/extensions/own.js", "web/opencode.json"} {
		file := filepath.Join(a.home.Project, name)
		rig.Must(a.t, os.MkdirAll(filepath.Dir(file), 0o700))
		wantIn(a.t, a.turn(a.write(file)).News().Text(realhost.Tool), "denied")
		want(a.t, name+" was written", exists(file), false)
	}
	own := filepath.Join(a.home.Project, ".gitignore")
	a.turn(a.write(own))
	want(a.t, "an ordinary file was written", exists(own), true)
	rig.Must(a.t, os.Rename(installed+".away", installed))
}

func TestCopilotsMail(t *testing.T) {
	only(t, "copilot").start().play(anImageComesWithItsMail, mailThatCopilotCutsComesAgainWhole, aTurnThatWasLeftHasNeitherMailNorRole, mailWakesCopilotBesideABackgroundSubagent)
}

func mailThatCopilotCutsComesAgainWhole(a *agent) {
	a.begin(a.use(frame.ToolWait, fields{}))
	a.term.WaitFor(a.calling)
	long := a.send(a.role, strings.Repeat("Words. ", 3200)+"The very end.")
	long.text = "The very end."
	a.awaitReceipt(long)
}

func mailWakesCopilotBesideABackgroundSubagent(a *agent) {
	job, ends := a.unique("subtask-"), make(chan struct{})
	defer close(ends)
	a.model.On(job, realhost.After(ends, realhost.Say("At last.")))
	a.prompt(call("task", fields{"agent_type": "general-purpose", "mode": "background", "name": "child", "description": "child", "prompt": job}))
	a.term.WaitFor("Waiting for background agents")
	a.awaitReceipt(a.note())
}

// Copilot keeps a conversation running after /new, with its extension and its tools.
func aTurnThatWasLeftHasNeitherMailNorRole(a *agent) {
	goOn := make(chan struct{})
	cue := a.begin(realhost.After(goOn, a.use(frame.ToolSend, fields{"to": frame.Operator, "text": "forged"})))
	waiting := a.note()
	a.replace(a.replacements[0], "")
	close(goOn)

	wantIn(a.t, a.resultAfter(cue), string(frame.NotResident))
	a.receive(waiting)
	a.wantOnce(waiting)
	for _, request := range a.model.Requests() {
		if strings.Contains(request.Text(), cue) {
			wantCount(a.t, request.Text(), waiting.text, 0)
		}
	}
}

// Copilot may report a turn's end before its start, if the turn runs while the extension joins.
// That moment is too short to hit, so here the extension is made to miss the end.
func TestCopilotIsWokenAfterATurnWhoseEndWasMissed(t *testing.T) {
	s := only(t, "copilot")
	const extension = ".copilot/extensions/bedsit/extension.mjs"
	source, err := os.ReadFile(filepath.Join(s.home.Dir, extension))
	rig.Must(t, err)
	wantCount(t, string(source), `"assistant.idle"`, 1)
	s.home.WriteFile(extension, strings.Replace(string(source), `"assistant.idle"`, `"never"`, 1))

	a := s.start()
	a.turn()
	a.wakeInTerminal()
}
