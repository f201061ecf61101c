package main

import (
	"fmt"
	"strings"
	"time"
)

const (
	landedBranches = 8
	suiteSeconds   = 10
	badBranch      = 4
)

// landingProject has a suite that takes its time, and fails on a file named bad.
const landingProject = `printf 'sleep %d; test ! -e bad\n' >suite.sh && printf '[test]\ncommand = ["sh", "suite.sh"]\n' >.bedsit.toml`

// landByHand merges and tests each branch in turn, takes back one that fails, and removes the others' worktrees.
const landByHand = `for b in $BRANCHES; do
	git merge -q --no-edit $b || exit
	if sh suite.sh; then git worktree remove "$(cat .git/path-$b)" && git branch -qd $b; else git reset -q --hard ORIG_HEAD; fi || exit
done`

// landBranches compares the merge queue with merging and testing each branch in turn. Each
// is timed once, since it takes a minute, nearly all of which is the suite's fixed time.
func landBranches(s *stage) error {
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	var rows [][]string
	for _, story := range []struct {
		name      string
		bad       int
		must, aim float64
	}{{"8 good branches", 0, 4, 7}, {"8 branches, of which the fourth is bad", badBranch, 1, 1.5}} {
		ours, err := c.timeLanding(s, story.bad, `"$BEDSIT" land $BRANCHES || true`)
		if err != nil {
			return err
		}
		byHand, err := c.timeLanding(s, story.bad, landByHand)
		if err != nil {
			return err
		}
		rows = append(rows, []string{story.name, fmt.Sprintf("%.1f", ours.Seconds()), fmt.Sprintf("%.1f", byHand.Seconds())})
		s.record(target{"Landing " + story.name + ": how much faster than each in turn", ratio(byHand, ours), asRatio, atLeast(story.must), atLeast(story.aim)})
	}
	printTable("Landing with a 10 s suite, timed once, s", []string{"Work", "`bedsit land`", "Merging and testing each in turn"}, rows)
	return nil
}

// timeLanding times a script on fresh branches, and checks that exactly the good ones have landed. With bad at 0 all are good.
func (c *sidecar) timeLanding(s *stage, bad int, script string) (time.Duration, error) {
	project, err := s.folder()
	if err != nil {
		return 0, err
	}
	if err := c.repository(project, fmt.Sprintf(landingProject, suiteSeconds)); err != nil {
		return 0, err
	}
	prepare := []string{"git config user.name bench", "git config user.email bench@example.com"}
	var branches, want []string
	for n := 1; n <= landedBranches; n++ {
		branch, file := fmt.Sprint("b", n), "bad"
		if n != bad {
			file = fmt.Sprint("work", n)
			want = append(want, file)
		}
		branches = append(branches, branch)
		prepare = append(prepare, fmt.Sprintf(`"$BEDSIT" worktree add %[1]s >.git/path-%[1]s && (cd "$(cat .git/path-%[1]s)" && touch %s && git add . && git commit -qm %[1]s)`, branch, file))
	}
	if _, err := c.shell(project, strings.Join(prepare, " && ")); err != nil {
		return 0, err
	}
	began := time.Now()
	printed, err := c.shell(project, fmt.Sprintf("BRANCHES='%s'; %s", strings.Join(branches, " "), script))
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	files, err := c.shell(project, "git ls-files 'work*' bad")
	if err == nil && strings.Join(strings.Fields(files), " ") != strings.Join(want, " ") {
		err = fmt.Errorf("the target has %q after: %.2000s", files, printed)
	}
	return took, err
}
