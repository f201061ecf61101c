package codex

import (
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
		{launcher.Spec{Modes: modes(frame.ApprovalRequired)}, `--sandbox read-only --config approvals_reviewer="user" +`, "approval-required"},
		{launcher.Spec{Modes: modes(frame.AutoAcceptEdits)}, `--sandbox workspace-write --config approvals_reviewer="user" +`, "auto-accept-edits"},
		{launcher.Spec{Modes: modes(frame.RuntimeAuto), Model: "gpt"}, "--approve-for-me + --model gpt", "auto"},
		{launcher.Spec{Modes: frame.Broadest(), Headless: true}, "exec --skip-git-repo-check --sandbox danger-full-access +", "full-access"},
		{launcher.Spec{Modes: frame.Modes{Runtime: frame.FullAccess, Interaction: frame.Plan}}, `--sandbox read-only --config approval_policy="never" +`, "approval-required, plan"},
	} {
		c.spec.Session = "S"
		got := launchCommand(c.spec)
		const approved = ` --config mcp_servers.bedsit.tools.run_tests.approval_mode="approve" --config mcp_servers.bedsit.tools.worktree.approval_mode="approve"`
		c.args = strings.Replace(c.args, " +", approved, 1)
		want := "run-host codex " + c.args
		if c.spec.Headless {
			want = "--no-daemon " + c.args + " " + launcher.Prompt
		} else if _, served := parseCommandLine(got.Args); !served {
			t.Errorf("no private server can run %q", got.Args)
		}
		if strings.Join(append(got.Wrapper, got.Args...), " ") != want || got.Modes.String() != c.modes || got.Session != "" {
			t.Errorf("%v: got %q", c.spec, got)
		}
	}
}

func TestAResumedLaunchKeepsItsCeilingOnAPrivateServer(t *testing.T) {
	got := launchCommand(launcher.Spec{Modes: frame.Narrowest(), Resume: "T"})
	line, served := parseCommandLine(got.Args)
	terminal := strings.Join(line.terminalArgs, " ")
	if !served || strings.Contains(terminal, "read-only") || !strings.HasSuffix(terminal, "resume T") {
		t.Fatalf("served is %t, and the terminal gets %s", served, terminal)
	}
	request, _ := newTerminal(&Adapter{}, line).fromTerminal([]byte(`{"id":1,"method":"thread/resume","params":{"threadId":"T","permissions":"all"}}`))
	want := `"params":{"approvalPolicy":"never","sandbox":"read-only","threadId":"T"}`
	if !strings.Contains(string(request), want) {
		t.Errorf("the server gets %s", request)
	}
}
