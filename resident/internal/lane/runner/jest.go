package runner

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

var jestMarks = &jsMarks{argsAt: afterProgram("jest"), config: "jest.config.*", dependency: "jest", module: "@jest/globals"}

var _ = register(&runner{
	name: "jest", language: javaScript, markers: []string{"jest.config."}, js: jestMarks,
	find: jestMarks.findJS, run: runJest, only: onlyJS, hasNames: true, fileSuites: true,
})

// jestSelection is what plugins/jest-filter.cjs reads. A flag for either would replace the project's own setting.
type jestSelection struct {
	Only    []string `json:"only"`
	Without []string `json:"without"`
}

func runJest(s *session) (int, error) {
	argv, err := s.command("jest")
	if err == nil {
		err = s.addPlugins("events.cjs", "jest.cjs", "jest-filter.cjs")
	}
	if err != nil {
		return 0, err
	}
	own := parseOptions(s.project.call.args, "-c --config --rootDir --env --testEnvironment -w --maxWorkers --testTimeout --shard --selectProjects... --projects... --roots... --testMatch... "+
		"--ignoreProjects... --setupFiles... --setupFilesAfterEnv... --collectCoverageFrom --coverageReporters... --coverageProvider --preset --cacheDirectory --changedSince --bail "+
		"--testPathPattern... --testPathPatterns... --testPathIgnorePatterns... --reporters... --outputFile --coverageDirectory -t --testNamePattern").
		narrowedBy(s.filter, "-t", "--testNamePattern").
		without("--watch*", "--reporters", "--json", "--outputFile", "--verbose", "--silent", "--color*", "--passWithNoTests").
		without("-o", "--onlyChanged", "--changed*", "--lastCommit", "-f", "--onlyFailures", "-u", "--updateSnapshot")
	// The paths in Jest's settings are part of its cache key. With new ones, each run would compile every file again.
	lasting, err := s.BuildFolder(s.dir)
	if err != nil {
		return 0, err
	}
	own = append(own.without("--cacheDirectory"), option{words: []string{"--cacheDirectory=" + filepath.Join(lasting, "jest")}})
	if !s.laterStepReadsCoverage() {
		own = append(own.without("--coverageDirectory"), option{words: []string{"--coverageDirectory=" + filepath.Join(lasting, "coverage")}})
	}
	if s.Partial() {
		own = own.without("--coverage", "--collectCoverage")
	}
	argv = append(argv, own.words()...)
	hidden, err := jestHiddenFolders(s, argv)
	if err != nil {
		return 0, err
	}
	args, err := jestArgs(s, lasting)
	if err != nil {
		return 0, err
	}
	return s.runWithReporter(slices.Concat(argv, hidden, args), phrases{threshold: "Jest: ", noProject: "no projects were found matching the selection"})
}

func jestArgs(s *session, lasting string) ([]string, error) {
	// Unless it is verbose, Jest keeps each file's console output for the reporters.
	args := []string{"--reporters=default", "--reporters=" + s.path("jest.cjs"), "--verbose=false", "--silent=false", "--colors=false", "--watchAll=false",
		"--passWithNoTests", "--testLocationInResults"}
	if s.Partial() {
		args = append(args, "--coverage=false")
	}
	if s.filter.Name != "" {
		args = append(args, "--testNamePattern="+s.filter.Name)
	}
	if s.filter.Project != "" {
		args = append(args, "--selectProjects="+s.filter.Project)
	}
	selection := jestSelection{Only: []string{}, Without: []string{}}
	for _, file := range s.filter.Files {
		if isFolder(filepath.Join(s.dir, file)) {
			file += "/"
		}
		selection.Only = append(selection.Only, "/"+file)
	}
	if !s.project.hasSubProjects() {
		for _, dir := range s.project.inner {
			selection.Without = append(selection.Without, filepath.Join(s.dir, dir)+"/")
		}
	}
	if len(selection.Only)+len(selection.Without) == 0 {
		return args, nil
	}
	filter, text := filepath.Join(lasting, "jest-filter.cjs"), textOf(s.scratch, "jest-filter.cjs")
	if textOf(lasting, "jest-filter.cjs") != text { // another run may be reading it
		if err := os.WriteFile(filter, []byte(text), 0o600); err != nil {
			return nil, err
		}
	}
	s.env = s.env.With("BEDSIT_JEST_SELECTION=" + s.path("selection.json"))
	return append(args, "--filter="+filter), s.writeJSON("selection.json", selection)
}

var setsModuleIgnores = lazy.Regexp(`modulePathIgnorePatterns`)

// jestHiddenFolders returns the flags that hide nested worktrees, from which Jest would take tests, packages and mocks.
func jestHiddenFolders(s *session, argv []string) (flags []string, err error) {
	const flag = "--modulePathIgnorePatterns="
	for _, dir := range s.Worktrees.below(s.dir) {
		flags = append(flags, flag+"^"+regexp.QuoteMeta(filepath.Join(s.dir, dir)+"/"))
	}
	if len(flags) == 0 || !s.project.configMatches(setsModuleIgnores()) {
		return flags, nil
	}
	// The flag replaces the project's own patterns, which only Jest can work out.
	output := &report.Clip{Head: 8 << 20}
	if _, err := s.exec(append(slices.Clone(argv), "--showConfig"), output, s.installAdvice()); err != nil {
		return nil, err
	}
	var shown struct {
		Configs []struct {
			Patterns []string `json:"modulePathIgnorePatterns"`
		} `json:"configs"`
	}
	_, text, _ := bytes.Cut([]byte("\n"+output.String()), []byte("\n{"))
	if err := json.NewDecoder(bytes.NewReader(append([]byte("{"), text...))).Decode(&shown); err != nil {
		_, _ = io.WriteString(s.log, output.String()) // a log takes everything
		return nil, fmt.Errorf("jest cannot show its configuration: %w", err)
	}
	for _, config := range shown.Configs {
		for _, pattern := range config.Patterns {
			flags = append(flags, flag+pattern)
		}
	}
	return flags, nil
}
