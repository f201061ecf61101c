package resident_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

func TestLaunchGivesATaskAndGetsItsResult(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	task := "--approve @/etc/passwd\n/new " + strings.Repeat("long ", 100_000)
	got := s.launch(lead, frame.LaunchAgent{Model: "mock/m", Task: task, Runtime: frame.ApprovalRequired})
	if got.State != frame.LaunchRunning || got.Host != "pi" || got.Dir != s.Dir || got.Branch != "main" || got.Tmux != "" {
		t.Fatalf("got %+v", got)
	}
	role := s.Role(got.Role)
	if role.LaunchedBy != "lead" || role.Project != s.Dir || role.Cwd != s.Dir || role.Runtime != frame.ApprovalRequired {
		t.Errorf("a host that declares no mode is not capped by its ticket: %+v", role)
	}
	want := []string{"--session-id", role.Session, "--bedsit-ask-shell", "--no-mcp", "--tools", "read,grep,find,ls,bedsit_*,bash", "--model", "mock/m", "--print", launcher.Prompt}
	if args := s.noted(got.Role, "args"); !slices.Equal(args, want) {
		t.Errorf("it ran with %q", args)
	}

	child := s.child(got.Role)
	var assign frame.Assign
	rig.Must(t, child.Next(s.Context(), frame.OpAssign, &assign))
	if assign.TaskID != got.TaskID || assign.Envelope.Body.Text != task {
		t.Errorf("it got task %s, of %d bytes", assign.TaskID, len(assign.Envelope.Body.Text))
	}
	rig.Must(t, child.Call(s.Context(), frame.ToolSend, frame.SendArgs{To: "lead", Text: "A narrower agent may write to its launcher."}, nil))
	rig.Must(t, child.Call(s.Context(), frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "Did it."}, nil))
	if out := s.OK("wait", got.TaskID); out != "Did it.\n" {
		t.Errorf("the result is %q", out)
	}
}

func TestLaunchPassesTheCallersEnvironmentAndKeepsNone(t *testing.T) {
	s := newStage(t)
	const secret = "sk-0123456789"
	plain := slices.Clone(s.Env)
	s.Env = append(s.Env, "API_KEY="+secret, "BEDSIT_ROLE=lead", "BEDSIT_TICKET=spent", "PI_SESSION_ID=S1", "CLAUDECODE=1", "CODEX_THREAD_ID=T1", "TMUX=/s,1,0")
	lead := s.lead(frame.Modes{})
	s.Env = plain
	s.launch(lead, frame.LaunchAgent{Role: "worker", Workspace: frame.InNewWorktree})
	s.OK("launch", "pi", "--role", "next", "Work.")

	env := program.Env(s.noted("worker", "env"))
	for name, want := range map[string]string{
		"API_KEY": secret, "BEDSIT_ROLE": "worker", "BEDSIT_HOME": s.Place.Home,
		"SIDECARS_OWN": "", "PI_SESSION_ID": "", "CLAUDECODE": "", "CODEX_THREAD_ID": "", "TMUX": "",
	} {
		if got := env.Get(name); got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if next := program.Env(s.noted("next", "env")); next.Get("API_KEY") != "" || next.Get("BEDSIT_TICKET") == env.Get("BEDSIT_TICKET") {
		t.Errorf("the next agent has %q", next)
	}
	rig.Must(t, filepath.WalkDir(s.Place.Home, func(path string, _ fs.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(secret)) {
			t.Errorf("%s holds the caller's environment", path)
		}
		return err
	}))
	if strings.Contains(s.Log(), secret) {
		t.Error("the caller's environment was logged")
	}

	err := s.Host().Start(fake.Command{Role: "worker", Session: "thief", Origin: frame.Origin{Ticket: env.Get("BEDSIT_TICKET")}})
	if frame.CodeOf(err) != frame.RoleTaken {
		t.Errorf("a spent ticket got %v", err)
	}
}

func TestLaunchChoosesProjectAndWorkspace(t *testing.T) {
	s := newStage(t)
	own, other := s.Dir, gittest.Repo(t)
	base := gittest.Commit(t, other, "web/index.html", "x")
	gittest.Commit(t, other, "later.txt", "x")
	s.Dir = filepath.Join(other, "web")
	s.OK("ls") // makes it a project
	s.Dir = own
	lead := s.lead(frame.Modes{})

	made := s.launch(lead, frame.LaunchAgent{Role: "maker", Workspace: frame.InNewWorktree})
	if made.Worktree != made.Dir || made.Dir == own || !strings.HasPrefix(made.Branch, "bedsit/maker-") {
		t.Fatalf("got %+v", made)
	}
	result, err := s.try(s.child("maker"), asking(
		frame.LaunchAgent{},
		frame.LaunchAgent{Workspace: frame.InRoot, Branch: "main"},
		frame.LaunchAgent{Project: "web"},
		frame.LaunchAgent{Project: "web", Base: base, Branch: "redesign"},
		frame.LaunchAgent{Path: made.Dir, Branch: made.Branch},
	))
	rig.Must(t, err)
	web := result.Data.Agents[3]
	for i, want := range []string{made.Dir, own, filepath.Join(other, "web"), filepath.Join(web.Worktree, "web"), made.Dir} {
		got := result.Data.Agents[i]
		if s.AwaitState(got.Role, frame.Idle); got.Dir != want || s.Role(got.Role).Cwd != want {
			t.Errorf("agent %d runs in %s, want %s", i+1, s.Role(got.Role).Cwd, want)
		}
	}
	if head := gittest.Run(t, web.Dir, "rev-parse", "HEAD"); head != base || web.Branch != "redesign" || s.Role(web.Role).Project != filepath.Join(other, "web") {
		t.Errorf("got %+v at %s", web, head)
	}
}

func TestLaunchFromOrigin(t *testing.T) {
	s := newStage(t)
	origin := filepath.Join(gittest.Dir(t), "origin")
	gittest.Run(t, s.Dir, "clone", ".", origin)
	gittest.Run(t, s.Dir, "remote", "add", "origin", origin)
	newer := gittest.Commit(t, origin, "b.txt", "x")
	got := s.launch(s.lead(frame.Modes{}), frame.LaunchAgent{Base: "main", FromOrigin: true})
	wantEqual(t, "the worktree's HEAD", gittest.Run(t, got.Dir, "rev-parse", "HEAD"), newer)
}

func TestLaunchRefusesAllOrNothing(t *testing.T) {
	s := newStage(t)
	s.script(filepath.Join(s.files, "codex"), "#!/bin/sh\nexit 1\n")
	lead := s.lead(frame.Modes{Runtime: frame.RuntimeAuto})
	type agent = frame.LaunchAgent
	for _, c := range []struct {
		agent agent
		code  frame.Code
		text  string
	}{
		{agent{Project: "nowhere"}, frame.ProjectNotFound, "nowhere"},
		{agent{Host: "vim"}, frame.Invalid, "pi, omp, claude, codex"},
		{agent{Host: "claude"}, frame.InvalidRequest, "PATH"},
		{agent{Host: "codex"}, frame.InvalidRequest, "bedsit install codex"},
		{agent{Model: "--approve"}, frame.Invalid, "no model name"},
		{agent{Role: "--approve"}, frame.Invalid, "not a role name"},
		{agent{Role: "lead"}, frame.RoleTaken, "agent 2"},
		{agent{Role: "first"}, frame.RoleTaken, "twice"},
		{agent{Task: strings.Repeat("x", frame.MaxText+1)}, frame.Invalid, "over the limit"},
		{agent{Runtime: frame.FullAccess}, frame.RuntimeEscalationDenied, "have auto"},
		{agent{Branch: "other"}, frame.InvalidRequest, "is on branch main"},
		{agent{Path: gittest.Repo(t)}, frame.InvalidRequest, "not a worktree of"},
	} {
		s.refused(lead, asking(agent{Role: "first", Workspace: frame.InNewWorktree}, c.agent), c.code, c.text)
	}
	if _, err := s.try(lead, asking(agent{Role: "first", Workspace: frame.InNewWorktree}, agent{Base: "--detach"})); err == nil {
		t.Error("a base that is a flag was taken")
	}
	s.refused(lead, asking(make([]agent, 21)...), frame.Invalid, "at most 20")
	s.refused(lead, frame.LaunchArgs{}, frame.Invalid, "either")
	s.refused(lead, frame.LaunchArgs{Agents: []agent{{}}}, frame.Invalid, "install tmux")

	lead.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Modes{Interaction: frame.Plan}}})
	s.refused(lead, asking(agent{Interaction: frame.InteractionDefault}), frame.InteractionEscalationDenied, "plan")
	s.refused(lead, asking(agent{Workspace: frame.InNewWorktree}), frame.Forbidden, "may not add a worktree")
	if ran := lead.Shell("launch", "pi", "Work."); ran.Code != 1 || !strings.Contains(ran.Stderr, "runs below lead") {
		t.Errorf("from an agent's shell: %+v", ran)
	}
	s.expectNothingLaunched()

	if hosts := rig.Call[frame.Who](lead, frame.ToolWho, frame.WhoArgs{}).Data.Hosts; !slices.Equal(hosts, []string{"pi"}) {
		t.Errorf("who lists the hosts %q", hosts)
	}
}

func TestLaunchTwentyAndNoMoreThanTheCap(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	result, err := s.try(lead, asking(make([]frame.LaunchAgent, 20)...))
	rig.Must(t, err)
	var roles []string
	for _, got := range result.Data.Agents {
		s.AwaitState(got.Role, frame.Idle)
		roles = append(roles, got.Role)
	}
	if slices.Sort(roles); len(slices.Compact(roles)) != 20 {
		t.Errorf("the roles are %q", roles)
	}
	s.refused(lead, asking(make([]frame.LaunchAgent, 13)...), frame.Forbidden, "agent 13: at most 32")
}

func TestLaunchObeysSettings(t *testing.T) {
	s := newStage(t)
	gittest.Write(t, s.Place.Home, "config.toml", "[launch]\nmax_depth = 2\nmax_runtime_mode = 'auto-accept-edits'\n")
	gittest.Write(t, s.Dir, ".bedsit.toml", "[launch]\nmax_depth = 9\nmax_live = 3\nmax_runtime_mode = 'full-access'\n[roles.lead]\nmay_write_to = ['one', 'three', 'four']\n")
	lead := s.lead(frame.Modes{})
	s.refused(lead, asking(frame.LaunchAgent{Role: "one", Runtime: frame.RuntimeAuto}), frame.RuntimeEscalationDenied, "at most auto-accept-edits")
	s.refused(lead, asking(frame.LaunchAgent{Role: "two"}), frame.ACLDenied, "may not write to two")
	if got := s.launch(lead, frame.LaunchAgent{Role: "one"}); got.Runtime != frame.AutoAcceptEdits {
		t.Errorf("it runs with %s", got.Modes)
	}
	if within := program.Env(s.noted("one", "env")).Get("BEDSIT_EDITS_WITHIN"); within != s.Dir {
		t.Errorf("it may edit within %q", within)
	}
	s.launch(s.child("one"), frame.LaunchAgent{Role: "two"})
	two := s.child("two")
	s.refused(two, asking(frame.LaunchAgent{}), frame.Forbidden, "3 launches deep")
	s.launch(lead, frame.LaunchAgent{Role: "three"})
	s.refused(lead, asking(frame.LaunchAgent{Role: "four"}), frame.Forbidden, "at most 3")

	s.refused(two, frame.LaunchArgs{Stop: "three"}, frame.Forbidden, "launched by lead")
	s.refused(two, frame.LaunchArgs{Stop: "lead"}, frame.InvalidRequest, "did not launch")
	_, err := s.try(lead, frame.LaunchArgs{Stop: "two"})
	rig.Must(t, err)
	s.launch(lead, frame.LaunchAgent{Role: "four"})
}

func TestLaunchRaceWithANarrowedMode(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	declare := func(mode frame.RuntimeMode) func() {
		return func() {
			lead.Declare(frame.Activity{Permissions: frame.Permissions{Modes: frame.Modes{Runtime: mode}}})
		}
	}
	if got := s.race(lead, frame.LaunchAgent{Runtime: frame.FullAccess}, declare(frame.AutoAcceptEdits)); frame.CodeOf(got.err) != frame.RuntimeEscalationDenied {
		t.Errorf("a mode that was asked for: %+v", got)
	}
	s.expectNothingLaunched()

	for _, c := range []struct{ meanwhile, want frame.RuntimeMode }{
		{frame.FullAccess, frame.AutoAcceptEdits}, // widened, which does not count
		{frame.ApprovalRequired, frame.ApprovalRequired},
	} {
		got := s.race(lead, frame.LaunchAgent{}, declare(c.meanwhile))
		rig.Must(t, got.err)
		s.AwaitState("first", frame.Idle)
		if mode := s.Role("first").Runtime; mode != c.want || !slices.Contains(s.noted("first", "args"), "--tools") {
			t.Errorf("after a change to %s it runs with %s", c.meanwhile, mode)
		}
		s.OK("stop", "first", "second")
	}
}

func TestLaunchRaceWithASwitchedBranch(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	for _, to := range []string{"--create=other", "--detach"} {
		got := s.race(lead, frame.LaunchAgent{}, func() { gittest.Run(t, s.Dir, "switch", to) })
		if frame.CodeOf(got.err) != frame.InvalidRequest || !strings.Contains(got.err.Error(), "as expected") {
			t.Errorf("after git switch %s: %+v", to, got)
		}
		s.expectNothingLaunched()
	}
}

func TestLaunchRaceWithAReplacedCaller(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	got := s.race(lead, frame.LaunchAgent{}, func() { rig.Must(t, lead.Start(fake.Command{Session: "next", Reason: frame.New})) })
	if frame.CodeOf(got.err) != frame.ParentNotActive {
		t.Errorf("got %+v", got)
	}
	s.expectNothingLaunched()

	got = s.race(lead, frame.LaunchAgent{}, func() { lead.Replace(fake.DoSwitch, "third", frame.New) })
	if frame.CodeOf(got.err) != frame.ParentNotActive {
		t.Errorf("after a switch on the same connection: %+v", got)
	}
	s.expectNothingLaunched()
}

func TestLaunchRaceWithATakenRole(t *testing.T) {
	s := newStage(t)
	if got := s.race(s.lead(frame.Modes{}), frame.LaunchAgent{}, func() { s.Resident("second") }); frame.CodeOf(got.err) != frame.RoleTaken {
		t.Errorf("got %+v", got)
	}
	s.expectNothingLaunched()
}
