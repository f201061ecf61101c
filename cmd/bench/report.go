package main

import (
	"fmt"
	"strings"
)

// target is a figure beside what is asked of it.
type target struct {
	measure   string
	figure    float64
	format    string
	must, aim bound
}

// bound is a limit on a figure. The zero one asks nothing.
type bound struct {
	sign  string
	limit float64
}

func atLeast(limit float64) bound { return bound{"≥", limit} }
func atMost(limit float64) bound  { return bound{"≤", limit} }

// The formats of a target's figure.
const (
	asRatio  = "%.2f×"
	asMiB    = "%.1f MiB"
	asMillis = "%.0f ms"
	asCount  = "%.0f"
)

func (b bound) verdict(t target) string {
	if b == (bound{}) {
		return ""
	}
	verdict := "**missed**"
	if b.sign == "≥" && t.figure >= b.limit || b.sign == "≤" && t.figure <= b.limit {
		verdict = "met"
	}
	return fmt.Sprintf("%s "+t.format+": %s", b.sign, b.limit, verdict)
}

func (b *bench) record(targets ...target) { b.targets = append(b.targets, targets...) }

func (b *bench) printTargets() {
	if len(b.targets) > 0 {
		printTable("Targets", []string{"Measure", "Figure", "Must", "Aim"}, each(b.targets, func(t target) []string {
			return []string{t.measure, fmt.Sprintf(t.format, t.figure), t.must.verdict(t), t.aim.verdict(t)}
		}))
	}
}

func printTable(title string, header []string, rows [][]string) {
	line := func(cells []string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
	fmt.Printf("\n## %s\n\n", title)
	line(header)
	fmt.Println("|---|" + strings.Repeat("--:|", len(header)-1))
	for _, row := range rows {
		line(row)
	}
}
