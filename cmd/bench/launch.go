package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

const launchedCount = 20

// instantHost takes its role and does nothing else, so that all the time is bedsit's and git's.
const instantHost = `#!/bin/sh
exec "$BEDSIT" fake-host <<END
{"do":"start","session":"$2","origin":{"host":"pi"}}
{"do":"hold"}
END
`

// launchAgents times starting 20 agents in new worktrees, beside doing that with git and tmux.
func launchAgents(s *stage) error {
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	bin := filepath.Join(s.root, "bin")
	if err := errors.Join(os.Mkdir(bin, 0o700), os.WriteFile(filepath.Join(bin, "pi"), []byte(instantHost), 0o700)); err != nil {
		return err
	}
	var rows [][]string
	for _, source := range []sourceTree{oneFile, usualTree} {
		project, err := c.repositoryOf(source)
		if err != nil {
			return err
		}
		const prelude = `PATH=$HOME/bin:$PATH; export TMUX_TMPDIR=$HOME; `
		if _, err := c.shell(project, prelude+`"$BEDSIT" install pi`); err != nil {
			return err
		}
		ours := c.timedShell(project, fmt.Sprintf(prelude+`"$BEDSIT" launch pi --count %d --new-worktree`, launchedCount),
			`"$BEDSIT" stop --all && "$BEDSIT" worktree prune`)
		byHand := c.timedShell(project, fmt.Sprintf(prelude+`for n in $(seq %d); do git worktree add -q --detach "../hand$n" && tmux new-session -d sleep 600 || exit; done`, launchedCount),
			prelude+`tmux kill-server && rm -r ../hand* && git worktree prune`)
		times, err := s.compare(1, ours, byHand)
		if err != nil {
			return err
		}
		rows = append(rows, []string{source.name + ", and a host that costs nothing", millis(times[0]), millis(times[1])})
		if source == oneFile {
			s.record(target{"Launching 20 agents into new worktrees, bedsit's share", float64(times[0] / time.Millisecond), asMillis, atMost(1000), atMost(500)})
		}
	}
	pi, err := s.goBenchmark(conformance, "BenchmarkLaunch", min(s.rounds, 3))
	if err != nil {
		return err
	}
	pi[0].name = "Real pi, until each has asked its model"
	printTable("Launching 20 agents into new worktrees, ms", []string{"Repository", "`bedsit launch`", "`git worktree add` and `tmux`"},
		append(rows, pi[0].cells("launch-ms", "by-hand-ms")))
	return nil
}
