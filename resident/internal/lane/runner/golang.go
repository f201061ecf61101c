package runner

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/modfile"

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
	packages, err := goPackages(s)
	if err != nil {
		return 0, err
	}
	// A cached pass says nothing about a test that depends on more than go can see.
	// Go's own timeout is moved out of the way of ours.
	argv := []string{"go", "test", "-json", "-count=1", "-fullpath", "-timeout=" + (s.Timeout + time.Minute).String()}
	if s.Filter.Name != "" {
		argv = append(argv, "-run="+s.Filter.Name)
	}
	if tags := buildTags(s.Filter.Tags); tags != "" {
		argv = append(argv, "-tags="+tags)
	}
	stream := report.NewGoTest(s.report, s.log)
	stream.Depth = subtestDepth(s.Filter.Name)
	before, errorCount := s.report.Summary(), s.report.ErrorCount
	status, err := s.exec(append(argv, packages...), untilDone{s.ctx, stream}, "Install Go 1.21 or newer.")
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

// goPackages turns a file into its package, and a folder into the packages in and below it.
func goPackages(s *session) ([]string, error) {
	paths, err := s.targets()
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return goModules(s.Root)
	}
	for i, path := range paths {
		if path = PathOf(path); filepath.Ext(path) == ".go" {
			paths[i] = "./" + filepath.Dir(path)
		} else {
			paths[i] = "./" + filepath.Join(path, "...")
		}
	}
	return paths, nil
}

// goModules names each module of a workspace, because ./... stops at a module's edge.
func goModules(root string) ([]string, error) {
	if !mentions(root, "go.work", "use") {
		return []string{"./..."}, nil
	}
	data, err := os.ReadFile(filepath.Join(root, "go.work"))
	if err != nil {
		return nil, err
	}
	work, err := modfile.ParseWork("go.work", data, nil)
	if err != nil {
		return nil, err
	}
	var patterns []string
	for _, use := range work.Use {
		if filepath.IsLocal(use.Path) {
			patterns = append(patterns, "./"+filepath.Join(use.Path, "..."))
		}
	}
	return patterns, nil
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
