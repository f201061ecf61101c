package codex

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestLaunchCommand(t *testing.T) {
	modes := func(runtime frame.RuntimeMode) frame.Modes {
		return frame.Modes{Runtime: runtime, Interaction: frame.Default}
	}
	for _, c := range []struct {
		spec        frame.LaunchSpec
		args, modes string
	}{
		{frame.LaunchSpec{Modes: modes(frame.ApprovalRequired)}, `--sandbox read-only --config approvals_reviewer="user"`, "approval-required"},
		{frame.LaunchSpec{Modes: modes(frame.AutoAcceptEdits)}, `--sandbox workspace-write --config approvals_reviewer="user"`, "auto-accept-edits"},
		{frame.LaunchSpec{Modes: modes(frame.Auto), Model: "gpt"}, "--approve-for-me --model gpt", "auto"},
		{frame.LaunchSpec{Modes: frame.Broadest(), Headless: true}, "exec --skip-git-repo-check --sandbox danger-full-access", "full-access"},
		{frame.LaunchSpec{Modes: frame.Modes{Runtime: frame.FullAccess, Interaction: frame.Plan}}, `--sandbox read-only --config approval_policy="never"`, "approval-required, plan"},
	} {
		c.spec.Session = "S"
		got := launchCommand(c.spec)
		want := "run-host codex " + c.args
		if c.spec.Headless {
			want = "--no-daemon " + c.args + " " + frame.LaunchPrompt
		} else if _, served := parseCommandLine(got.Args); !served {
			t.Errorf("no private server can run %q", got.Args)
		}
		if strings.Join(append(got.Wrapper, got.Args...), " ") != want || got.Modes.String() != c.modes || got.Session != "" {
			t.Errorf("%v: got %q", c.spec, got)
		}
	}
}
