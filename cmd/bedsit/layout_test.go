package main

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// makeRepository makes the rig's folder a git repository with one commit.
func makeRepository(t *testing.T, r *rig.Rig) {
	t.Helper()
	git := exec.Command("sh", "-ec", "git init -q -b main; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m Start")
	git.Dir, git.Env = r.Dir, r.Env
	rig.Must(t, git.Run())
}

func TestListingsFitEightyColumnsAndCutNoName(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	r.Env = append(r.Env, "COLUMNS=")
	makeRepository(t, r)
	long, other, branch := strings.Repeat("long-name", 7)+"1", strings.Repeat("審", 21), strings.Repeat("branch-", 10)+"x"
	text := strings.Repeat("A sentence of several words. ", 6) + strings.Repeat("字", 90)
	r.Resident("lead")
	r.Resident(other)
	task := r.Resident(long).Send(frame.Task, other, text)
	r.OK("send", "lead", "--task", text)
	r.OK("worktree", "add", branch)

	for command, names := range map[string][]string{
		"ls":          {long, other, "lead", "app"},
		"log":         {long, other, frame.ShortID(task.TaskID)},
		"worktree ls": {branch, "operator"},
		"events":      {long, other},
		"hook --help": {"install"}, // which prints its own help
	} {
		listing := r.OK(strings.Fields(command)...)
		wantFits(t, command, listing)
		for _, name := range names {
			if !strings.Contains(listing, name) {
				t.Errorf("%s lacks %s:\n%s", command, name, listing)
			}
		}
	}
	for _, whole := range []string{r.OK("log", "--json"), r.OK("log", task.TaskID)} {
		if !strings.Contains(whole, text) {
			t.Errorf("the text is not whole in:\n%s", whole)
		}
	}
}
