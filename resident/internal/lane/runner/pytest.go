package runner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// pytestNoTests is its exit status when it collects nothing. Others above 1 mean that it stopped early.
const pytestNoTests = 5

var pythonManifests = []string{"pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"}

var pytestRunner = register(&runner{
	name: "pytest", language: []string{".py"}, markers: append([]string{"pytest.", "tox.ini"}, pythonManifests...),
	find: findPytest, run: runPytest, only: pytestOnly, hasTags: true, fileSuites: true,
})

func configuresPytest(dir string) bool {
	return exists(dir, "pytest.ini") || exists(dir, "pytest.toml") ||
		mentions(dir, "pyproject.toml", "[tool.pytest") || mentions(dir, "tox.ini", "[pytest]") || mentions(dir, "setup.cfg", "[tool:pytest]")
}

func findPytest(f folder) []Project {
	if configuresPytest(f.dir) {
		return []Project{{}}
	}
	if len(findDjango(f)) > 0 {
		return nil
	}
	// A folder of tests may have requirements of its own, and is no project for that.
	if f.dir != f.Root && strings.HasPrefix(filepath.Base(f.dir), "test") {
		return nil
	}
	if slices.ContainsFunc(pythonManifests, func(name string) bool { return exists(f.dir, name) }) && len(f.find(f.dir, isPythonTest)) > 0 {
		return []Project{{}}
	}
	return nil
}

func isPythonTest(file string) bool {
	name, isPython := strings.CutSuffix(path.Base(file), ".py")
	return isPython && (strings.HasPrefix(name, "test_") || strings.HasSuffix(name, "_test") || name == "tests")
}

// addLoosePython makes projects for the Python tests that lie in none. Each runs from above its folder of tests or its package.
func (j *Job) addLoosePython(projects []*Project) []*Project {
	for _, file := range j.find(j.Root, isPythonTest) {
		dir := filepath.Join(j.Root, path.Dir(file))
		isOwner := func(p *Project) bool {
			return files.Within(dir, p.dir) && (p.runner.owns(".py") || p.runner == commandRunner)
		}
		if slices.ContainsFunc(projects, isOwner) || hasFolder(file, holdsSamples) || j.isLeftOut(dir) || !mentions(j.Root, file, "def test") {
			continue
		}
		for _, above := range Upwards(dir, j.Root) {
			if above != j.Root && (strings.HasPrefix(filepath.Base(above), "test") || exists(above, "__init__.py")) {
				dir = filepath.Dir(above)
			}
		}
		projects = slices.DeleteFunc(projects, func(p *Project) bool { return p.dir == dir && p.runner.lastResort && p.delegates })
		projects = append(projects, &Project{dir: dir, runner: pytestRunner})
	}
	return projects
}

func pytestOnly(failures []Failure) Filter {
	return Filter{Files: distinct(failures, func(f Failure) string { return f.Suite + "::" + f.Name })}
}

// pytestChoice is what plugins/bedsit_lane.py reads.
type pytestChoice struct {
	Pattern string `json:"pattern"`
	Partial bool   `json:"partial"`
}

// keywordExpression matches what pytest's -k can take. Any other name filter is a regular expression, as for the other runners.
var keywordExpression = lazy.Regexp(`^[\pL\pN_\s()\[\]:+./-]*$`)

func runPytest(s *session) (int, error) {
	paths, err := s.targets()
	if err != nil {
		return 0, err
	}
	// With an empty cache, a project's --last-failed cannot shrink the suite.
	argv := append(s.pytestProgram(), "-p", "bedsit_lane", "-o", "cache_dir="+s.path("cache"), "--tb=short", "--color=no")
	for _, dir := range s.foreign() {
		argv = append(argv, "--ignore="+dir)
	}
	// Without settings in the tree, pytest takes those of the checkout around a nested worktree, and its conftest.py.
	if s.Worktrees.Holding(filepath.Dir(s.Top)) != "" && !slices.ContainsFunc(Upwards(s.dir, s.Top), configuresPytest) {
		argv = append(argv, "-c", os.DevNull, "--rootdir="+s.dir, "--confcutdir="+s.Top)
	}
	choice := pytestChoice{Partial: s.Partial()}
	name := s.filter.Name
	if !keywordExpression().MatchString(name) {
		choice.Pattern = name
	} else if name != "" {
		argv = append(argv, "-k="+name)
	}
	if len(s.filter.Tags) > 0 {
		argv = append(argv, "-m="+s.filter.tagExpression())
	}
	if err := cmp.Or(s.addPlugins("bedsit_lane.py"), s.writeJSON("choice.json", choice)); err != nil {
		return 0, err
	}
	s.preparePython()
	s.env = s.env.With("COVERAGE_FILE="+s.path("coverage"), "HYPOTHESIS_STORAGE_DIRECTORY="+s.path("hypothesis"))
	advice := "Install pytest in a .venv in " + s.dir + ", or on your PATH, then run again."
	status, err := s.exec(append(argv, paths...), s.log, advice)
	if err != nil {
		return 0, err
	}
	tail := s.tail.String()
	if !exists(s.scratch, "events.jsonl") && strings.Contains(tail, "No module named pytest") {
		return 0, s.missing("pytest is not installed for "+argv[0]+".", advice)
	}
	err = s.readEvents(status, nil)
	switch {
	case err != nil && !errors.Is(err, errNoMatch) || s.hasErrors():
	case status == pytestNoTests || status > 1 && strings.Contains(tail, "ERROR: not found: "):
		return 0, errNoMatch
	case status > 1:
		return 0, fmt.Errorf("pytest stopped early with status %d", status)
	}
	return status, err
}

func (s *session) pytestProgram() []string {
	if _, err := s.env.Find(s.dir, "pytest"); err == nil && s.venv() == "" {
		return []string{"pytest"}
	}
	return []string{s.python(), "-m", "pytest"}
}
