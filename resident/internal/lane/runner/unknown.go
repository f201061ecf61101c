package runner

import (
	"path"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// This runner stands for a project whose tests the lane cannot run, so that the others cannot pass for the whole tree.
var _ = register(&runner{name: "unknown", markers: otherManifests(), find: findUnknown, run: runUnknown})

func otherManifests() (patterns []string) {
	for _, t := range toolchains {
		patterns = append(patterns, strings.Fields(t.manifests)...)
	}
	return patterns
}

func findUnknown(f folder) []Project {
	if slices.ContainsFunc(f.outer, func(p *Project) bool { return len(p.runner.language) == 0 && !p.delegates }) {
		return nil // a Makefile or a build of the same kind above it may run them
	}
	manifest, targets := f.otherManifest(), findMake(f)
	switch {
	case len(targets) > 0 && (manifest != "" || !targets[0].delegates && f.hasOtherTests(makeExtensions)):
		return []Project{{label: makeLabel}} // beside any other runner of the folder
	case manifest != "":
		return []Project{{label: manifest}}
	case f.hasOrphanJSTests():
		return []Project{{label: "package.json"}}
	}
	return nil
}

// otherManifest returns the file that makes the folder a project of another toolchain with tests, or "".
func (f folder) otherManifest() string {
	if f.Root != "" && LooksVendored(relative(f.Root, f.dir)) {
		return ""
	}
	names := glob(f.dir, "*")
	for _, t := range toolchains {
		for pattern := range strings.FieldsSeq(t.manifests) {
			i := slices.IndexFunc(names, func(name string) bool { return name == pattern || "*"+path.Ext(name) == pattern })
			if i >= 0 && t.hasTestsIn(f, names[i]) {
				return names[i]
			}
		}
	}
	return ""
}

// hasOrphanJSTests reports whether the folder is a package with test files and nothing to run them.
func (f folder) hasOrphanJSTests() bool {
	runsJS := func(r *runner) bool { return r.owns(".js") && len(r.find(f)) > 0 }
	m := readManifest(f.dir)
	needsBrowser := m.needs("@playwright/test") || m.needs("cypress") // and a server, so they are no part of a plain test run
	return exists(f.dir, "package.json") && !needsBrowser && slices.ContainsFunc(f.ownJSTests(), isNamedAsJSTest) &&
		!slices.ContainsFunc(f.outer, func(p *Project) bool { return p.runner.owns(".js") && !p.delegates }) &&
		!slices.ContainsFunc(runners, runsJS) && len(findMake(f)) == 0
}

func runUnknown(s *session) (int, error) {
	if s.project.label == makeLabel {
		return runMake(s)
	}
	return 0, s.missing("This project ("+s.project.label+") has tests, and no known runner, test script or Makefile target.",
		"Name its command in a "+settings.ProjectFile+` in `+s.dir+`: under [test], command = ["./run-tests.sh"]. It replaces the runners in and below that folder, so it must run their tests too.`)
}
