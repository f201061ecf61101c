package runner

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

var bunMarks = &jsMarks{argsAt: bunArgsAt, module: "bun:test", lockFile: "bun.lock*"}

var _ = register(&runner{
	name: "bun", language: javaScript, js: bunMarks, find: bunMarks.findJS, run: runBun, only: onlyJS, fileSuites: true,
})

func bunArgsAt(words []string) int {
	i := slices.Index(words, "bun")
	if i < 0 || i+1 == len(words) || words[i+1] != "test" {
		return 0
	}
	return i + 2
}

func runBun(s *session) (int, error) {
	argv, err := s.command("bun", "test")
	if err != nil {
		return 0, err
	}
	own := parseOptions(s.project.call.args, "-c --config --env-file --retry --preload --timeout --reporter --reporter-outfile --coverage-reporter --coverage-dir -t --test-name-pattern").
		narrowedBy(s.filter, "-t", "--test-name-pattern")
	threshold, err := writeBunfig(s, own)
	if err != nil {
		return 0, err
	}
	own = own.without("-c", "--config", "--watch", "--changed", "-u", "--update-snapshots", "--reporter*", "--coverage*", "--dots", "--only-failures")
	argv = slices.Concat(argv, []string{"--config=" + s.path("bunfig.toml"), "--pass-with-no-tests"}, own.without("").words(), s.expand(own.paths()))
	if s.filter.Name != "" {
		argv = append(argv, "--test-name-pattern="+s.filter.Name)
	}
	targets, err := s.targets()
	if err != nil {
		return 0, err
	}
	// For an agent, Bun leaves out the lines that show where one test's output ends.
	s.env = s.env.Without("CLAUDECODE", "REPL_ID", "FORCE_COLOR").With("AGENT=0", "NO_COLOR=1")
	output := report.NewBunOutput(s.report)
	status, err := s.exec(append(argv, targets...), io.MultiWriter(s.log, output), "Install Bun 1.3 or newer.")
	if err != nil {
		return 0, err
	}
	output.End()
	if exists(s.scratch, "report.xml") {
		err = readJUnit(s.path("report.xml"), output.Add)
	} else if !output.Finished && !output.NoMatch {
		err = fmt.Errorf("bun exited with status %d and no report", status)
	}
	if err == nil && (s.ranNothing(status) || output.NoMatch && s.ranNothing(0)) {
		return 0, errNoMatch
	}
	coverage := output.Coverage
	if coverage != nil {
		// Bun tells of a missed threshold only by its status.
		if threshold != "" && s.summary().Failed == 0 && !s.hasErrors() {
			coverage.Missed = []string{"Coverage does not meet coverageThreshold (" + threshold + ")"}
		}
		s.addCoverage(*coverage, status)
	}
	s.checkFocusedTests(s.suites()) // Bun does not list the others as skipped
	return status, err
}

// A bunTable is a table of bunfig.toml. It cannot be a struct, because the copy must keep every key, also those of a later Bun.
type bunTable = map[string]any

// writeBunfig copies the project's bunfig.toml with the lane's changes, because
// that file outranks Bun's flags. It returns the coverage threshold as text, or "".
func writeBunfig(s *session, own options) (threshold string, err error) {
	name := "bunfig.toml"
	for _, o := range own {
		if o.name == "-c" || o.name == "--config" {
			name = strings.TrimPrefix(o.words[len(o.words)-1], o.name+"=")
		}
	}
	config := bunTable{}
	if err := toml.Unmarshal([]byte(textOf(s.dir, name)), &config); err != nil {
		return "", frame.Errorf(frame.Invalid, "%s cannot be read: %v", name, err)
	}
	test, ok := config["test"].(bunTable)
	if !ok {
		test = bunTable{}
	}
	ignored, _ := test["pathIgnorePatterns"].([]any)
	if one, ok := test["pathIgnorePatterns"].(string); ok {
		ignored = []any{one}
	}
	for _, dir := range s.foreign() {
		ignored = append(ignored, regexp.QuoteMeta(dir)+"/**")
	}
	test["pathIgnorePatterns"] = append([]any{}, ignored...)
	test["reporter"], test["onlyFailures"] = bunTable{"junit": s.path("report.xml")}, false
	test["coverage"] = !s.Partial() && (test["coverage"] == true || own.has("--coverage") || own.has("--coverage-reporter"))
	test["coverageReporter"], test["coverageDir"] = "text", s.path("coverage")
	config["test"] = test
	value := test["coverageThreshold"]
	if value != nil {
		threshold = strings.TrimPrefix(fmt.Sprint(value), "map")
	}
	text, err := toml.Marshal(config)
	return threshold, cmp.Or(err, os.WriteFile(s.path("bunfig.toml"), text, 0o600))
}
