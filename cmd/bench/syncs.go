package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
)

const (
	// laptopSync is about what a sync takes on a laptop's disk.
	laptopSync = 5 * time.Millisecond
	// countedSync is so long that an operation's time, divided by it, is the number of syncs that it has waited for.
	countedSync = 80 * time.Millisecond
	// rest is long enough for the sidecar to fold its log into the ledger, as it does between people's messages.
	rest = 1100*time.Millisecond + 6*countedSync
)

// slowedBy returns the words that run a program with each of its syncs made longer. Its other system calls are not traced.
// With -D the program stays this process's child.
func slowedBy(delay time.Duration) []string {
	return []string{
		"strace", "-D", "-f", "--seccomp-bpf", "-qq", "-o", os.DevNull, "-e", "signal=none", "-e", "trace=fsync,fdatasync",
		"-e", fmt.Sprintf("inject=fsync,fdatasync:delay_exit=%dus", delay.Microseconds()),
	}
}

// slowDisk races the brokers again, with every sync 5 ms longer.
func slowDisk(s *stage) error {
	s.syncDelay = laptopSync
	many, err := s.racePeers("64 pairs, 256 B, with a 5 ms sync", manyPairs, manyPairsSend/4)
	if err != nil {
		return err
	}
	one, err := s.racePeers("1 pair, 256 B, with a 5 ms sync", 1, onePairSends/20)
	s.against("5 ms sync, 64 pairs: rate against Redis", many[session].perSecond, many[redisAlways].perSecond, atLeast(0.75), atLeast(1))
	s.against("5 ms sync, 1 pair: latency against Redis", float64(one[session].p50), float64(one[redisAlways].p50), atMost(1.25), atMost(1))
	return err
}

// countSyncs finds how many syncs each operation waits for.
func countSyncs(s *stage) error {
	s.syncDelay = countedSync
	var rows [][]string
	count := func(name string, must bound, do action) error {
		times, err := interleave(1, do)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		syncs := float64(times[0][0] / countedSync)
		rows = append(rows, []string{name, grouped(syncs)})
		if must != (bound{}) {
			s.record(target{"Syncs waited for: " + name, syncs, asCount, must, bound{}})
		}
		return nil
	}
	if err := errors.Join(countToolSyncs(s, count), countHookSyncs(s, count), countWorktreeSyncs(s, count)); err != nil {
		return err
	}
	printTable("Syncs that an operation waits for", []string{"Operation", "Syncs"}, rows)
	return nil
}

// syncCounter counts the syncs of one operation, which must stay within a bound if one is given.
type syncCounter func(name string, must bound, do action) error

func countToolSyncs(s *stage, count syncCounter) error {
	for _, u := range withBody("256 B", messageSize) {
		c, err := s.newCrowded(1)
		if err != nil {
			return err
		}
		d, err := openGo(c, request{})
		if err != nil {
			return err
		}
		must := atMost(1)
		if strings.HasPrefix(u.name, "read") {
			must = atMost(0)
		}
		prepare := u.prepare
		u.prepare = func(d *door) (id string, err error) {
			if prepare != nil {
				id, err = prepare(d)
			}
			time.Sleep(rest)
			return id, err
		}
		if err := count(u.name, must, func() (time.Duration, error) { return d.sample(u) }); err != nil {
			return err
		}
	}
	return nil
}

func countHookSyncs(s *stage, count syncCounter) error {
	c, err := s.newSidecar()
	if err == nil {
		err = c.beginTurn()
	}
	for _, event := range []string{"UserPromptSubmit", "PostToolBatch", "Stop"} {
		err = errors.Join(err, count("the hook "+event+", with no news", atMost(0), timed(func() error {
			_, err := c.runHook(event, slowedBy(countedSync)...)
			return err
		})))
	}
	return err
}

func countWorktreeSyncs(s *stage, count syncCounter) error {
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	project, err := c.repositoryOf(oneFile)
	if err != nil {
		return err
	}
	const add, remove = `"$BEDSIT" worktree add work`, `"$BEDSIT" worktree rm work`
	if err := count("worktree add", bound{}, c.timedShell(project, add, remove+" && sleep 0.2")); err != nil {
		return err
	}
	if _, err := c.shell(project, add); err != nil {
		return err
	}
	return count("worktree rm", bound{}, c.timedShell(project, remove, add+" && sleep 0.2"))
}
