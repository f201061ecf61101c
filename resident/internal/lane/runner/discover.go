package runner

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// A Project is one runner in one folder.
type Project struct {
	dir    string
	runner *runner
	// label replaces the runner's name in results.
	label string
	// call is how the project's own test script starts the runner.
	call call
	// settings are those of a configured command.
	settings settings.Test

	// guessed is true if only a dependency or its test files point to the runner.
	guessed bool
	// delegates is true if its script only starts the tests of other projects.
	delegates bool
	// inner lists the projects inside it whose files it must leave alone, as paths from dir.
	inner  []string
	filter Filter
}

func (p *Project) name() string {
	if p.label != "" {
		return p.label
	}
	return p.runner.name
}

// encloses reports whether other lies in a folder below p's.
func (p *Project) encloses(other *Project) bool {
	return p.dir != other.dir && files.Within(other.dir, p.dir)
}

// A folder is a place in which runners look for projects.
type folder struct {
	*Job
	dir string
	// outer lists the projects found so far in the folders above it.
	outer []*Project
}

// projects asks every runner about the folder.
func (f folder) projects() (found []*Project) {
	for _, lastResort := range []bool{false, true} {
		if len(found) > 0 {
			break
		}
		for _, r := range runners {
			if r.lastResort != lastResort {
				continue
			}
			for _, p := range r.find(f) {
				p.dir, p.runner = f.dir, r
				found = append(found, &p)
			}
		}
	}
	return found
}

// IsProject reports whether dir is the top of a project that needs no settings.
func IsProject(index Index, dir string) bool {
	return slices.ContainsFunc(folder{Job: &Job{Index: index}, dir: dir}.projects(), func(p *Project) bool { return !p.delegates })
}

// discover finds the projects in and below the root, outer ones first. It also names the ones that it passes over.
func (j *Job) discover() (projects []*Project, skipped []string, err error) {
	for _, dir := range j.candidates() {
		f := folder{Job: j, dir: dir}
		for _, p := range projects {
			if files.Within(dir, p.dir) {
				f.outer = append(f.outer, p)
			}
		}
		if j.isLeftOut(dir) {
			name := relative(j.Root, dir)
			if len(f.projects()) > 0 && !strings.Contains(name, "testdata") {
				skipped = append(skipped, name)
			}
			continue
		}
		test, err := j.Settings(dir)
		switch {
		case err != nil:
			return nil, nil, err
		case len(test.Command) > 0:
			projects = append(projects, &Project{dir: dir, runner: commandRunner, label: filepath.Base(test.Command[0]), settings: test})
		case !slices.ContainsFunc(f.outer, func(p *Project) bool { return p.runner == commandRunner }):
			projects = append(projects, f.projects()...)
		}
	}
	projects = j.addLoosePython(projects)
	slices.SortStableFunc(projects, func(a, b *Project) int { return strings.Compare(a.dir, b.dir) })
	for _, name := range skipped {
		j.hideIfExcluded(filepath.Join(j.Root, name), projects)
	}
	projects = j.withoutOverlap(projects)
	j.preferUnittest(projects)
	return projects, skipped, nil
}

// hideIfExcluded keeps the runners around an excluded project from taking its tests.
func (j *Job) hideIfExcluded(dir string, projects []*Project) {
	for _, p := range projects {
		if j.isExcluded(dir) && p.encloses(&Project{dir: dir}) && (p.runner.js != nil || p.runner == pytestRunner) {
			p.inner = append(p.inner, relative(p.dir, dir))
		}
	}
}

// candidates lists the root and the folders below it that hold some runner's marker.
func (j *Job) candidates() []string {
	markers := []string{settings.ProjectFile}
	for _, r := range runners {
		markers = append(markers, r.markers...)
	}
	dirs := map[string]bool{j.Root: true}
	isMarker := func(file string) bool {
		name := path.Base(file)
		return slices.ContainsFunc(markers, func(marker string) bool {
			return strings.HasPrefix(name, marker) || marker[0] == '*' && strings.HasSuffix(name, marker[1:])
		})
	}
	for _, file := range j.find(j.Root, isMarker) {
		dirs[filepath.Join(j.Root, path.Dir(file))] = true
	}
	return slices.Sorted(maps.Keys(dirs))
}

// isLeftOut is true for a folder below the root that holds a sample, or that the settings exclude.
func (j *Job) isLeftOut(dir string) bool {
	if dir == j.Root {
		return false
	}
	name := relative(j.Root, dir)
	return hasFolder(name, holdsSamples) || path.Base(name) == "testdata" || j.isExcluded(dir)
}

func (j *Job) isExcluded(dir string) bool {
	for _, above := range Upwards(dir, j.Root) {
		for _, pattern := range j.Exclude {
			matched, _ := path.Match(pattern, relative(j.Top, above)) // checked with the settings
			if matched && above != j.Root {
				return true
			}
		}
	}
	return false
}

// withoutOverlap decides which project runs which files, so that no test runs twice or with another's configuration.
func (j *Job) withoutOverlap(all []*Project) []*Project {
	var kept []*Project
	for _, p := range all {
		switch {
		case p.delegates && slices.ContainsFunc(all, p.isReplacedBy):
			if len(p.call.before) > 0 {
				kept = append(kept, &Project{dir: p.dir, runner: preparation, call: p.call})
			}
		default:
			kept = append(kept, p)
		}
	}
	for _, p := range kept {
		for _, inner := range kept {
			if p.encloses(inner) && j.takesFiles(inner, p) {
				p.inner = append(p.inner, relative(p.dir, inner.dir))
			}
		}
	}
	if len(kept) == 1 {
		return kept
	}
	return slices.DeleteFunc(kept, j.hasNoTests)
}

// isReplacedBy reports whether other is one of the projects whose tests p only starts.
func (p *Project) isReplacedBy(other *Project) bool {
	if other.delegates || p.runner == scriptRunner && !other.runner.owns(".js") && len(other.runner.language) > 0 {
		return false
	}
	return p.encloses(other) || other.encloses(p)
}

// hasNoTests is true for a project with nothing to run, such as a site made from a template or the top of a workspace.
func (j *Job) hasNoTests(p *Project) bool {
	if p.runner == pytestRunner {
		return !configuresPytest(p.dir) && len(j.ownFiles(p, isPythonTest)) == 0
	}
	return (p.guessed || p.findsTestsByDefault()) && len(j.ownFiles(p, isJSTest)) == 0
}

// ownFiles lists the files that match, without those of the projects inside p.
func (j *Job) ownFiles(p *Project, match func(file string) bool) []string {
	return j.find(p.dir, func(file string) bool { return match(file) && !withinAny(p.inner, file) })
}

// takesFiles reports whether the test files in inner's folder are inner's to run, and not outer's.
func (j *Job) takesFiles(inner, outer *Project) bool {
	if inner.guessed && inner.runner == outer.runner && !outer.guessed {
		return false // it has no configuration, so it runs only if the outer one's leaves it out
	}
	if inner.runner == scriptRunner && outer.runner.js != nil && (folder{Job: j, dir: inner.dir}).testsImport(outer.runner.js.module) {
		return false // its script does something else, such as check types
	}
	return inner.runner == commandRunner || inner.runner.sharesLanguage(outer.runner)
}
