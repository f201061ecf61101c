package pi

import (
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestLaunchCommand(t *testing.T) {
	modes := func(runtime frame.RuntimeMode) frame.Modes {
		return frame.Modes{Runtime: runtime, Interaction: frame.Default}
	}
	plan := frame.Modes{Runtime: frame.FullAccess, Interaction: frame.Plan}
	const reads = "--session-id S --no-mcp --tools read,grep,find,ls,bedsit_*"
	for _, c := range []struct {
		host        Host
		spec        frame.LaunchSpec
		line, modes string
	}{
		{Pi, frame.LaunchSpec{Modes: frame.Broadest(), Model: "a/b", Headless: true}, "--session-id S --model a/b --print " + frame.LaunchPrompt, "full-access"},
		{Pi, frame.LaunchSpec{Modes: modes(frame.Auto)}, "BEDSIT_EDITS_WITHIN=/app " + reads + ",edit,write", "auto-accept-edits"},
		{Pi, frame.LaunchSpec{Modes: modes(frame.ApprovalRequired)}, reads, "approval-required"},
		{Pi, frame.LaunchSpec{Modes: plan}, reads, "approval-required, plan"},
		{Omp, frame.LaunchSpec{Modes: frame.Broadest()}, "--allow-home", "full-access"},
		{Omp, frame.LaunchSpec{Modes: modes(frame.Auto)}, "--allow-home --approval-mode always-ask", "approval-required"},
		{Omp, frame.LaunchSpec{Modes: plan}, "--allow-home --approval-mode always-ask --tools read,grep,glob", "approval-required, plan"},
	} {
		c.spec.Session, c.spec.Root = "S", "/app"
		got := c.host.Launcher("").Command(c.spec)
		if strings.Join(slices.Concat(got.Env, got.Args), " ") != c.line || got.Modes.String() != c.modes || (got.Session == "S") != (c.host == Pi) {
			t.Errorf("%s %v: got %q", c.host, c.spec, got)
		}
	}
}
