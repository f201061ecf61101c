// Bench measures the real bedsit binary beside Redis Streams, NATS JetStream and
// a bare relay, and prints Markdown. It runs on Linux, and needs redis-server,
// strace, npm, tmux, cargo and pytest on the PATH:
//
//	go -C cmd/bench run .
//
// It is a module of its own, so that the peers' code is no dependency of bedsit's.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// sectionTime bounds a section, so that a lost message ends the run.
const sectionTime = 15 * time.Minute

// options are the command line's flags.
type options struct {
	sections string
	rounds   int
	binary   string
	dir      string
	only     *regexp.Regexp
	messages int
	idle     time.Duration
}

type section struct {
	name string
	run  func(*stage) error
}

func sections() []section {
	return []section{
		{"overhead", overhead}, {"tools", hostTools}, {"wake", wake}, {"approval", approval}, {"launch", launchAgents},
		{"repository", realRepositories}, {"worktree", readyWorktree}, {"prune", pruneWorktrees}, {"land", landBranches}, {"lane", testLane},
		{"throughput", throughput}, {"latency", latency}, {"link", link}, {"hub", manyMachines}, {"slowdisk", slowDisk}, {"syncs", countSyncs},
		{"hook", hook}, {"idle", idle}, {"residents", manyResidents}, {"ledger", largeLedger}, {"interfaces", interfaces},
	}
}

// helpers are the parts that need a process of their own. The benchmark starts them as `bench NAME ARG`.
func helpers() map[string]func(arg string) error {
	return map[string]func(string) error{"relay": runRelay, "crowd": runCrowd}
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	var err error
	if len(os.Args) == 3 && helpers()[os.Args[1]] != nil {
		err = helpers()[os.Args[1]](os.Args[2])
	} else {
		err = run(parseFlags())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() options {
	var names []string
	for _, s := range sections() {
		names = append(names, s.name)
	}
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.sections, "sections", strings.Join(names, ","), "what to measure")
	flag.IntVar(&o.rounds, "rounds", 5, "how often each candidate takes its turn, after one turn to warm up")
	flag.StringVar(&o.binary, "binary", "", "measure this bedsit, not one built from the checkout")
	flag.StringVar(&o.dir, "dir", "", "a folder on the disk to measure (default: the user's cache folder)")
	flag.IntVar(&o.messages, "messages", 1_000_000, "the size of the large ledger")
	flag.DurationVar(&o.idle, "idle", 10*time.Second, "how long to watch an idle sidecar")
	flag.Func("only", "a `regexp` that picks brokers, hosts, runners and the rows of interfaces", func(pattern string) (err error) {
		o.only, err = regexp.Compile(pattern)
		return err
	})
	flag.Parse()
	unknown := func(name string) bool { return !slices.Contains(names, name) }
	if flag.NArg() > 0 || o.rounds < 1 || o.messages < 1 || o.idle <= 0 || slices.ContainsFunc(strings.Split(o.sections, ","), unknown) {
		log.Printf("give only flags, with amounts above zero and sections out of %s", strings.Join(names, ","))
		os.Exit(2)
	}
	return o
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	fmt.Printf("%s\nFigures are medians of %d interleaved rounds.\n", describeMachine(b.dir), o.rounds)
	for _, s := range sections() {
		if !slices.Contains(strings.Split(o.sections, ","), s.name) {
			continue
		}
		log.Print("measuring ", s.name)
		if err := b.perform(ctx, s.run); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	b.printTargets()
	return nil
}
