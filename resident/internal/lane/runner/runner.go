// Package runner knows the test runners: how to find each one's projects in a
// tree, what to tell it, and what its exit status and its report mean.
//
// A runner is one file that calls register. discover.go finds the projects,
// plan.go gives each its share of the filters, and session.go runs one.
package runner

import (
	"cmp"
	"path/filepath"
	"slices"
)

type runner struct {
	name string
	// language lists the extensions of the files that it tests.
	language []string
	// markers are the starts of the file names that make a folder worth a call to find. "*.ext" is an end.
	markers []string
	// find returns its projects whose top is the folder. The caller fills in the runner and the place.
	find func(folder) []Project
	// lastResort is true if find is called only for folders in which no other runner has a project.
	lastResort bool
	// js is set for a runner that a script in package.json can start.
	js *jsMarks

	// run returns the exit status that the report has to account for, or else errNoMatch.
	run func(*session) (int, error)
	// only returns a filter that selects these tests of one project, and few others.
	only func([]Failure) Filter

	hasTags    bool // it takes the tags filter
	hasNames   bool // the project filter may be the name of one of its own sub-projects
	fileSuites bool // its suites are paths from the project's folder
}

var runners []*runner

// register adds a runner. They are kept in an order that does not depend on the names of their files.
func register(r *runner) *runner {
	runners = append(runners, r)
	slices.SortFunc(runners, func(a, b *runner) int { return cmp.Compare(a.name, b.name) })
	return r
}

func (r *runner) owns(file string) bool {
	return slices.Contains(r.language, filepath.Ext(PathOf(file)))
}

func (r *runner) sharesLanguage(other *runner) bool {
	return len(r.language) > 0 && slices.Equal(r.language, other.language)
}

// A Failure names a test that failed, or with no Name a project that had an error.
type Failure struct {
	Folder string `json:"folder"` // of its project, from the top of the tree
	Runner string `json:"runner"`
	Suite  string `json:"suite,omitempty"`
	Name   string `json:"name,omitempty"`
}

// distinct maps the failures to strings, and sorts those without repeats.
func distinct(failures []Failure, text func(Failure) string) []string {
	var texts []string
	for _, f := range failures {
		texts = append(texts, text(f))
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
