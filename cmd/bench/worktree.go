package main

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// The project's node_modules is 100 MB in 2,500 files, from local archives.
const (
	packageCount = 100
	packageFiles = 25
	packageBytes = 1_000_000
)

const prunedCount = 1000

// repository makes one with a commit of whatever the script leaves in it.
func (c *sidecar) repository(dir, script string) error {
	_, err := c.shell(dir, script+` && git init -q && git add . && git -c user.name=bench -c user.email=bench@example.com commit -qm Start`)
	return err
}

func (c *sidecar) shell(dir, script string) (string, error) {
	cmd := c.program("sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(cmd.Env, "BEDSIT="+c.binary, "npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
	return output(cmd)
}

// writePackages writes the folders that npm's archives are made of. Half of
// each package is one bundle and the rest small files, and all of it compresses as code does.
func writePackages(dir string) error {
	for n := range packageCount {
		folder := filepath.Join(dir, fmt.Sprint("dep", n), "package")
		err := errors.Join(os.MkdirAll(folder+"/lib", 0o755),
			os.WriteFile(folder+"/package.json", fmt.Appendf(nil, `{"name": "dep%d", "version": "1.0.0"}`, n), 0o644),
			os.WriteFile(folder+"/index.js", sampleCode(packageBytes/2), 0o644))
		for file := range packageFiles - 2 {
			err = errors.Join(err, os.WriteFile(fmt.Sprintf("%s/lib/%d.js", folder, file), sampleCode(packageBytes/2/(packageFiles-2)), 0o644))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func sampleCode(size int) (code []byte) {
	for len(code) < size {
		name := rand.Text()
		code = fmt.Appendf(code, "exports.%s = function (value) { return require(%q).convert(value); };\n", name[:12], name[12:])
	}
	return code
}

// readyWorktree compares adding a worktree that has its dependencies with the two ways of doing that by hand.
func readyWorktree(s *stage) error {
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	project := filepath.Join(s.root, "project")
	if err := errors.Join(os.Mkdir(project, 0o755), writePackages(filepath.Join(s.root, "packages"))); err != nil {
		return err
	}
	err = c.repository(project, `for p in "$HOME"/packages/*; do tar czf "$p.tgz" -C "$p" package; done &&
		echo node_modules >.gitignore && echo '{}' >package.json && npm install "$HOME"/packages/*.tgz`)
	if err != nil {
		return err
	}
	// Each turn must end with the last package in place.
	turn := func(add, remove string) action {
		return c.timedShell(project, add, fmt.Sprintf(
			`test -f "$(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1)/node_modules/dep%d/index.js" && %s`, packageCount-1, remove))
	}
	const add, remove = `git worktree add -q -b hand ../hand && `, `git worktree remove --force ../hand && git branch -qD hand`
	times, err := s.compare(2, turn(`"$BEDSIT" worktree add ours`, `"$BEDSIT" worktree rm ours`),
		turn(add+`cd ../hand && npm ci`, remove), turn(add+`cp -a node_modules ../hand/`, remove))
	if err != nil {
		return err
	}
	printTable("A worktree with 100 MB of `node_modules`, ms", []string{"`bedsit worktree add`", "`git worktree add` and `npm ci`", "`git worktree add` and `cp -a`"},
		[][]string{each(times, millis)})
	s.record(target{"A ready worktree: how much faster than `npm ci`", ratio(times[1], times[0]), asRatio, atLeast(5), atLeast(10)},
		target{"A ready worktree: its time over that of `cp -a`", ratio(times[0], times[2]), asRatio, atMost(1.5), atMost(1)})
	return nil
}

// pruneWorktrees times one prune, since adding the worktrees for it takes far longer.
func pruneWorktrees(s *stage) error {
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	project, err := s.folder()
	if err != nil {
		return err
	}
	if err := c.repository(project, "echo one >a.txt"); err != nil {
		return err
	}
	if _, err := c.shell(project, fmt.Sprintf(`for n in $(seq %d); do "$BEDSIT" worktree add "old$n" || exit; done; sync`, prunedCount)); err != nil {
		return err
	}
	began := time.Now()
	printed, err := c.shell(project, `"$BEDSIT" worktree prune --json`)
	took := time.Since(began)
	var pruned frame.WorktreesPruned
	if err := errors.Join(err, json.NewDecoder(strings.NewReader(printed)).Decode(&pruned)); err != nil {
		return err
	}
	if len(pruned.Removed) != prunedCount {
		return fmt.Errorf("only %d worktrees were pruned: %.2000s", len(pruned.Removed), printed)
	}
	s.record(target{"Pruning 1,000 worktrees", float64(took.Milliseconds()), asMillis, atMost(8000), atMost(3000)})
	return nil
}
