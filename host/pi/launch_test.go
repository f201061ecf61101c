package pi

import (
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
)

func TestLaunchCommand(t *testing.T) {
	modes := func(runtime frame.RuntimeMode) frame.Modes {
		return frame.Modes{Runtime: runtime, Interaction: frame.InteractionDefault}
	}
	plan := frame.Modes{Runtime: frame.FullAccess, Interaction: frame.Plan}
	const (
		reads = "--session-id S --no-mcp --tools read,grep,find,ls,bedsit_*"
		asks  = "--session-id S --bedsit-ask-shell --no-mcp --tools read,grep,find,ls,bedsit_*,bash"
	)
	for _, c := range []struct {
		host        Host
		spec        launcher.Spec
		line, modes string
	}{
		{Pi, launcher.Spec{Modes: frame.Broadest(), Model: "a/b", Headless: true}, "--session-id S --model a/b --print " + launcher.Prompt, "full-access"},
		{Pi, launcher.Spec{Modes: modes(frame.RuntimeAuto)}, "BEDSIT_EDITS_WITHIN=/app " + asks + ",edit,write", "auto-accept-edits"},
		{Pi, launcher.Spec{Modes: modes(frame.ApprovalRequired)}, asks, "approval-required"},
		{Pi, launcher.Spec{Modes: plan}, reads, "approval-required, plan"},
		{Omp, launcher.Spec{Modes: frame.Broadest()}, "--allow-home", "full-access"},
		{Omp, launcher.Spec{Modes: modes(frame.RuntimeAuto)}, "--allow-home --approval-mode always-ask", "approval-required"},
		{Omp, launcher.Spec{Modes: plan}, "--allow-home --approval-mode always-ask --tools read,grep,glob", "approval-required, plan"},
	} {
		c.spec.Session, c.spec.Root = "S", "/app"
		got := c.host.Launcher("").Command(c.spec)
		if strings.Join(slices.Concat(got.Env, got.Args), " ") != c.line || got.Modes.String() != c.modes || (got.Session == "S") != (c.host == Pi) {
			t.Errorf("%s %v: got %q", c.host, c.spec, got)
		}
	}
}
