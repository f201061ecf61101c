package launch

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

func TestCheckRefuses(t *testing.T) {
	for field, agents := range map[string][]frame.LaunchAgent{
		"model": {
			{Model: "--dangerously-skip-permissions"}, {Model: "-p"}, {Model: "@/etc/passwd"}, {Model: "/login"},
			{Model: "m --approve"}, {Model: "m\n"}, {Model: "m;"}, {Model: `m"`}, {Model: "m\x00"}, {Model: strings.Repeat("m", 201)},
		},
		"runtime_mode":     {{Runtime: "yolo"}},
		"interaction_mode": {{Interaction: "act"}},
		"workspace":        {{Workspace: "elsewhere"}},
		"path":             {{Workspace: frame.InExistingWorktree}, {Workspace: frame.InRoot, Path: "/w"}},
		"base":             {{Workspace: frame.InRoot, Base: "main"}, {Path: "/w", FromOrigin: true}},
	} {
		for _, agent := range agents {
			if _, err := Check(agent); err == nil || frame.AsError(err).Field != field {
				t.Errorf("%.80v: got %v, want a refusal of %s", agent, err, field)
			}
		}
	}
}

func TestCheckTakesRealModelNames(t *testing.T) {
	for _, model := range []string{"opus[1m]", "openai/gpt-5.2:high", "claude-sonnet-4-5@20250929", "arn:aws:bedrock:us-east-1:1:profile/x"} {
		if _, err := Check(frame.LaunchAgent{Model: model}); err != nil {
			t.Error(err)
		}
	}
}

func TestCheckInfersTheWorkspace(t *testing.T) {
	for agent, want := range map[frame.LaunchAgent]frame.Workspace{
		{Path: "/w"}:       frame.InExistingWorktree,
		{Base: "main"}:     frame.InNewWorktree,
		{FromOrigin: true}: frame.InNewWorktree,
		{Branch: "main"}:   "",
	} {
		if got, err := Check(agent); err != nil || got.Workspace != want {
			t.Errorf("%v: got %q, %v; want %q", agent, got.Workspace, err, want)
		}
	}
}

func TestGrantIsNeverBroaderThanAnyCeiling(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		draw := func(label string) frame.Modes {
			return frame.Modes{
				Runtime:     rapid.SampledFrom([]frame.RuntimeMode{"", frame.ApprovalRequired, frame.AutoAcceptEdits, frame.RuntimeAuto, frame.FullAccess}).Draw(t, label),
				Interaction: rapid.SampledFrom([]frame.InteractionMode{"", frame.Plan, frame.InteractionDefault}).Draw(t, label),
			}
		}
		file := func(m frame.Modes) settings.Launch {
			return settings.Launch{MaxRuntimeMode: m.Runtime, MaxInteractionMode: m.Interaction}
		}
		asked, launcher, user, project := draw("asked"), draw("launcher"), draw("user"), draw("project")
		ceiling := launcher.Within(user).Within(project)
		granted, err := Limits{file(user), file(project)}.Grant(asked, launcher, launcher)
		want := asked.Or(ceiling)
		if fits := want.Escalation(ceiling) == ""; fits != (err == nil) || fits && granted != want {
			t.Fatalf("under %v: got %v, %v; want %v", ceiling, granted, err, want)
		}
	})
}

func TestAdmit(t *testing.T) {
	live := func(n int, project string) []Record {
		return slices.Repeat([]Record{{Launched: frame.Launched{Project: project}}}, n)
	}
	for name, c := range map[string]struct {
		limits  Limits
		depth   int
		live    []Record
		refusal string
	}{
		"at the default limits":      {depth: 3, live: live(31, "/p")},
		"too deep":                   {depth: 4, refusal: "max_depth is 3"},
		"too many":                   {depth: 1, live: live(32, "/other"), refusal: "at most 32"},
		"the user raises both":       {Limits{User: settings.Launch{MaxDepth: new(5), MaxLive: new(50)}}, 5, live(49, "/p"), ""},
		"a project cannot go deeper": {Limits{Project: settings.Launch{MaxDepth: new(9)}}, 4, nil, "max_depth is 3"},
		"a project cannot have more": {Limits{Project: settings.Launch{MaxLive: new(99)}}, 1, live(32, "/p"), "at most 32"},
		"a project forbids launches": {Limits{Project: settings.Launch{MaxDepth: new(0)}}, 1, nil, "max_depth is 0"},
		"a project is full":          {Limits{Project: settings.Launch{MaxLive: new(2)}}, 1, live(2, "/p"), "alive in /p"},
		"others do not fill it":      {Limits{Project: settings.Launch{MaxLive: new(2)}}, 1, live(5, "/other"), ""},
	} {
		err := c.limits.Admit(c.depth, "/p", c.live)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestARequestIDBelongsToOneSession(t *testing.T) {
	first := NewRequest("lead", "S1", "a")
	if NewRequest("lead", "S1", "a") != first {
		t.Error("a retry is another request")
	}
	all := []Request{first, NewRequest("lead", "S2", "a"), NewRequest("other", "S1", "a"), NewRequest("lead", "S", "1a"), NewRequest("lead", "S1", ""), NewRequest("lead", "S1", "")}
	slices.Sort(all)
	if len(slices.Compact(slices.Clone(all))) != len(all) {
		t.Errorf("requests collide: %v", all)
	}
}

func TestAnonymous(t *testing.T) {
	place, err := socket.At("/state")
	if err != nil {
		t.Fatal(err)
	}
	got := Anonymous(program.Env{
		"API_KEY=k", "BEDSIT_ROLE=lead", "BEDSIT_TICKET=t", "BEDSIT_HOME=rel", "BEDSIT_SOCKET=/old", "HOST_SESSION=S1",
		"TMUX=/s,1,0", "TMUX_PANE=%3", "GIT_DIR=/r/.git", "PWD=/r", "TMPDIR=/state/scratch/ab", "TEMP=/var/tmp",
	}, place, []launcher.Host{{Marks: []string{"HOST_SESSION"}}})
	if want := (program.Env{"API_KEY=k", "TEMP=/var/tmp", "BEDSIT_HOME=/state"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
