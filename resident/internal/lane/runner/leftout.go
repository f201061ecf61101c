package runner

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// noteLeftOut names what a pass of all the projects says nothing about.
func (p *Plan) noteLeftOut(all []*Project, skipped []string) {
	p.noteAll("These projects are samples, vendored or excluded, and did not run", skipped)
	p.noteAll("These submodules are other people's code or not checked out, and were not searched for projects", p.submodulesInRoot())
	p.noteAll("The lane found no runner for these test files", p.strayTests(all))
	p.noteAll("These projects have no known runner, and ran only if a Makefile or Nx target above them starts them", p.leftToTargets(all))
}

// noteAll adds a note that names the first few of a list, unless it is empty.
func (p *Plan) noteAll(text string, names []string) {
	const most = 20
	if len(names) > most {
		names = append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	if len(names) > 0 {
		p.notes = append(p.notes, text+": "+strings.Join(names, ", "))
	}
}

func (j *Job) submodulesInRoot() []string {
	return slices.DeleteFunc(slices.Clone(j.Submodules), func(dir string) bool { return !files.Within(filepath.Join(j.Top, dir), j.Root) })
}

// leftToTargets lists the projects that findUnknown has left to a target above them, as paths from the root.
func (j *Job) leftToTargets(projects []*Project) (names []string) {
	isTarget := func(p *Project) bool { return (p.runner.lastResort || p.label == makeLabel) && !p.delegates }
	targets := slices.DeleteFunc(slices.Clone(projects), func(p *Project) bool { return !isTarget(p) })
	if len(targets) == 0 {
		return nil
	}
	for _, dir := range j.candidates() {
		isBelow := slices.ContainsFunc(targets, func(p *Project) bool { return p.encloses(&Project{dir: dir}) })
		hasTarget := slices.ContainsFunc(targets, func(p *Project) bool { return p.dir == dir })
		if isBelow && !hasTarget && !j.isLeftOut(dir) && (folder{Job: j, dir: dir}).otherManifest() != "" {
			names = append(names, relative(j.Root, dir))
		}
	}
	return names
}

// plainTestName matches the names that mark a file as a test in any language.
var plainTestName = lazy.Regexp(`([._-](test|spec)|Tests?)\.\w+$|^test[_-]|\.bats$`)

// strayTests lists the test files below the root that none of the projects can run, as paths from the root.
func (j *Job) strayTests(projects []*Project) []string {
	extensions := slices.Concat(javaScript, strings.Fields(makeExtensions+" .go .jl .R .cr .nim"))
	for _, t := range toolchains {
		extensions = append(extensions, strings.Fields(t.extensions)...)
	}
	return j.find(j.Root, func(file string) bool {
		mayBeTest := strings.Contains(file, "est") || strings.Contains(file, "spec") || strings.HasSuffix(file, ".bats") // the rest is slow
		if !mayBeTest || !slices.Contains(extensions, path.Ext(file)) {
			return false
		}
		absolute := j.Root + "/" + file
		mayRunIt := func(p *Project) bool {
			runsAnything := len(p.runner.language) == 0 && p.runner != preparation
			return (runsAnything || p.runner.owns(file)) && files.Within(absolute, p.dir)
		}
		return !slices.ContainsFunc(projects, mayRunIt) && plainTestName().MatchString(path.Base(file)) &&
			!LooksVendored(path.Dir(file)) && !j.isExcluded(filepath.Dir(absolute))
	})
}
