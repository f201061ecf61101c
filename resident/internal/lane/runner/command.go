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

// commandRunner runs the command that a project's settings name. It outranks the registered runners.
var commandRunner = &runner{name: "command", run: runCommand, hasTags: true, hasNames: true}

func checkReportPath(pattern string) error {
	if _, err := filepath.Match(pattern, ""); err != nil || pattern != "" && !filepath.IsLocal(pattern) {
		return frame.Errorf(frame.Invalid, "test.junit in %s must be a path or pattern inside the project, not %q; for a report outside it, put %s in test.command",
			settings.ProjectFile, pattern, reportMark)
	}
	return nil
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

func runCommand(s *session) (int, error) {
	const (
		ownReport = "report.xml"
		advice    = "Install it, or correct test.command in " + settings.ProjectFile + "."
	)
	test := s.project.settings
	filters, err := filterArgs(test.Filters, s.filter)
	if err != nil {
		return 0, err
	}
	argv := append(fillIn(test.Command, reportMark, s.path(ownReport)), filters...)
	dir, pattern, source := s.dir, filepath.Clean(test.JUnit), test.JUnit
	if hasMark(test.Command, reportMark) {
		dir, pattern, source = s.scratch, ownReport, reportMark
	}
	if source == "" {
		return runAsOneTest(s, settings.ProjectFile, argv, advice)
	}
	before := snapshot{taken: time.Now(), reports: findReports(dir, pattern)}
	status, err := execCommand(s, argv, advice)
	if err != nil {
		return 0, err
	}
	return status, readFreshReports(s, source, before, findReports(dir, pattern), status)
}

// execCommand runs a program that may start others.
func execCommand(s *session, argv []string, advice string) (int, error) {
	status, err := s.exec(argv, s.log, advice)
	if err == nil && (status == 126 || status == 127) { // as shells and env report it
		err = s.missing(fmt.Sprintf("%s exited with status %d: a program that it needs is missing or cannot be run.", argv[0], status), "Install it, then run again.")
	}
	return status, err
}

// runAsOneTest runs a command without a report. Its suite is the file that names it.
func runAsOneTest(s *session, suite string, argv []string, advice string) (int, error) {
	status, err := execCommand(s, argv, advice)
	if err != nil {
		return 0, err
	}
	if status > 128 && status <= 128+31 { // a shell's way to tell of a signal
		return 0, fmt.Errorf("%s crashed with status %d", argv[0], status)
	}
	result := frame.TestPassed
	if status != 0 {
		result = frame.TestFailed
	}
	if filepath.IsAbs(argv[0]) { // the test's name must be the same in every worktree
		argv = append([]string{filepath.Base(argv[0])}, argv[1:]...)
	}
	command := strings.Join(argv, " ")
	s.report.Add(suite, command, result, func() report.Detail {
		return report.Detail{Message: fmt.Sprintf("%s\nexit status %d", strings.TrimRight(s.tail.String(), "\n"), status)}
	})
	s.report.Note("`" + command + "` writes no JUnit report, so it counts as one test.")
	return status, nil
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
	old := s.reports[path]
	if old != nil && old.ModTime().Equal(now.ModTime()) && old.Size() == now.Size() {
		return true
	}
	return now.ModTime().Before(s.taken.Add(-clockSlack))
}

func readFreshReports(s *session, source string, before snapshot, after map[string]fs.FileInfo, status int) error {
	stale := 0
	for _, path := range slices.Sorted(maps.Keys(after)) {
		if before.covers(path, after[path]) {
			stale++
		} else if err := readReport(path, s.report.AddJUnit); err != nil {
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
	if status == 0 && s.summary() == (frame.TestSummary{}) {
		return errNoMatch
	}
	return nil
}
