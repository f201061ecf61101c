package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

// wakeLine is a result of BenchmarkWake: the host, then the median and the slowest time.
var wakeLine = regexp.MustCompile(`(?m)^BenchmarkWake/(\S+)\s+\d+\s+([\d.]+) median-ms\s+([\d.]+) slowest-ms`)

// wake runs the conformance suite's benchmark, which installs the real hosts and scripts their model.
func wake(s *stage) error {
	// Not s.command: npm and Go need the user's caches. The hosts get homes of their own.
	cmd := exec.CommandContext(s.ctx, "go", "test", "-tags=realhosts", "-run=^$", "-bench=^BenchmarkWake$", "-cpu=1",
		fmt.Sprintf("-benchtime=%dx", 3*s.rounds), "./host/conformance", "-bedsit="+s.binary)
	cmd.Dir = s.checkout
	printed, err := output(cmd)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, match := range wakeLine.FindAllStringSubmatch(printed, -1) {
		typical, err := strconv.ParseFloat(match[2], 64)
		if err != nil {
			return err
		}
		slowest, err := strconv.ParseFloat(match[3], 64)
		if err != nil {
			return err
		}
		rows = append(rows, []string{match[1], grouped(typical), grouped(slowest)})
		s.record(target{"Waking an idle " + match[1], typical, asMillis, atMost(250), bound{}})
	}
	if len(rows) == 0 {
		return fmt.Errorf("no host was measured: %.2000s", printed)
	}
	printTable("From `bedsit send` to the model's request, for an idle agent", []string{"Host", "Median, ms", "Slowest, ms"}, rows)
	return nil
}
