package runner

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

// MaxRerun is how many failures of one project are picked out by name. Past it, the whole project runs.
const MaxRerun = 200

// A Job is what to run and where.
type Job struct {
	Index
	Root      string
	Worktrees Worktrees // empty if the repository has no other
	// Settings returns a folder's own settings.
	Settings func(dir string) (settings.Test, error)
	// Exclude holds patterns, from the top, for the folders whose projects are not run.
	Exclude []string
	Filter  Filter
	// Failures, if there are any, select the tests in place of Filter.
	Failures []Failure
	Env      program.Env
	Timeout  time.Duration
	// BuildFolder returns a lasting folder outside the tree, for one project's build output.
	BuildFolder func(project string) (string, error)

	jsIndex *Index // see jsFiles
}

// Partial reports whether the job leaves out a part of the root's tests.
func (j *Job) Partial() bool { return !j.Filter.Empty() || len(j.Failures) > 0 }

// A Plan is a job with the projects that it needs.
type Plan struct {
	*Job
	projects []*Project
	notes    []string
}

// ErrNoRunner is Plan's answer for a root with no project in or below it.
var ErrNoRunner = errors.New("no test runner")

// Plan finds the projects, and keeps those that the filters reach.
func (j *Job) Plan() (*Plan, error) {
	all, skipped, err := j.discover()
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, ErrNoRunner
	}
	plan := &Plan{Job: j}
	if !j.Partial() {
		plan.noteLeftOut(all, skipped)
	}
	var refusal error
	for _, p := range all {
		if !j.share(p, all) {
			continue
		}
		if err := p.checkFilter(); err != nil {
			refusal = err
			plan.notes = append(plan.notes, fmt.Sprintf("%s in %s did not run, because it cannot take these filters.", p.name(), relative(j.Root, p.dir)))
			continue
		}
		if err := checkReportPath(p.settings.JUnit); err != nil {
			return nil, err
		}
		plan.projects = append(plan.projects, p)
	}
	plan.projects = withoutIdlePreparations(plan.projects)
	if len(plan.projects) == 0 && refusal != nil {
		return nil, refusal
	}
	return plan, nil
}

func withoutIdlePreparations(projects []*Project) []*Project {
	return slices.DeleteFunc(slices.Clone(projects), func(p *Project) bool {
		return p.runner == preparation && !slices.ContainsFunc(projects, p.encloses)
	})
}

// Names names the plan's runners, each once.
func (p *Plan) Names() []string {
	var names []string
	for _, project := range p.projects {
		if project.runner != preparation && !slices.Contains(names, project.name()) {
			names = append(names, project.name())
		}
	}
	return names
}

// Describe says what the plan would start, for a person who is asked to approve it.
func (p *Plan) Describe() string {
	var parts []string
	for _, project := range p.projects {
		command := cmp.Or(strings.Join(project.settings.Command, " "), project.call.text, project.name())
		steps := slices.Concat(project.call.before, []string{command}, project.call.after)
		parts = append(parts, strings.Join(steps, " && ")+" in "+relative(p.Root, project.dir))
	}
	return strings.Join(parts, "; ")
}

// share gives a project its part of the job's filters. It returns false if they leave it nothing to run.
func (j *Job) share(p *Project, all []*Project) bool {
	switch {
	case p.runner == preparation:
		return true
	case len(j.Failures) > 0:
		return j.shareFailures(p)
	}
	p.filter = j.Filter
	wanted, name := j.Filter.Files, j.Filter.Project
	if name != "" && !j.leavesProjectFilter(p, all) {
		if !filepath.IsLocal(name) || !exists(j.Root, name) {
			return false
		}
		p.filter.Project, wanted = "", narrowTo(filepath.Clean(name), wanted)
		if len(wanted) == 0 {
			return false
		}
	}
	if !p.runner.hasTags {
		if !j.Filter.allowsUntagged() {
			return false
		}
		p.filter.Tags = nil
	}
	p.filter.Files = nil
	for _, file := range wanted {
		path := filepath.Join(j.Root, PathOf(file))
		if files.Within(p.dir, path) && (p.runner != commandRunner || path != j.Root) {
			p.filter.Files = nil
			return true
		}
		if slices.Contains(owners(path, all), p) {
			p.filter.Files = append(p.filter.Files, relative(p.dir, path)+suffixOf(file))
		}
	}
	return len(wanted) == 0 || len(p.filter.Files) > 0
}

// leavesProjectFilter reports whether the project filter is a name for p's runner to look up, and not a folder.
func (j *Job) leavesProjectFilter(p *Project, all []*Project) bool {
	dir := filepath.Join(j.Root, j.Filter.Project)
	if !p.runner.hasNames || slices.ContainsFunc(all, func(other *Project) bool { return files.Within(other.dir, dir) }) {
		return false
	}
	return p.runner == commandRunner || !exists(dir, ".") || p.dir == j.Root && p.hasSubProjects()
}

// narrowTo returns what the files select inside a folder.
func narrowTo(folder string, files []string) (inside []string) {
	if len(files) == 0 {
		return []string{folder}
	}
	for _, file := range files {
		path := PathOf(file)
		if selects(folder, path) {
			inside = append(inside, file)
		} else if selects(path, folder) {
			inside = append(inside, folder)
		}
	}
	return inside
}

// owners returns the innermost projects around path: of its language if it is a
// source file, or else of each language.
func owners(path string, all []*Project) []*Project {
	around := slices.DeleteFunc(slices.Clone(all), func(p *Project) bool { return p.runner == preparation || !files.Within(path, p.dir) })
	isForeign := func(p *Project) bool { return len(p.runner.language) > 0 && !p.runner.owns(path) }
	isSource := slices.ContainsFunc(around, func(p *Project) bool { return p.runner.owns(path) })
	if isSource {
		around = slices.DeleteFunc(around, isForeign)
	}
	return slices.DeleteFunc(slices.Clone(around), func(p *Project) bool {
		hasInner := slices.ContainsFunc(around, p.encloses)
		return withinAny(p.inner, relative(p.dir, path)) || hasInner && (len(p.runner.language) == 0 || !isSource && !isFolder(path))
	})
}

func (j *Job) shareFailures(p *Project) bool {
	own := slices.DeleteFunc(slices.Clone(j.Failures), func(f Failure) bool {
		dir := filepath.Join(j.Top, f.Folder)
		if f.Runner == preparation.name { // it runs only with the projects that need it
			return !files.Within(p.dir, dir) || !p.runner.owns(".js")
		}
		return f.Runner != p.name() || dir != p.dir
	})
	p.filter = p.only(own)
	return len(own) > 0
}

// only returns a filter for failures of the project. It is empty if they cannot be picked out.
func (p *Project) only(failures []Failure) Filter {
	isUnusable := func(f Failure) bool {
		return f.Name == "" || strings.Contains(f.Name+f.Suite, "…") || p.runner.fileSuites && !exists(p.dir, f.Suite)
	}
	if p.runner.only == nil || len(failures) == 0 || len(failures) > MaxRerun || slices.ContainsFunc(failures, isUnusable) {
		return Filter{}
	}
	filter := p.runner.only(failures)
	if filter.Check() == nil {
		return filter
	}
	return Filter{}
}

// checkFilter refuses a filter that the project's command has no way to take.
func (p *Project) checkFilter() error {
	switch {
	case p.runner == commandRunner:
		_, err := filterArgs(p.settings.Filters, p.filter)
		return err
	case p.runner.only == nil && p.filter.Name != "":
		return frame.Invalidf("name", "this project's tests run through %s, which takes no name filter; run without it, or name a command and its filters under [test] in %s",
			p.name(), settings.ProjectFile)
	}
	return nil
}
