package top

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

func withWorktrees() (*model, *recorder) {
	o := shop()
	o.Landings = []frame.OpenLanding{{Branch: "cart", Into: "main", Phase: "testing", Since: before(time.Minute)}}
	m, r := start(80, 30, o)
	m.Update(shopWorktrees())
	return m, r
}

func shopWorktrees() listing {
	return listing{list: worktrees{
		{Path: "/w/cart", Branch: "cart", MergeTarget: "main", Residents: []string{"ui"}, Landing: "testing",
			Work:     &frame.Work{Into: "main", Commits: 2, FilesChanged: 5, Tests: frame.WorkPassed},
			Overlaps: []frame.Overlap{{Branch: "old", Files: []string{"cart.js"}}}},
		{Path: "/w/old", Branch: "old", MergeTarget: "main",
			Work:     &frame.Work{Into: "main", FilesChanged: 1, Uncommitted: 1, Tests: frame.WorkUntested},
			Overlaps: []frame.Overlap{{Branch: "cart", Files: []string{"cart.js"}}}},
	}}
}

func TestWorktreesShowTheirFactsAndTheQueue(t *testing.T) {
	m, _ := withWorktrees()
	const want = `
Worktrees   COMMITS FILES UNCOMMITTED TESTS    SAME FILES AS
  cart            2     5           0 passed   old
  old             0     1           1 untested cart

── Landing queue ─────────────────────────────────────────────────── 1 in all ──
  1m main ← testing  cart
`
	if got := text(m); !strings.Contains(got, want) {
		t.Errorf("got\n%s\nwant in it%s", got, want)
	}
}

func TestKeysActOnTheWorktreeThatWasShown(t *testing.T) {
	m, r := withWorktrees()
	press(m, "jL") // the role ui
	m.Update(listing{list: shopWorktrees().list[1:]})
	press(m, "yXyXn")
	press(m, "wSyCFix it↵")
	m.Update(outcome{err: errors.New("the hook refused"), sent: true})
	if got := text(m); !strings.HasSuffix(got, "commit old as: Fix it") {
		t.Errorf("got\n%s", got)
	}
	r.want(t, "land /w/cart; stop ui; sync /w/old; commit /w/old Fix it")
}

func TestTheDiffPageLoadsEveryPageAsText(t *testing.T) {
	m, r := withWorktrees()
	press(m, "w↵")
	first := frame.WorktreeChanges{Path: "/w/cart", Branch: "cart", FilesChanged: 1, Files: []frame.FileChange{{Path: "cart.js", Added: 2}}, Page: 1, Pages: 2, Patch: "@@\n+one\x1b[2J\n+t"}
	m.Update(first)
	m.Update(frame.WorktreeChanges{Path: "/w/old", Page: 2, Pages: 2, Patch: "another's"})
	m.Update(frame.WorktreeChanges{Path: "/w/cart", Page: 2, Pages: 2, Patch: "wo\n"})
	r.want(t, "diff /w/cart 1; diff /w/cart 2")
	const want = " same files  old also changes cart.js\n    +2    -0 cart.js\n\n@@\n+one\\x1b[2J\n+two\n"
	if got := text(m); !strings.Contains(got, want) {
		t.Errorf("got\n%s", got)
	}
}
