package runner

import (
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// otherManifests mark the projects of toolchains that have no runner here.
var otherManifests = []string{
	"pom.xml", "build.gradle", "build.gradle.kts", "build.sbt", "Gemfile", "mix.exs", "composer.json",
	"Package.swift", "pubspec.yaml", "deno.json", "build.zig", "stack.yaml", "dune-project",
}

// This runner stands for a project whose tests the lane cannot run, so that the others cannot pass for the whole tree.
var _ = register(&runner{name: "unknown", markers: otherManifests, find: findUnknown, run: runUnknown})

func findUnknown(f folder) []Project {
	if slices.ContainsFunc(f.outer, func(p *Project) bool { return len(p.runner.language) == 0 && !p.delegates }) {
		return nil // a Makefile or a build of the same kind above it may run them
	}
	i := slices.IndexFunc(otherManifests, func(name string) bool { return exists(f.dir, name) })
	switch {
	case i >= 0 && len(f.find(f.dir, isOtherTest)) > 0:
		if len(findMake(f)) > 0 {
			return []Project{{label: makeLabel}}
		}
		return []Project{{label: otherManifests[i]}}
	case f.hasOrphanJSTests():
		return []Project{{label: "package.json"}}
	}
	return nil
}

var otherTest = lazyRegexp(`(?i)(test|spec).*\.(java|kt|scala|groovy|rb|exs|php|swift|dart|zig|hs|ml)$`)

func isOtherTest(file string) bool {
	return otherTest().MatchString(file) && !hasFolder(file, holdsSamples)
}

// hasOrphanJSTests reports whether the folder is a package with test files and nothing to run them.
func (f folder) hasOrphanJSTests() bool {
	runsJS := func(r *runner) bool { return r.owns(".js") && len(r.find(f)) > 0 }
	return exists(f.dir, "package.json") &&
		slices.ContainsFunc(f.ownJSTests(), func(file string) bool { return strings.Contains(file, ".test.") }) &&
		!slices.ContainsFunc(f.outer, func(p *Project) bool { return p.runner.owns(".js") && !p.delegates }) &&
		!slices.ContainsFunc(runners, runsJS) && len(findMake(f)) == 0
}

func runUnknown(s *session) (int, error) {
	if s.project.label == makeLabel {
		return runMake(s)
	}
	return 0, s.missing("This project ("+s.project.label+") has tests, and no known runner, test script or Makefile target.",
		"Name its command in a "+settings.ProjectFile+` in `+s.dir+`: under [test], command = ["./run-tests.sh"].`)
}
