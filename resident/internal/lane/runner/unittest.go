package runner

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// unittestRunner needs nothing installed. Its projects are found as pytest's.
var unittestRunner = &runner{name: "unittest", language: []string{".py"}, run: runUnittest, only: pytestOnly, fileSuites: true}

// usesPytest reports whether the folder's settings or dependencies, or those above it, name pytest.
func (f folder) usesPytest() bool {
	for _, dir := range Upwards(f.dir, f.Top) {
		lists := slices.Concat(pythonManifests, []string{"tox.ini"}, glob(dir, "*requirements*.txt"), glob(dir, "requirements/*.txt"))
		if configuresPytest(dir) || slices.ContainsFunc(lists, func(name string) bool { return mentions(dir, name, "pytest") }) {
			return true
		}
	}
	return len(f.find(f.dir, named("conftest.py"))) > 0
}

// needsPytest matches a test file with something that unittest would not run.
var needsPytest = lazy.Regexp(`(?m)pytest|^(async )?def test|^class Test\w*(\((object)?\))?:`)

// preferUnittest gives to unittest the projects that show no sign of pytest.
func (j *Job) preferUnittest(projects []*Project) {
	for _, p := range projects {
		if p.runner != pytestRunner || (folder{Job: j, dir: p.dir}).usesPytest() {
			continue
		}
		if !slices.ContainsFunc(j.ownFiles(p, isPythonTest), func(file string) bool { return needsPytest().MatchString(textOf(p.dir, file)) }) {
			p.runner = unittestRunner
		}
	}
}

// unittestChoice is what plugins/run_unittest.py reads.
type unittestChoice struct {
	// Targets are files, each perhaps with "::" and a class or a test.
	Targets []string `json:"targets"`
	Pattern string   `json:"pattern"`
}

// isUnittestFile adds unittest's own pattern, test*.py, which helpers such as testserver.py match too.
func isUnittestFile(dir, file string) bool {
	matched, _ := path.Match("test*.py", path.Base(file)) // the pattern is valid
	return isPythonTest(file) || matched && mentions(dir, file, "def test")
}

func runUnittest(s *session) (int, error) {
	targets, err := s.targets()
	if err != nil {
		return 0, err
	}
	if len(targets) == 0 {
		targets = []string{"."}
	}
	choice := unittestChoice{Targets: []string{}, Pattern: s.filter.Name}
	for _, target := range targets {
		if strings.HasSuffix(PathOf(target), ".py") {
			choice.Targets = append(choice.Targets, target)
			continue
		}
		choice.Targets = append(choice.Targets, s.ownFiles(s.project, func(file string) bool {
			return isUnittestFile(s.dir, file) && selects(target, file) && !hasFolder(file, holdsSamples)
		})...)
	}
	if err := cmp.Or(s.addPlugins("run_unittest.py"), s.writeJSON("choice.json", choice)); err != nil {
		return 0, err
	}
	s.preparePython()
	status, err := s.exec([]string{s.python(), "-m", "run_unittest"}, s.log, "Install Python 3, then run again.")
	if err != nil {
		return 0, err
	}
	return status, s.readEvents(status, nil)
}
