// Package report reads what test runners print and write. All of it is
// untrusted and may be of any size, so every buffer here is bounded.
package report

import (
	"cmp"
	"fmt"
	"hash/crc64"
	"slices"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	maxCases    = 2_000_000
	maxSkips    = 50_000 // more than a result has room for
	maxDetails  = 50     // failures that keep their place and message
	maxErrors   = 20
	maxName     = 300
	messageHead = 1000
	messageTail = 500
)

// A Case is one test's result.
type Case struct {
	Suite, Name string
	Status      frame.TestStatus
	Detail      *Detail // of the first failures only
	Source      *Source
	// Retried is true if it passed only when its runner tried it again.
	Retried bool
}

// A Source is the project that a test belongs to.
type Source struct {
	Folder string // from the root
	Runner string
	// FileSuites is true if its suites are paths from Folder.
	FileSuites bool
}

// Detail says where and why a test failed, and what it printed.
type Detail struct{ Place, Message, Output string }

// A Report gathers the results of a run. Only Summary may be called while it is being written.
type Report struct {
	// Root is left out of the paths in places and messages.
	Root string
	// Source is the project that is running.
	Source *Source

	Cases  []Case // without skipped tests
	Skips  []Case // the first of those
	Errors []frame.TestError
	// ErrorCount includes the errors that did not fit.
	ErrorCount int
	Notes      []string
	Coverage   []frame.TestCoverage

	mu      sync.Mutex
	summary frame.TestSummary
}

// Summary counts the tests so far.
func (r *Report) Summary() frame.TestSummary {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary
}

// Add records a test. It asks for the detail of a failure only if it has room for it.
func (r *Report) Add(suite, name string, status frame.TestStatus, detail func() Detail) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c := Case{Suite: shortName(suite), Name: shortName(name), Status: status, Source: r.Source}
	switch status {
	case frame.TestSkipped:
		r.summary.Skipped++
		if len(r.Skips) < maxSkips {
			r.Skips = append(r.Skips, c)
		}
		return
	case frame.TestPassed:
		r.summary.Passed++
	case frame.TestFailed:
		r.summary.Failed++
		if r.summary.Failed <= maxDetails {
			d := detail()
			c.Detail = &Detail{Place: safetext.Excerpt(r.relative(d.Place), maxName), Message: r.clean(d.Message), Output: r.clean(d.Output)}
		}
	}
	n := len(r.Cases)
	if n > 0 && r.Cases[n-1].Suite == c.Suite {
		c.Suite = r.Cases[n-1].Suite // one copy for the whole suite
	}
	if len(r.Cases) < maxCases {
		r.Cases = append(r.Cases, c)
	} else if r.summary.Passed+r.summary.Failed == maxCases+1 {
		r.Fail(fmt.Sprintf("The run has more than %d tests, which is the limit. Run it in parts.", maxCases), "")
	}
}

// markRetried notes that the test which was added last has needed more than one try.
func (r *Report) markRetried(status frame.TestStatus) {
	if status == frame.TestPassed && len(r.Cases) < maxCases {
		r.Cases[len(r.Cases)-1].Retried = true
	}
}

// AddCoverage records the figures of a project or package.
func (r *Report) AddCoverage(c frame.TestCoverage) {
	const maxCoverage = 1000
	c.Of, c.Missed = safetext.Excerpt(c.Of, maxName), c.Missed[:min(len(c.Missed), maxErrors)]
	for i, text := range c.Missed {
		c.Missed[i] = safetext.Excerpt(text, maxName)
	}
	hasFigures := cmp.Or(c.Lines, c.Statements, c.Branches, c.Functions) != nil
	if hasFigures && len(r.Coverage) < maxCoverage || len(c.Missed) > 0 {
		r.Coverage = append(r.Coverage, c)
	}
}

// Fail records what went wrong outside any one test, with the output that shows it.
func (r *Report) Fail(message, output string) {
	s := r.Source
	if s != nil && s.Folder != "." {
		message = s.Folder + ": " + message
	}
	r.ErrorCount++
	if r.ErrorCount <= maxErrors {
		r.Errors = append(r.Errors, r.Error(message, output))
	}
}

// Error makes a message and its output short and safe to print.
func (r *Report) Error(message, output string) frame.TestError {
	return frame.TestError{Message: safetext.Excerpt(message, messageHead), Output: r.clean(output)}
}

// Note records a remark on what the results do not show.
func (r *Report) Note(text string) {
	text = safetext.Excerpt(text, messageHead)
	if len(r.Notes) < maxErrors && !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

// clean makes a runner's text short, plain and safe to print.
func (r *Report) clean(text string) string {
	// The slack lets through a text that has been clipped before, with the mark of its gap.
	if len(text) > messageHead+messageTail+100 {
		clip := newMessage()
		clip.add([]byte(text))
		text = clip.String()
	}
	text = strings.TrimRight(ansi.Strip(strings.ToValidUTF8(text, "\uFFFD")), " \t\r\n")
	return safetext.Printable(r.relative(strings.TrimLeft(text, "\r\n")))
}

func (r *Report) relative(text string) string {
	if len(r.Root) <= 1 {
		return text
	}
	return strings.ReplaceAll(text, r.Root+"/", "")
}

// shortName keeps apart long names that start alike.
func shortName(name string) string {
	if len(name) <= maxName {
		return name
	}
	return fmt.Sprintf("%s…%016x", safetext.Cut(name, maxName-20), crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ECMA)))
}
