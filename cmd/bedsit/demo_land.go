package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/host/fake"
)

// demoSuite is the test of the demo's shop.
const demoSuite = `if grep -q ' 0$' *.txt; then echo "nothing may cost 0"; exit 1; fi` + "\n"

// A demoWorker is a fake agent in a worktree, with the one edit that it makes.
type demoWorker struct {
	role, file, text string
	host             *fake.Host
	path             string
}

// landingStory is the second half of the demo: three workers' edits reach the main branch of a real repository.
type landingStory struct {
	*demo
	shop                  string
	planner               *fake.Host
	coffee, juice, scones *demoWorker
}

func (d *demo) landingScenes() []scene {
	if _, err := exec.LookPath("git"); err != nil {
		return []scene{{"The rest shows work landing on a main branch, and needs git on the PATH.", func() error { return nil }}}
	}
	s := &landingStory{
		demo: d, shop: filepath.Join(d.dir, "shop"),
		coffee: &demoWorker{role: "coffee", file: "drinks.txt", text: "tea 2\ncoffee 3\n"},
		juice:  &demoWorker{role: "juice", file: "drinks.txt", text: "tea 2\njuice 4\n"},
		scones: &demoWorker{role: "scones", file: "cakes.txt", text: "scone 0\n"},
	}
	return []scene{
		{"In a real git repository, a planner adds three worktrees, and a worker edits each. None has a shell.", s.edit},
		{"The planner lands all three. That runs the project's tests, so the person is asked, once.", s.landAll},
		{"juice gets the conflict as a task, syncs, and edits the markers away.", func() error {
			return s.mend(s.juice, "tea 2\ncoffee 3\njuice 4\n")
		}},
		{"scones gets the failing test as a task, and mends it.", func() error { return s.mend(s.scones, "scone 3\n") }},
		{"The workers quit, and their worktrees go. (A landing does that itself for agents that bedsit launched.)", s.finish},
	}
}

func (s *landingStory) workers() []*demoWorker { return []*demoWorker{s.coffee, s.juice, s.scones} }

// inShop gives a command git, with an identity and none of the user's settings.
func (s *landingStory) inShop(cmd *exec.Cmd, dir string) *exec.Cmd {
	cmd.Dir = dir
	cmd.Env = append(s.place.Environ(), "PATH="+os.Getenv("PATH"), "HOME="+s.dir, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=demo", "GIT_AUTHOR_EMAIL=demo@example.com", "GIT_COMMITTER_NAME=demo", "GIT_COMMITTER_EMAIL=demo@example.com")
	return cmd
}

func (s *landingStory) run(program string, args ...string) (string, error) {
	out, err := s.inShop(exec.CommandContext(s.ctx, program, args...), s.shop).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w: %s", program, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

func (s *landingStory) start(role, dir string) (*fake.Host, error) {
	h, err := fake.Start(s.inShop(s.command("fake-host"), dir))
	if err != nil {
		return nil, err
	}
	s.others = append(s.others, h)
	modes := frame.Modes{Runtime: frame.AutoAcceptEdits, Interaction: frame.InteractionDefault}
	return h, h.Do(s.ctx, fake.Command{Do: fake.DoStart, Role: role, Session: role, Origin: frame.Origin{Permissions: frame.Permissions{Modes: modes}}}, nil)
}

func (s *landingStory) edit() (err error) {
	err = os.Mkdir(s.shop, 0o700)
	for name, text := range map[string]string{"drinks.txt": "tea 2\n", "test.sh": demoSuite, ".bedsit.toml": "[test]\ncommand = [\"sh\", \"test.sh\"]\n"} {
		err = cmp.Or(err, os.WriteFile(filepath.Join(s.shop, name), []byte(text), 0o600))
	}
	if err == nil {
		_, err = s.run("sh", "-c", "git init -q -b main && git add . && git commit -qm 'Open the shop'")
	}
	if err == nil {
		s.planner, err = s.start("planner", s.shop)
	}
	for _, w := range s.workers() {
		if err == nil {
			err = s.startWorker(w)
		}
	}
	var listed frame.Result[[]frame.Worktree]
	if err == nil {
		err = s.planner.Call(s.ctx, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeList}, &listed)
	}
	for _, w := range listed.Data {
		if w.Work != nil {
			s.said = append(s.said, w.Branch+": "+w.Work.String())
		}
	}
	s.said = append(s.said, strings.TrimSpace(overlapsOf(listed.Data)))
	return err
}

func (s *landingStory) startWorker(w *demoWorker) (err error) {
	var added frame.Result[frame.WorktreeAdded]
	if err := s.planner.Call(s.ctx, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeAdd, Branch: w.role}, &added); err != nil {
		return err
	}
	w.path = added.Data.Path
	if w.host, err = s.start(w.role, w.path); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(w.path, w.file), []byte(w.text), 0o600)
}

// retry repeats a step that has to wait for another process.
func (s *landingStory) retry(step func() error) error {
	for {
		if err := step(); err == nil || !pause.For(s.ctx, 20*time.Millisecond) {
			return err
		}
	}
}

func (s *landingStory) landAll() error {
	var result frame.Result[[]frame.Landing]
	landed := make(chan error, 1)
	go func() {
		landed <- s.planner.Call(s.ctx, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeLand, Paths: []string{"coffee", "juice", "scones"}}, &result)
	}()
	err := s.retry(func() error {
		_, err := s.run(s.binary, "approve", "planner", "--always")
		return err
	})
	if err := errors.Join(err, <-landed); err != nil {
		return err
	}
	s.said = append(s.said, "person: bedsit approve planner --always")
	for _, l := range result.Data {
		s.said = append(s.said, strings.TrimSuffix(fmt.Sprintf("%s: %s, handed back to %s", l.Branch, l.Outcome, l.HandedTo), ", handed back to "))
	}
	return nil
}

// mend plays a worker that gets its landing back, and waits until the planner hears how that ends.
func (s *landingStory) mend(w *demoWorker, text string) error {
	var task frame.Assign
	if err := w.host.Next(s.ctx, frame.OpAssign, &task); err != nil {
		return err
	}
	first, _, _ := strings.Cut(task.Envelope.Body.Text, "\n")
	s.said = append(s.said, w.role+" reads: "+first)
	if err := w.host.Call(s.ctx, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeSync}, nil); err != nil {
		return err
	}
	err := errors.Join(
		os.WriteFile(filepath.Join(w.path, w.file), []byte(text), 0o600),
		w.host.Call(s.ctx, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeCommit, Message: "Mend " + w.file}, nil),
		w.host.Call(s.ctx, frame.ToolRunTests, frame.RunTestsArgs{}, nil),
		w.host.Call(s.ctx, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "Mended.", TaskID: task.TaskID}, nil))
	for range 2 { // the result, and the end of the landing
		var heard frame.Assign
		if err == nil {
			err = s.planner.Next(s.ctx, frame.OpAssign, &heard)
		}
		news, _, _ := strings.Cut(strings.Join(strings.Fields(heard.Envelope.Body.Text), " "), " Its worktree stays")
		s.said = append(s.said, "planner reads: "+news)
	}
	return err
}

func (s *landingStory) finish() error {
	for _, w := range s.workers() {
		w.host.Kill()
		err := s.retry(func() error {
			return s.planner.Call(s.ctx, frame.ToolWorktree, frame.WorktreeArgs{Action: frame.WorktreeRemove, Branch: w.role}, nil)
		})
		if err != nil {
			return err
		}
	}
	state, err := s.run("sh", "-c", `sh test.sh && echo "main passes its test, and sells:" $(cat *.txt) && echo "branches:" $(git branch --format='%(refname:short)')`)
	s.said = append(s.said, state)
	return err
}
