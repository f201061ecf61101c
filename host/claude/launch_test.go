package claude

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
)

func TestLaunchCommand(t *testing.T) {
	modes := func(runtime frame.RuntimeMode) frame.Modes {
		return frame.Modes{Runtime: runtime, Interaction: frame.InteractionDefault}
	}
	for _, c := range []struct {
		spec        launcher.Spec
		args, modes string
	}{
		{launcher.Spec{Modes: modes(frame.ApprovalRequired)}, "manual --session-id S", "approval-required"},
		{launcher.Spec{Modes: modes(frame.AutoAcceptEdits), Model: "opus"}, "acceptEdits --session-id S --model opus", "auto-accept-edits"},
		{launcher.Spec{Modes: modes(frame.RuntimeAuto), Headless: true}, "auto --session-id S --print " + launcher.Prompt, "auto"},
		{launcher.Spec{Modes: modes(frame.AutoAcceptEdits), Resume: "S"}, "acceptEdits --resume S", "auto-accept-edits"},
		{launcher.Spec{Modes: frame.Broadest()}, "bypassPermissions --session-id S", "full-access"},
		{launcher.Spec{Modes: frame.Broadest(), Superuser: true}, "auto --session-id S", "auto"},
		{launcher.Spec{Modes: frame.Modes{Runtime: frame.FullAccess, Interaction: frame.Plan}}, `plan --session-id S --settings {"useAutoModeDuringPlan":false}`, "approval-required, plan"},
	} {
		c.spec.Session = "S"
		got := launchCommand(c.spec)
		c.args = strings.Replace(c.args, " S", " S --allowedTools=mcp__bedsit__run_tests --allowedTools=mcp__bedsit__worktree", 1)
		if strings.Join(got.Args, " ") != "--permission-mode "+c.args || got.Modes.String() != c.modes || got.Session != "S" {
			t.Errorf("%v: got %q", c.spec, got)
		}
	}
}

func TestHeadlessLaunchNeedsTrustOnlyForAProjectThatCanRunPrograms(t *testing.T) {
	home := t.TempDir()
	write := func(name, text string) {
		path := filepath.Join(home, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	check := func() error {
		return checkTrust([]string{"HOME=" + home}, filepath.Join(home, "src/app/web"), filepath.Join(home, "tree/web"))
	}
	write(".claude/settings.json", "{}") // the person's own
	write("src/app/.git", "")
	write("tree/.git", "")
	if err := check(); err != nil {
		t.Errorf("with nothing to trust: %v", err)
	}
	write("tree/.mcp.json", "{}")
	const state = `{"projects":{%q:{"hasTrustDialogAccepted":%t}}}`
	for _, c := range []struct {
		folder           string
		accepted, passes bool
	}{{"src/other", true, false}, {"src", true, false}, {"src/app", false, false}, {"src/app", true, true}, {"tree", true, true}} {
		write(".claude.json", fmt.Sprintf(state, filepath.Join(home, c.folder), c.accepted))
		if err := check(); (err == nil) != c.passes {
			t.Errorf("%v: got %v", c, err)
		}
	}
}
