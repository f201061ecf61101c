package resident_test

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// standIn is the program that gets launched as pi: a fake host on two named
// pipes. A role that starts with "dies" never gets that far, and one that
// starts with "slow" mounts only when it is told to.
const standIn = `#!/bin/sh
me=%[1]s/$BEDSIT_ROLE
printf '%%s\n' "$@" >"$me.args"
/usr/bin/env >"$me.env"
case $BEDSIT_ROLE in dies*) echo 'No API key found.' >&2; exit 3; esac
command -p rm -f "$me.in" "$me.out"
command -p mkfifo "$me.in" "$me.out"
exec 3<>"$me.in" 4<>"$me.out"
echo $$ >"$me.pid"
echo "$BEDSIT_ROLE is up"
case $BEDSIT_ROLE in slow*) ;; *) echo '{"do":"start","session":"'$2'","origin":{"host":"pi"}}' >&3; esac
exec %[2]s fake-host <&3 >&4
`

// stage is a rig in a git repository, whose whole PATH is git and the stand-in.
type stage struct {
	*rig.Rig
	t     *testing.T
	files string
}

func newStage(t *testing.T) *stage {
	t.Parallel()
	s := &stage{Rig: rig.New(t), t: t, files: gittest.Dir(t)}
	s.Dir = gittest.Repo(t)
	s.Env = gittest.Env().With(s.Env...).With("PATH=" + s.files)
	git, err := exec.LookPath("git")
	rig.Must(t, err)
	rig.Must(t, os.Symlink(git, filepath.Join(s.files, "git")))
	s.script(filepath.Join(s.files, "pi"), fmt.Sprintf(standIn, s.files, s.Binary))
	gittest.Write(t, "/", pi.Pi.ExtensionPath(program.Env(s.Env).Get), string(pi.Extension(s.Binary)))

	serve := s.Command("serve")
	serve.Env = append(serve.Env, "SIDECARS_OWN=1")
	s.ServeWith(serve)
	t.Cleanup(func() {
		var overview frame.Overview
		rig.Must(t, s.Ask(frame.OpOverview, frame.OverviewQuery{}, &overview))
		stop := []string{"stop"}
		for _, role := range overview.Roles {
			if role.LaunchedBy != "" && role.State != frame.Offline {
				stop = append(stop, role.Role)
			}
		}
		if len(stop) > 1 {
			s.OK(stop...)
		}
	})
	return s
}

// script has another process write it: one that this process forks meanwhile would keep it open, and it could not be run.
func (s *stage) script(path, text string) {
	write := exec.Command("/bin/sh", "-c", `mkdir -p "${0%/*}" && cat >"$0" && chmod +x "$0"`, path)
	write.Stdin = strings.NewReader(text)
	rig.Must(s.t, write.Run())
}

// lead mounts a resident that says it is pi.
func (s *stage) lead(modes frame.Modes) *rig.Agent {
	return s.Mounted(fake.Command{Role: "lead", Origin: frame.Origin{Host: "pi", Permissions: frame.Permissions{Modes: modes}}})
}

// noted waits for what the stand-in for a role notes down: its "args", "env" or "pid".
func (s *stage) noted(role, what string) (lines []string) {
	s.t.Helper()
	s.Eventually(role+" has noted its "+what, func() bool {
		text, _ := os.ReadFile(filepath.Join(s.files, role+"."+what))
		lines = strings.Split(strings.TrimSpace(string(text)), "\n")
		return strings.HasSuffix(string(text), "\n")
	})
	return lines
}

// child drives the fake host that was launched for a role.
func (s *stage) child(role string) *fake.Host {
	s.noted(role, "pid")
	child, err := fake.Start(exec.Command("/bin/sh", "-c", `exec 3<&0; cat <&3 >"$0.in" & exec cat "$0.out"`, filepath.Join(s.files, role)))
	rig.Must(s.t, err)
	s.t.Cleanup(child.Kill)
	return child
}

type toolCaller interface {
	Call(ctx context.Context, tool string, args, result any) error
}

func (s *stage) try(by toolCaller, args frame.LaunchArgs) (result frame.Result[frame.Launches], err error) {
	err = by.Call(s.Context(), frame.ToolLaunch, args, &result)
	return result, err
}

// asking builds a call. An agent without a task gets one.
func asking(agents ...frame.LaunchAgent) frame.LaunchArgs {
	for i := range agents {
		agents[i].Task = cmp.Or(agents[i].Task, "Work.")
	}
	return frame.LaunchArgs{Agents: agents}
}

func (s *stage) launch(by toolCaller, agent frame.LaunchAgent) frame.Launched {
	s.t.Helper()
	result, err := s.try(by, asking(agent))
	rig.Must(s.t, err)
	got := result.Data.Agents[0]
	s.Eventually(got.Role+" has mounted or ended", func() bool { // a loaded machine can outlast the call's patience
		if got.State == frame.LaunchStarting {
			got = s.shown(got.Role)
		}
		return got.State != frame.LaunchStarting
	})
	return got
}

func (s *stage) refused(by toolCaller, args frame.LaunchArgs, code frame.Code, text string) {
	s.t.Helper()
	_, err := s.try(by, args)
	wantRefusal(s.t, err, code, text)
}

type launchOutcome struct {
	frame.Launches
	err error
}

// begin makes a call without waiting for its answer.
func (s *stage) begin(by toolCaller, args frame.LaunchArgs) <-chan launchOutcome {
	outcome := make(chan launchOutcome, 1)
	go func() {
		result, err := s.try(by, args)
		outcome <- launchOutcome{result.Data, err}
	}()
	return outcome
}

// holdUpGit makes the next checkout of a worktree wait. The result runs meanwhile when it does, and lets it go on.
func (s *stage) holdUpGit() func(meanwhile func()) {
	gate := filepath.Join(s.files, "gate")
	hook := filepath.Join(s.Dir, ".git", "hooks", "post-checkout")
	s.script(hook, fmt.Sprintf("#!/bin/sh\nPATH=/usr/bin:/bin\nrm %s\n: >%s\nwhile test -e %[2]s; do sleep 0.02; done\n", hook, gate))
	return func(meanwhile func()) {
		s.Eventually("git is held up", func() bool { _, err := os.Stat(gate); return err == nil })
		meanwhile()
		rig.Must(s.t, os.Remove(gate))
	}
}

// race launches two agents, "first" as given and "second" into a new worktree,
// and runs meanwhile while git checks that out: after every early check, and before acceptance.
func (s *stage) race(by toolCaller, first frame.LaunchAgent, meanwhile func()) launchOutcome {
	whileHeld := s.holdUpGit()
	first.Role = "first"
	outcome := s.begin(by, asking(first, frame.LaunchAgent{Role: "second", Workspace: frame.InNewWorktree}))
	whileHeld(meanwhile)
	return <-outcome
}

// expectNothingLaunched checks that a refused call has left no role, process, worktree or branch.
func (s *stage) expectNothingLaunched() {
	s.t.Helper()
	s.Eventually("no worktree or branch is left", func() bool {
		return !strings.Contains(gittest.Run(s.t, s.Dir, "branch"), "bedsit/") && !strings.Contains(gittest.Run(s.t, s.Dir, "worktree", "list"), "\n")
	})
	if ran, _ := filepath.Glob(filepath.Join(s.files, "*.args")); len(ran) > 0 || s.Role("first").Role != "" {
		s.t.Errorf("something was launched: %v, %+v", ran, s.Role("first"))
	}
}
