package resident_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func TestALaunchThatLandsWaitsForTheLanding(t *testing.T) {
	for test, code := range map[string]int{"true": 0, "false": 1} {
		t.Run(test, func(t *testing.T) {
			s := newStage(t)
			gittest.Write(t, s.Dir, ".bedsit.toml", "[test]\ncommand = ['/bin/sh', '-c', '"+test+"']\n")
			gittest.Run(t, s.Dir, "add", ".")
			gittest.Run(t, s.Dir, "commit", "--message=Settings")
			ended := make(chan fake.Ran, 1)
			go func() {
				ended <- s.Run("launch", "pi", "--role", "worker", "--land", "--wait", "--json", "Add a file.")
			}()
			worker := s.child("worker")
			rig.Must(t, worker.Next(s.Context(), frame.OpAssign, &frame.Assign{}))
			gittest.Write(t, s.shown("worker").Dir, "added.txt", "x")
			rig.Must(t, worker.Call(s.Context(), frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "Added."}, nil))

			ran := <-ended
			wantEqual(t, "the exit status after "+ran.Stdout+ran.Stderr, ran.Code, code)
			wantText(t, ran.Stdout, `"landing":{`)
			_, err := os.Stat(filepath.Join(s.Dir, "added.txt"))
			wantEqual(t, "the work is in the project", err == nil, code == 0)
		})
	}
}

func TestALaunchThatIsToLandSaysAtOnceThatThereAreNoTests(t *testing.T) {
	for _, project := range []struct {
		name, file, text string
		committed, warns bool
	}{
		{"no tests", "notes.txt", "x", true, true},
		{"a runner", "Makefile", "test:\n\ttrue\n", true, false},
		{"a command that is not committed", ".bedsit.toml", "[test]\ncommand = ['true']\n", false, false},
		{"landing without tests", ".bedsit.toml", "[land]\ntest = false\n", true, false},
	} {
		t.Run(project.name, func(t *testing.T) {
			s := newStage(t)
			if project.committed {
				gittest.Commit(t, s.Dir, project.file, project.text)
			} else {
				gittest.Write(t, s.Dir, project.file, project.text)
			}
			ended := make(chan fake.Ran, 1)
			go func() { ended <- s.Run("launch", "pi", "--role", "worker", "--land", "Add a file.") }()
			s.child("worker")
			ran := <-ended
			wantText(t, ran.Stdout, "is running")
			wantEqual(t, "a warning in "+ran.Stdout, strings.Contains(ran.Stdout, "No tests were found"), project.warns)
		})
	}
}

func TestALaunchFindsAWorktreeByRoleOrBranch(t *testing.T) {
	s := newStage(t)
	lead := s.lead(frame.Modes{})
	first := s.launch(lead, frame.LaunchAgent{Role: "writer", Workspace: frame.InNewWorktree, Branch: "fix"})
	for _, name := range []string{"fix", "writer"} {
		wantEqual(t, "the folder for "+name, s.launch(lead, frame.LaunchAgent{Path: name}).Dir, first.Dir)
	}
	s.refused(lead, asking(frame.LaunchAgent{Path: s.Dir, Land: true}), frame.Invalid, "own checkout")
}

func TestALaunchAddsAWorktreeFromABareRoot(t *testing.T) {
	s := newStage(t)
	root := gittest.Dir(t)
	gittest.Run(t, root, "clone", "--bare", s.Dir, ".bare")
	gittest.Write(t, root, ".git", "gitdir: ./.bare\n")
	s.Dir = root
	s.OK("launch", "pi", "--role", "worker", "--new-worktree", "--branch", "fix", "Work.")
	wantEqual(t, "its branch", s.shown("worker").Branch, "fix")
}
