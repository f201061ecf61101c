package report

import (
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// BunOutput is a writer that picks out of bun test's output what its JUnit report lacks.
type BunOutput struct {
	Lines
	// Finished is true once Bun has printed its totals, and NoMatch if it found no test of the name.
	Finished, NoMatch bool
	Coverage          *frame.TestCoverage

	report    *Report
	file      string
	text      *Clip // since the last result
	unhandled bool  // text is an error outside a test
	failures  map[[2]string]string
	retried   map[[2]string]bool
}

// NewBunOutput returns a reader that adds to r.
func NewBunOutput(r *Report) *BunOutput {
	b := &BunOutput{report: r, text: newMessage(), failures: map[[2]string]string{}, retried: map[[2]string]bool{}}
	b.Each = b.line
	return b
}

var (
	bunResult = lazy.Regexp(`^\((pass|fail|skip|todo)\) (.*?)( \(attempt \d+\))?( \[[\d.]+m?s\])?$`)
	bunFile   = lazy.Regexp(`^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$`)
)

func (b *BunOutput) line(raw []byte) {
	line := strings.TrimSuffix(string(raw), "\n")
	result := bunResult().FindStringSubmatch(line)
	if result != nil {
		key := [2]string{b.file, result[2]}
		if result[1] == "fail" && len(b.failures) < maxDetails {
			b.failures[key] = b.text.String()
		}
		if result[3] != "" && len(b.retried) < maxSkips {
			b.retried[key] = true
		}
		b.next()
		return
	}
	match := bunFile().FindStringSubmatch(line)
	switch {
	case match != nil:
		b.next()
		b.file = match[1]
	case line == "# Unhandled error between tests":
		b.next()
		b.unhandled = true
	case b.unhandled && strings.HasPrefix(line, "-----"):
		if b.text.total > 0 {
			b.next()
		}
	default:
		b.text.add(raw)
		b.summaryLine(line)
	}
}

func (b *BunOutput) summaryLine(line string) {
	b.Finished = b.Finished || strings.HasPrefix(line, "Ran ")
	b.NoMatch = b.NoMatch || strings.HasPrefix(line, "error: regex ") && strings.Contains(line, " matched 0 tests")
	cells := strings.SplitN(line, "|", 4)
	if len(cells) == 4 && strings.TrimSpace(cells[0]) == "All files" {
		b.Coverage = &frame.TestCoverage{Functions: parsePercent(cells[1]), Lines: parsePercent(cells[2])}
	}
}

func (b *BunOutput) next() {
	if b.unhandled {
		b.report.Fail("Failed outside its tests: "+b.file, b.text.String())
	}
	b.text, b.unhandled = newMessage(), false
}

// End reads what is left of the output.
func (b *BunOutput) End() {
	b.Flush()
	b.next()
}

// Add records a test of the JUnit report. Its classname lists the suites from the inside out.
func (b *BunOutput) Add(t *Testcase) {
	if t.Name == "(unhandled error)" && b.report.ErrorCount > 0 {
		return // no test, and the output has told of it
	}
	names := []string{t.Name}
	if t.Classname != "" {
		names = append(names, strings.Split(strings.ReplaceAll(t.Classname, " &gt; ", " > "), " > ")...)
	}
	slices.Reverse(names)
	key := [2]string{t.File, strings.Join(names, " > ")}
	b.report.Add(t.File, key[1], t.Status(), func() Detail {
		d := t.Detail()
		if text, ok := b.failures[key]; ok {
			// What the test printed comes before the source lines that Bun quotes with the error.
			start := max(0, bunErrorStart(text))
			d = Detail{Message: strings.TrimSpace(text[start:]), Output: text[:start]}
			if d.Message == "" {
				d.Message = t.Detail().Message
			}
		}
		d.Place = b.report.placeIn(t.File, d.Message)
		return d
	})
	if b.retried[key] {
		b.report.markRetried(t.Status())
	}
}

var bunError = lazy.Regexp(`(?m)^( *\d+ \| |error: )`)

func bunErrorStart(text string) int {
	at := bunError().FindStringIndex(text)
	if at != nil {
		return at[0]
	}
	return len(text)
}
