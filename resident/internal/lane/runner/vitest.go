package runner

import (
	"regexp"
	"slices"
)

var vitestMarks = &jsMarks{argsAt: afterProgram("vitest"), config: "vitest.config.*", sharedConfig: "vite.config.*", dependency: "vitest", module: "vitest"}

var _ = register(&runner{
	name: "vitest", language: javaScript, markers: []string{"vitest.config.", "vite.config."}, js: vitestMarks,
	find: vitestMarks.findJS, run: runVitest, only: onlyJS, hasTags: true, hasNames: true, fileSuites: true,
})

func runVitest(s *session) (int, error) {
	argv, err := s.command("vitest")
	if err == nil {
		err = s.addPlugins("events.cjs", "vitest.cjs")
	}
	if err != nil {
		return 0, err
	}
	return s.runWithReporter(append(argv, vitestArgs(s)...), phrases{threshold: "ERROR: ", noProject: "Error: No projects matched the filter"})
}

func vitestArgs(s *session) []string {
	given, f := s.project.call.args, s.filter
	if len(given) > 0 && slices.Contains([]string{"run", "watch", "dev"}, given[0]) {
		given = given[1:]
	}
	own := parseOptions(given, "-c --config -r --root --dir --project --environment --mode --pool --exclude --reporter --outputFile -t --testNamePattern "+
		"--maxWorkers --testTimeout --retry --shard --coverage.provider --coverage.reporter --coverage.reportsDirectory "+
		"--coverage.include --coverage.exclude --changed --bail --browser --browser.name --hookTimeout --maxConcurrency --tagsFilter --outputFile.junit --outputFile.json").
		narrowedBy(f, "-t", "--testNamePattern")
	if !s.laterStepReadsCoverage() {
		own = own.without("--coverage.reportsDirectory")
	}
	// Naming the reporters replaces the project's, which may write files.
	args := slices.Concat([]string{"run"},
		own.without("--run", "--changed", "-u", "--update", "-w", "--watch", "--ui", "--reporter", "--outputFile*", "--passWithNoTests", "--*color", "--*cache", "--coverage", "--coverage.enabled").words(),
		[]string{"--reporter=default", "--reporter=" + s.path("vitest.cjs"), "--no-color", "--passWithNoTests", "--no-cache", "--coverage.thresholds.autoUpdate=false"})
	if !s.laterStepReadsCoverage() {
		args = append(args, "--coverage.reportsDirectory="+s.path("coverage"))
	}
	switch {
	case s.Partial():
		args = append(args, "--coverage.enabled=false")
	case own.turnsOn("--coverage") || own.turnsOn("--coverage.enabled"):
		args = append(args, "--coverage.enabled=true")
	}
	foreign := s.foreign()
	if s.project.hasSubProjects() {
		foreign = s.Worktrees.below(s.dir) // it runs inner projects with their own configurations
	}
	for _, dir := range foreign {
		args = append(args, "--exclude="+regexp.QuoteMeta(dir)+"/**") // globs have the same special characters
	}
	if f.Name != "" {
		args = append(args, "--testNamePattern="+f.Name)
	}
	if f.Project != "" {
		args = append(args, "--project="+f.Project)
	}
	if len(f.Tags) > 0 {
		args = append(args, "--tagsFilter="+f.tagExpression())
	}
	for _, file := range f.Files {
		args = append(args, "./"+file) // a bare "true" would be the value of the flag before it
	}
	return args
}
