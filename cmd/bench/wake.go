package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

// timesLine is a result of a benchmark on real hosts: the host, then the median and the slowest time.
var timesLine = regexp.MustCompile(`(?m)^Benchmark\w+/(\S+)\s+\d+\s+([\d.]+) median-ms\s+([\d.]+) slowest-ms`)

func wake(s *stage) error {
	return s.onRealHosts("BenchmarkWake", "From `bedsit send` to the model's request, for an idle agent", "Waking an idle ")
}

// onRealHosts runs one of the conformance suite's benchmarks, which install the real hosts and script
// their model. Each host has a target of 250 ms, whose name is goal followed by the host's.
func (s *stage) onRealHosts(benchmark, title, goal string) error {
	// Not s.command: npm and Go need the user's caches. The hosts get homes of their own.
	cmd := exec.CommandContext(s.ctx, "go", "test", "-tags=realhosts", "-run=^$", "-bench=^"+benchmark+"$", "-cpu=1",
		fmt.Sprintf("-benchtime=%dx", 3*s.rounds), "./host/conformance", "-bedsit="+s.binary)
	cmd.Dir = s.checkout
	printed, err := output(cmd)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, match := range timesLine.FindAllStringSubmatch(printed, -1) {
		typical, err := strconv.ParseFloat(match[2], 64)
		if err != nil {
			return err
		}
		slowest, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return err
		}
		rows = append(rows, []string{match[1], grouped(typical), grouped(slowest)})
		s.record(target{goal + match[1], typical, asMillis, atMost(250), bound{}})
	}
	if len(rows) == 0 {
		return fmt.Errorf("no host was measured: %.2000s", printed)
	}
	printTable(title, []string{"Host", "Median, ms", "Slowest, ms"}, rows)
	return nil
}
