package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
)

// laneLine is a result of BenchmarkRunners: the runner, then its median times in the order in which Go sorts their units.
var laneLine = regexp.MustCompile(`(?m)^BenchmarkRunners/(\S+)\s+\d+\s+([\d.]+) alone-ms\s+([\d.]+) cli-ms\s+([\d.]+) extension-ms\s+([\d.]+) mcp-ms`)

// testLane runs the lane's benchmark, which installs the real runners and pi.
func testLane(s *stage) error {
	// Not s.command: npm and Go need the user's caches. The runs get homes of their own.
	cmd := exec.CommandContext(s.ctx, "go", "test", "-tags=realhosts", "-run=^$", "-bench=^BenchmarkRunners$", "-cpu=1",
		fmt.Sprintf("-benchtime=%dx", 3*s.rounds), "./resident/internal/lane", "-bedsit="+s.binary)
	cmd.Dir = s.checkout
	printed, err := output(cmd)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, match := range laneLine.FindAllStringSubmatch(printed, -1) {
		times := make([]float64, 4)
		for i := range times {
			if times[i], err = strconv.ParseFloat(match[2+i], 64); err != nil {
				return err
			}
		}
		rows = append(rows, append([]string{match[1]}, each(times, grouped[float64])...))
		alone, slowest := times[0], max(times[1], times[2], times[3])
		s.record(target{"What the lane adds to " + match[1] + ", through its slowest interface", slowest - alone, asMillis, atMost(50 + 0.05*alone), bound{}})
	}
	if len(rows) == 0 {
		return fmt.Errorf("no runner was measured: %.2000s", printed)
	}
	printTable("A suite of one test, ms", []string{"Runner", "Alone", "`bedsit test`", "pi extension", "MCP"}, rows)
	return nil
}
