package resident_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// interruptingGit stands first on the caller's PATH. The first time that its arguments match a pattern, it runs a command.
const interruptingGit = `#!/bin/sh
real='%s'
case "$*" in %s) if mkdir '%s/interrupted' 2>/dev/null; then %s; fi;; esac
exec "$real" "$@"
`

func (l *landRig) interruptAt(words, command string) {
	program, err := exec.LookPath("git")
	rig.Must(l.T, err)
	script := fmt.Sprintf(interruptingGit, program, `*"`+words+`"*`, l.notes, command)
	rig.Must(l.T, exec.Command("sh", "-c", `printf %s "$1" >"$2" && chmod +x "$2"`, "sh", script, filepath.Join(l.notes, "git")).Run())
	l.Env = append(slices.Clip(l.Env), "PATH="+l.notes+":"+os.Getenv("PATH"))
}

func (l *landRig) kill() string { return fmt.Sprint("kill -9 ", l.SidecarPID()) }

// landingSteps are words of the git commands with which a landing changes something.
var landingSteps = []string{
	"add --update", "commit --quiet", "worktree add", "--message Merge branch", "checkout --quiet", "clean --quiet",
	"--ff-only", "branch --quiet",
}

// threeBranches makes one good branch with uncommitted work, and two that only fail together.
func (l *landRig) threeBranches() {
	gittest.Write(l.T, l.add("good"), "good", "not committed")
	l.branch("left", "left")
	l.branch("right", "right")
}

func (l *landRig) landsTwoOfThree() {
	l.T.Helper()
	l.lands("landed landed tests_failed", "good", "left", "right")
	if _, err := os.Stat(filepath.Join(l.notes, "interrupted")); err != nil {
		l.T.Fatal("the landing was never interrupted")
	}
	l.onlyPassed()
	l.same(l.read(l.Dir, "good")+l.git(l.Dir, "show", "right:right"), "not committedright")
	l.Eventually("only the failed worktree is left", func() bool { return len(l.list()) == 2 && l.checkouts() == 2 })
}

// The command outlives the sidecar, starts another, and brings its environment again.
func TestKillAtEachStepOfLanding(t *testing.T) {
	t.Parallel()
	for _, words := range landingSteps {
		for when, then := range map[string]string{"before": "%s; exit 1", "during": "%s"} {
			t.Run(when+" "+words, func(t *testing.T) {
				l := newLandRig(t)
				l.threeBranches()
				l.interruptAt(words, fmt.Sprintf(then, l.kill()))
				l.landsTwoOfThree()
				l.mainHas("good left")
			})
		}
	}
	t.Run("during the tests", func(t *testing.T) {
		l := newLandRig(t)
		l.threeBranches()
		gittest.Write(t, l.notes, "during", "mkdir "+l.notes+"/interrupted; "+l.kill())
		l.landsTwoOfThree()
		l.mainHas("good left")
	})
	t.Run("with the files written and the branch not moved", func(t *testing.T) {
		l := newLandRig(t)
		l.threeBranches()
		l.interruptAt("--ff-only", `for tip; do :; done; "$real" read-tree -m -u HEAD $tip; `+l.kill()+"; exit 1")
		l.landsTwoOfThree()
		l.mainHas("good left")
	})
}

func TestTargetMovesAtEachStepOfLanding(t *testing.T) {
	t.Parallel()
	for _, words := range []string{"worktree add", "--message Merge branch", "--ff-only"} {
		t.Run(words, func(t *testing.T) {
			l := newLandRig(t)
			l.threeBranches()
			l.interruptAt(words, `(cd `+l.Dir+` && touch moved && "$real" add moved && "$real" commit -qm Meanwhile)`)
			l.landsTwoOfThree()
			l.mainHas("good left moved")
		})
	}
}

// killedWithItsCaller leaves a landing of x whose sidecar and command are both dead, and starts another sidecar.
func (l *landRig) killedWithItsCaller() {
	release := l.holdTests()
	land := l.Command("land", "x")
	rig.Must(l.T, land.Start())
	l.Eventually("the tests run", func() bool { return l.runs() == 1 })
	rig.Must(l.T, land.Process.Kill())
	_ = land.Wait() // which reports the kill
	l.Crash()
	release()
}

func TestLandingWithNobodysEnvironmentWaitsForOne(t *testing.T) {
	l := newLandRig(t)
	l.branch("x", "x")
	l.killedWithItsCaller()
	l.Eventually("the operator is told", func() bool { return strings.Contains(l.OK("log"), "is paused") })
	l.mainHas("")
	l.same(l.checkouts(), 2)
	l.Eventually("it has landed", func() bool { return len(l.list()) == 1 })
	l.mainHas("x")
}

func TestLandingGoesOnWithItsWorkersEnvironment(t *testing.T) {
	l := newLandRig(t)
	start := fake.Command{Role: "worker"}
	start.Origin.Cwd = l.branch("x", "x")
	l.Mounted(start)
	l.killedWithItsCaller()
	l.Eventually("it has landed", func() bool { return strings.Contains(l.OK("log"), "Landed x") })
	l.mainHas("x")
	l.onlyPassed()
}
