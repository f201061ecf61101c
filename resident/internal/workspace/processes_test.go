package workspace

import (
	"context"
	"os/exec"
	"sync"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// A listing starts gits in each worktree, which must not hold up a removal.
func TestAGitThatIsBeingStartedIsNotWorkingInAFolder(t *testing.T) {
	dir := gittest.Dir(t)
	ctx, stop := context.WithCancel(t.Context())
	var starters sync.WaitGroup
	defer starters.Wait()
	defer stop()
	for range 3 {
		starters.Go(func() {
			for ctx.Err() == nil {
				cmd := exec.Command("git", "--version")
				cmd.Dir = dir
				if err := cmd.Run(); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	for range 200 {
		list, err := Processes(nil)
		if names := WorkingIn(list, dir); names != "" || err != nil {
			t.Fatalf("working there: %q, %v", names, err)
		}
	}
}
