package runner

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

const (
	valueMark  = "{}"      // in the arguments for a filter
	reportMark = "{junit}" // in the command
)

// commandRunner runs the command that a project's settings name.
func commandRunner(t settings.Test, f Filter) (runner, error) {
	filters, err := filterArgs(t.Filters, f)
	if err != nil {
		return runner{}, err
	}
	if _, err := filepath.Match(t.JUnit, ""); err != nil || t.JUnit != "" && !filepath.IsLocal(t.JUnit) {
		return runner{}, frame.Errorf(frame.Invalid, "test.junit in %s must be a path or pattern inside the project, not %q; for a report outside it, put %s in test.command",
			settings.ProjectFile, t.JUnit, reportMark)
	}
	return runner{name: filepath.Base(t.Command[0]), run: func(s *session) (int, error) { return runCommand(s, filters) }}, nil
}

func filterArgs(forms settings.Filters, f Filter) ([]string, error) {
	if forms.Files == nil {
		forms.Files = settings.Words{valueMark}
	}
	files := slices.Clone(f.Files)
	for i, file := range files {
		if strings.ContainsAny(file[:1], "-+@") { // to some programs these start an option
			files[i] = "./" + file
		}
	}
	var args []string
	for _, part := range []struct {
		field  string
		form   settings.Words
		values []string
	}{
		{"project", forms.Project, []string{f.Project}}, {"name", forms.Name, []string{f.Name}},
		{"tags", forms.Tags, f.Tags}, {"files", forms.Files, files},
	} {
		for _, value := range part.values {
			if value == "" {
				continue
			}
			if !hasMark(part.form, valueMark) {
				return nil, frame.Invalidf(part.field, `this project's test command takes no %[1]s filter; run without it, or add %[1]s = ["--flag", "{}"] under [test.filters] in %[2]s`,
					part.field, settings.ProjectFile)
			}
			args = append(args, fillIn(part.form, valueMark, value)...)
		}
	}
	return args, nil
}

func hasMark(words []string, mark string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, mark) })
}

func fillIn(words []string, mark, value string) []string {
	filled := make([]string, len(words))
	for i, word := range words {
		filled[i] = strings.ReplaceAll(word, mark, value)
	}
	return filled
}

func runCommand(s *session, filters []string) (int, error) {
	dir, pattern, source := s.Root, filepath.Clean(s.Settings.JUnit), s.Settings.JUnit
	if hasMark(s.Settings.Command, reportMark) {
		dir, pattern, source = s.guard.Temp, filepath.Base(s.reportPath("command")), reportMark
	}
	before := snapshot{taken: time.Now()}
	if source != "" {
		before.reports = findReports(dir, pattern)
	}
	argv := append(fillIn(s.Settings.Command, reportMark, s.reportPath("command")), filters...)
	status, err := s.exec(argv, s.log, "Install it, or correct test.command in "+settings.ProjectFile+".")
	switch {
	case err != nil:
		return 0, err
	case status == 126 || status == 127: // as shells and env report it
		return 0, fmt.Errorf("%s exited with status %d: a program that it needs is missing or cannot be run. Install it, then run again", argv[0], status)
	case source == "":
		addWholeCommand(s, argv, status)
		return status, nil
	}
	return status, readFreshReports(s, source, before, findReports(dir, pattern), status)
}

// addWholeCommand counts a command without a report as one test.
func addWholeCommand(s *session, argv []string, status int) {
	if status > 128 && status <= 128+31 { // a shell's way to tell of a signal
		s.report.Fail(fmt.Sprintf("%s crashed with status %d.", argv[0], status), s.tail.String())
		return
	}
	result := frame.TestPassed
	if status != 0 {
		result = frame.TestFailed
	}
	s.report.Add(settings.ProjectFile, strings.Join(argv, " "), result, func() report.Detail {
		return report.Detail{Message: fmt.Sprintf("%s\nexit status %d", strings.TrimRight(s.tail.String(), "\n"), status)}
	})
	s.report.Note("The command writes no JUnit report, so it counts as one test.")
}

// findReports takes a folder to mean the XML files in it.
func findReports(dir, pattern string) map[string]fs.FileInfo {
	reports := map[string]fs.FileInfo{}
	for _, pattern := range []string{pattern, filepath.Join(pattern, "*.xml")} {
		for _, name := range glob(dir, pattern) {
			if info, err := os.Stat(filepath.Join(dir, name)); err == nil && !info.IsDir() {
				reports[filepath.Join(dir, name)] = info
			}
		}
	}
	return reports
}

// A snapshot is the reports as they stood before the run.
type snapshot struct {
	taken   time.Time
	reports map[string]fs.FileInfo
}

// covers reports whether a file is unchanged, or was restored from a cache with its old time.
func (s snapshot) covers(path string, now fs.FileInfo) bool {
	const clockSlack = 10 * time.Second // file systems round times, and a container's clock may lag
	if old := s.reports[path]; old != nil && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size() {
		return true
	}
	return now.ModTime().Before(s.taken.Add(-clockSlack))
}

func readFreshReports(s *session, source string, before snapshot, after map[string]fs.FileInfo, status int) error {
	stale := 0
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if before.covers(path, after[path]) {
			stale++
		} else if err := readJUnit(path, s.report.AddTestcase); err != nil {
			return err
		}
	}
	switch {
	case len(after) == 0:
		return fmt.Errorf("the command exited with status %d and wrote no report at %s. Check [test] in %s", status, source, settings.ProjectFile)
	case stale == len(after):
		return fmt.Errorf("the command exited with status %d, and the report at %s is stale: this run did not write it. If the runner caches results, make it run them again", status, source)
	case stale > 0:
		s.report.Note(fmt.Sprintf("%d report files at %s are from an earlier run and were not counted.", stale, source))
	}
	if status == 0 && s.report.Summary() == (frame.TestSummary{}) {
		return errNoMatch
	}
	return nil
}
