package runner

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

func goRunner() runner {
	return runner{
		name:       "go",
		marks:      func(dir string) bool { return exists(dir, "go.mod") || exists(dir, "go.work") },
		extensions: []string{".go"},
		run:        runGo,
		alone:      goAlone,
	}
}

func runGo(s *session) (int, error) {
	batches, err := goBatches(s)
	if err != nil {
		return 0, err
	}
	// Above a nested worktree lies the main checkout, whose go.work is not for this tree.
	nested := s.Worktrees.Holding(filepath.Dir(s.Top)) != ""
	if nested && s.Env.Get("GOWORK") == "" && !slices.ContainsFunc(Upwards(s.Root, s.Top), func(dir string) bool { return exists(dir, "go.work") }) {
		s.Env = s.Env.With("GOWORK=off")
	}
	worst, verdict := 0, errNoMatch
	for _, batch := range batches {
		switch status, err := runGoBatch(s, batch); {
		case err == nil:
			worst, verdict = max(worst, status), nil
		case !errors.Is(err, errNoMatch):
			return 0, err
		}
	}
	noteUnbuiltFiles(s)
	return worst, verdict
}

func runGoBatch(s *session, batch goBatch) (int, error) {
	// A cached pass says nothing about a test that depends on more than go can see.
	// Go's own timeout is moved out of the way of ours.
	argv := []string{"go", "test", "-json", "-count=1", "-fullpath", "-timeout=" + (s.Timeout + time.Minute).String()}
	if tags := buildTags(s.Filter.Tags); tags != "" {
		argv = append(argv, "-tags="+tags)
	}
	stream := report.NewGoTest(s.report, s.log)
	stream.Depth = subtestDepth(s.Filter.Name)
	before, errorCount := s.report.Summary(), s.report.ErrorCount
	status, err := s.exec(slices.Concat(argv, batch.flags, batch.packages), untilDone{s.ctx, stream}, "Install Go 1.21 or newer.")
	stream.Flush()
	s.unfinished = stream.Unfinished()
	switch {
	case err != nil:
		return 0, err
	case len(s.unfinished) > 0:
		return 0, fmt.Errorf("go test ended in the middle of %s", strings.Join(s.unfinished, "; "))
	case s.report.Summary() != before || s.report.ErrorCount > errorCount:
	case status == 0 || strings.HasSuffix(s.tail.String(), "\nno packages to test\n"):
		return 0, errNoMatch
	}
	return status, nil
}

// subtestDepth counts the levels of a -run pattern's shallowest alternative, below the first.
func subtestDepth(pattern string) int {
	least, slashes, nesting := len(pattern), 0, 0
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '\\':
			i++
		case c == '(' || c == '[':
			nesting++
		case c == ')' || c == ']':
			nesting--
		case c == '/' && nesting == 0:
			slashes++
		case c == '|' && nesting == 0:
			least, slashes = min(least, slashes), 0
		}
	}
	return min(least, slashes)
}

// buildTags sets each tag that is not negated: in Go, a tag that is not set is excluded already.
func buildTags(tags []string) string {
	names := strings.Split(strings.Join(tags, "|"), "|")
	return strings.Join(slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, "!") }), ",")
}

func goAlone(c report.Case) Filter {
	return Filter{Name: "^" + strings.ReplaceAll(regexp.QuoteMeta(c.Name), "/", "$/^") + "$"}
}

// untilDone stops reading events at the interrupt, so that tests which it ends
// show as unfinished and not as crashes.
type untilDone struct {
	ctx    context.Context
	events io.Writer
}

func (u untilDone) Write(p []byte) (int, error) {
	select {
	case <-u.ctx.Done():
		return len(p), nil
	default:
		return u.events.Write(p)
	}
}
