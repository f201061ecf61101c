package main

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

// measured is one line of a Go benchmark's output.
type measured struct {
	// name is that of its sub-benchmark, if it has one.
	name string
	// figures are by unit.
	figures map[string]float64
}

// cells returns the row of a table: the name, and the figure of each unit.
func (m measured) cells(units ...string) []string {
	return append([]string{m.name}, each(units, func(unit string) string { return grouped(m.figures[unit]) })...)
}

// goBenchmark runs one of the checkout's Go benchmarks, which install real hosts and runners and script the model.
func (s *stage) goBenchmark(pkg, name string, times int) (results []measured, err error) {
	// Not s.command: npm and Go need the user's caches. What is measured gets a home of its own.
	cmd := exec.CommandContext(s.ctx, "go", "test", "-tags=realhosts", "-run=^$", "-bench=^"+name+"$/"+s.only.String(), "-cpu=1",
		fmt.Sprintf("-benchtime=%dx", times), pkg, "-bedsit="+s.binary)
	cmd.Dir = s.checkout
	printed, err := output(cmd)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(printed) {
		words := strings.Fields(line) // the name, the count, and then each figure and its unit
		if len(words) < 4 || !strings.HasPrefix(words[0], name) {
			continue
		}
		m := measured{strings.TrimPrefix(words[0], name+"/"), map[string]float64{}}
		for i := 2; i+1 < len(words); i += 2 {
			if m.figures[words[i+1]], err = strconv.ParseFloat(words[i], 64); err != nil {
				return nil, err
			}
		}
		results = append(results, m)
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("nothing was measured: %.2000s", printed)
	}
	return results, nil
}
