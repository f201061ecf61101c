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

	"golang.org/x/mod/modfile"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

var _ = register(&runner{
	name: "go", language: []string{".go"}, markers: []string{"go.mod", "go.work"},
	find: findGo, run: runGo, only: goOnly, hasTags: true,
})

// findGo leaves a module to the workspace that uses it.
func findGo(f folder) []Project {
	if !exists(f.dir, "go.mod") && !exists(f.dir, "go.work") {
		return nil
	}
	for _, outer := range f.outer {
		if outer.runner.name == "go" && slices.Contains(workspaceModules(outer.dir), f.dir) {
			return nil
		}
	}
	return []Project{{}}
}

// workspaceModules lists the folders of the modules that dir's go.work uses.
func workspaceModules(dir string) (modules []string) {
	work, err := modfile.ParseWork("go.work", []byte(textOf(dir, "go.work")), nil)
	if err != nil {
		return nil // go reports it
	}
	for _, use := range work.Use {
		modules = append(modules, absolute(dir, use.Path))
	}
	return modules
}

// isOutsideWorkspace reports whether go, started in a project's dir, would find a go.work that does not use the package.
func isOutsideWorkspace(dir, pkg string) bool {
	for _, above := range Upwards(dir, "/") {
		if !exists(above, "go.work") {
			continue
		}
		modules := workspaceModules(above)
		if above != dir {
			return !slices.Contains(modules, dir)
		}
		return len(modules) > 0 && exists(dir, "go.mod") && !withinAny(modules, filepath.Join(dir, PathOf(pkg)))
	}
	return false
}

// splitByWorkspace gives the packages outside the workspace commands of their own.
func splitByWorkspace(dir string, batches []goBatch) (split []goBatch) {
	for _, batch := range batches {
		inside, outside := goBatch{flags: batch.flags}, goBatch{flags: batch.flags, outsideWorkspace: true}
		for _, pkg := range batch.packages {
			if isOutsideWorkspace(dir, pkg) {
				outside.packages = append(outside.packages, pkg)
			} else {
				inside.packages = append(inside.packages, pkg)
			}
		}
		split = append(split, inside, outside)
	}
	return slices.DeleteFunc(split, func(b goBatch) bool { return len(b.packages) == 0 })
}

func runGo(s *session) (int, error) {
	batches, err := goBatches(s)
	if err != nil {
		return 0, err
	}
	worst, verdict, env := 0, errNoMatch, s.env
	for _, batch := range splitByWorkspace(s.dir, batches) {
		s.env = env
		if batch.outsideWorkspace && env.Get("GOWORK") == "" {
			s.env = env.With("GOWORK=off")
		}
		status, err := runGoBatch(s, batch)
		switch {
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
	argv := []string{"go", "test", "-json", "-count=1", "-fullpath", "-outputdir=" + s.scratch, "-timeout=" + (s.Timeout + time.Minute).String()}
	tags := buildTags(s.filter.Tags)
	if tags != "" {
		argv = append(argv, "-tags="+tags)
	}
	stream := report.NewGoTest(s.report, s.log)
	stream.Depth = subtestDepth(s.filter.Name)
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
	case status == 0 || strings.HasSuffix(s.tail.String(), "no packages to test\n"):
		return 0, errNoMatch
	}
	return status, nil
}

// subtestDepth counts the levels of a -run pattern's shallowest alternative, below the first.
func subtestDepth(pattern string) int {
	least, slashes, nesting := len(pattern), 0, 0
	for i := 0; i < len(pattern); i++ {
		c := pattern[i]
		switch {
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

// goOnly names a subtest only if it is alone, since go test matches each level by itself.
func goOnly(failures []Failure) Filter {
	if len(failures) == 1 {
		return Filter{Name: "^" + strings.ReplaceAll(regexp.QuoteMeta(failures[0].Name), "/", "$/^") + "$"}
	}
	return Filter{Name: anyOf(distinct(failures, func(f Failure) string {
		test, _, _ := strings.Cut(f.Name, "/")
		return test
	}))}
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
