package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// sourceTree is real code to make a repository of: a path in Go's own source, which is wherever the benchmark runs.
type sourceTree struct{ name, path string }

var (
	oneFile   = sourceTree{"One file", "src/go.mod"}
	usualTree = sourceTree{"Go's runtime", "src/runtime"}
	largeTree = sourceTree{"All of Go's source", "src"}
)

// repositoryOf returns a new repository with one commit of the tree.
func (c *sidecar) repositoryOf(source sourceTree) (string, error) {
	goRoot, err := output(exec.CommandContext(c.ctx, "go", "env", "GOROOT"))
	if err != nil {
		return "", err
	}
	dir, err := c.folder()
	if err != nil {
		return "", err
	}
	project := filepath.Join(dir, "project")
	if err := os.Mkdir(project, 0o755); err != nil {
		return "", err
	}
	if _, err := output(c.command("cp", "-RL", "--no-preserve=mode", filepath.Join(strings.TrimSpace(goRoot), source.path), filepath.Join(project, "code"))); err != nil {
		return "", err
	}
	if err := c.repository(project, "echo one >notes.txt"); err != nil {
		return "", err
	}
	_, err = c.shell(project, "git config user.name bench && git config user.email bench@example.com && git repack -adq && sync")
	return project, err
}

// timedShell is the action that times a script. afterwards is not timed, and leaves nothing waiting to be written.
func (c *sidecar) timedShell(dir, script, afterwards string) action {
	return func() (time.Duration, error) {
		took, err := timed(func() error { _, err := c.shell(dir, script); return err })()
		if err == nil {
			_, err = c.shell(dir, afterwards+" && sync")
		}
		return took, err
	}
}

// worktreeStep is one step in a worktree's life, in the words of each interface.
type worktreeStep struct {
	// before is a script that is not timed. $TREE is the worktree's path.
	before  string
	args    frame.WorktreeArgs
	command string
	byHand  string
}

func worktreeSteps() []worktreeStep {
	on := func(action frame.WorktreeAction) frame.WorktreeArgs {
		return frame.WorktreeArgs{Action: action, Branch: "work"}
	}
	commit := on(frame.WorktreeCommit)
	commit.Message = "Change"
	return []worktreeStep{
		{"", on(frame.WorktreeAdd), "add work", "git worktree add -q ../work"},
		// git reads every file of a checkout again until its index is a second younger than they are.
		{`sleep 1 && cd "$TREE" && git status -s && date +%N >>notes.txt`, frame.WorktreeArgs{Action: frame.WorktreeList}, "ls", "git worktree list && git status -s && git -C ../work status -s"},
		{"", on(frame.WorktreeDiff), "diff work", "cd ../work && git status -s && git diff master"},
		{"", commit, "commit work -m Change", "cd ../work && git add -A && git commit -qm Change"},
		{"date +%N >>other.txt && git add other.txt && git commit -qm Other", on(frame.WorktreeSync), "sync work", "git -C ../work merge -q --no-edit master"},
		{"", on(frame.WorktreeMerge), "merge work", "git merge -q --no-edit work"},
		{"", on(frame.WorktreeRemove), "rm work", "git worktree remove ../work && git branch -qd work"},
	}
}

// worktreeLife returns the turn that takes a worktree through every step, and times each.
func (c *sidecar) worktreeLife(project string, do func(worktreeStep) error) func() ([]time.Duration, error) {
	return func() (times []time.Duration, err error) {
		for _, step := range worktreeSteps() {
			if _, err := c.shell(project, `TREE=$(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1); sync; `+step.before); err != nil {
				return nil, err
			}
			took, err := timed(func() error { return do(step) })()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", step.args.Action, err)
			}
			times = append(times, took)
		}
		return times, nil
	}
}

// realRepositories times each worktree action in repositories of real code, through each interface and by hand.
func realRepositories(s *stage) error {
	for _, source := range []sourceTree{usualTree, largeTree} {
		if err := s.perform(s.ctx, func(s *stage) error { return timeRepository(s, source) }); err != nil {
			return err
		}
	}
	return nil
}

func timeRepository(s *stage, source sourceTree) error {
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	project, err := c.repositoryOf(source)
	if err != nil {
		return err
	}
	files, err := c.shell(project, "git ls-files | wc -l")
	if err != nil {
		return err
	}
	// The agent has a sidecar of its own, since this process would otherwise not be the operator.
	agents, err := s.newSidecar()
	if err != nil {
		return err
	}
	agents.workIn = project
	mcp, err := openMCP(agents, request{})
	if err != nil {
		return err
	}
	inShell := func(script string) error { _, err := c.shell(project, script); return err }
	lives, err := interleave(min(s.rounds, 3),
		c.worktreeLife(project, func(step worktreeStep) error { return inShell(`"$BEDSIT" worktree ` + step.command) }),
		c.worktreeLife(project, func(step worktreeStep) error { _, err := mcp.call(frame.ToolWorktree, step.args); return err }),
		c.worktreeLife(project, func(step worktreeStep) error { return inShell(step.byHand) }))
	if err != nil {
		return err
	}
	var rows [][]string
	for i, step := range worktreeSteps() {
		rows = append(rows, append([]string{string(step.args.Action)}, each(lives, func(rounds [][]time.Duration) string {
			return millis(median(each(rounds, func(times []time.Duration) time.Duration { return times[i] })))
		})...))
	}
	printTable(fmt.Sprintf("A worktree of %s, %s files, ms", source.name, strings.TrimSpace(files)), []string{"Action", "CLI", "MCP", "git by hand"}, rows)
	return nil
}
