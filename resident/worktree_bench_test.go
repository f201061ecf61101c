package resident_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// BenchmarkWorktrees times each action in a repository that has many worktrees. Run it with -benchtime 1x.
func BenchmarkWorktrees(b *testing.B) {
	for _, count := range []int{100, 1000} {
		for _, through := range []string{"cli", "tool"} {
			b.Run(fmt.Sprint(count, "/", through), func(b *testing.B) { timeWorktrees(b, count, through == "tool") })
		}
	}
}

func timeWorktrees(b *testing.B, count int, asTool bool) {
	w := newWorktreeRig(b)
	maker, agent := w.Resident("maker"), w.Resident("agent")
	for i := range count {
		rig.Call[any](maker, frame.ToolWorktree, frame.WorktreeArgs{Action: "add", Branch: fmt.Sprint("old", i)})
	}
	w.end(maker)
	for _, action := range []frame.WorktreeAction{"ls", "add", "rm", "prune"} {
		rounds, began := 10, time.Now()
		if action == "prune" {
			rounds = 1
		}
		for i := range rounds {
			args := frame.WorktreeArgs{Action: action}
			if action == "add" || action == "rm" {
				args.Branch = fmt.Sprint("new", i)
			}
			if asTool {
				rig.Must(b, agent.Call(b.Context(), frame.ToolWorktree, args, nil))
			} else {
				w.OK(strings.Fields("worktree " + string(action) + " " + args.Branch)...)
			}
		}
		b.ReportMetric(time.Since(began).Seconds()*1000/float64(rounds), "ms/"+string(action))
	}
	w.same(len(w.list()), 1)
}
