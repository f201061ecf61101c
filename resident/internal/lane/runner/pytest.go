package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

// pytestNoTests is its exit status when it collects nothing. Others above 1 mean that it stopped early.
const pytestNoTests = 5

func pytestRunner() runner {
	return runner{
		name: "pytest",
		marks: func(dir string) bool {
			return exists(dir, "pytest.ini") || exists(dir, "pytest.toml") ||
				mentions(dir, "pyproject.toml", "[tool.pytest") || mentions(dir, "tox.ini", "[pytest]") || mentions(dir, "setup.cfg", "[tool:pytest]") ||
				(exists(dir, "pyproject.toml") || exists(dir, "setup.py")) && hasPythonTests(dir)
		},
		extensions: []string{".py"},
		run:        runPytest,
		alone: func(c report.Case) Filter {
			if filepath.Ext(c.Suite) != ".py" {
				return Filter{}
			}
			return Filter{Files: []string{c.Suite + "::" + c.Name}}
		},
	}
}

func hasPythonTests(dir string) bool {
	return slices.ContainsFunc([]string{"", "test*/", "test*/*/", "*/tests/", "src/*/tests/"}, func(folder string) bool {
		return matches(dir, folder+"test_*.py") || matches(dir, folder+"*_test.py")
	})
}

func runPytest(s *session) (int, error) {
	paths, err := s.targets()
	if err != nil {
		return 0, err
	}
	advice := "Install pytest in a .venv in " + s.Root + ", or on your PATH, then run again."
	argv, own := findPytest(s)
	if s.Linked && !own {
		// A shared environment's editable install points at another checkout.
		s.Env = s.Env.With("PYTHONPATH=" + strings.TrimSuffix(s.Root+":"+filepath.Join(s.Root, "src")+":"+s.Env.Get("PYTHONPATH"), ":"))
	}
	// Python reuses bytecode if a file has the same size and second, as after a quick edit.
	s.Env = s.Env.With("PYTHONDONTWRITEBYTECODE=1")
	path := s.reportPath("pytest")
	status, err := s.exec(slices.Concat(argv, pytestArgs(path, s.Filter), paths), s.log, advice)
	if err != nil {
		return 0, err
	}
	errorCount := s.report.ErrorCount
	err = readJUnit(path, func(t *report.Testcase) { addPytestCase(s, t) })
	switch tail := s.tail.String(); {
	case errors.Is(err, fs.ErrNotExist) && strings.Contains(tail, "No module named pytest"):
		return 0, errors.New("pytest is not installed for " + argv[0] + ". " + advice)
	case errors.Is(err, fs.ErrNotExist):
		return 0, fmt.Errorf("pytest exited with status %d and no report", status)
	case err != nil || s.report.ErrorCount > errorCount:
	case status == pytestNoTests || status > 1 && strings.Contains(tail, "ERROR: not found: "):
		return 0, errNoMatch
	case status > 1:
		return 0, fmt.Errorf("pytest stopped early with status %d", status)
	}
	return status, err
}

// findPytest prefers the tree's own virtual environment, and says whether it found one.
func findPytest(s *session) (argv []string, own bool) {
	for _, dir := range []string{s.Root, s.Top} {
		for _, name := range []string{".venv", "venv"} {
			if exists(dir, name+"/pyvenv.cfg") {
				return []string{filepath.Join(dir, name, "bin", "python"), "-m", "pytest"}, true
			}
		}
	}
	if active := s.Env.Get("VIRTUAL_ENV"); active != "" {
		return []string{filepath.Join(active, "bin", "python"), "-m", "pytest"}, false
	}
	if _, err := s.Env.Find(s.Root, "pytest"); err == nil {
		return []string{"pytest"}, false
	}
	return []string{"python3", "-m", "pytest"}, false
}

func pytestArgs(reportPath string, f Filter) []string {
	// With an empty cache, a project's --last-failed cannot shrink the suite. Only xunit1 names each test's file.
	args := []string{"--junitxml=" + reportPath, "-o", "junit_family=xunit1", "-o", "junit_logging=no",
		"-o", "cache_dir=" + filepath.Join(filepath.Dir(reportPath), "pytest-cache"), "--tb=short", "--color=no"}
	if f.Name != "" {
		args = append(args, "-k="+f.Name)
	}
	if len(f.Tags) > 0 {
		args = append(args, "-m="+f.tagExpression())
	}
	return args
}

func addPytestCase(s *session, t *report.Testcase) {
	t.Line = "" // it counts from 0
	switch {
	case t.Name == "":
		s.report.Fail("pytest was stopped in the middle of a test.", s.tail.String())
	case t.Classname == "" && len(t.Errors) > 0:
		s.report.Fail("Cannot be collected: "+cmp.Or(t.File, t.Name), t.Errors[0].Text)
	default:
		// The classname is the module and then any classes. A test that is inherited
		// from another file has that file's path, and goes by its classname.
		module := strings.ReplaceAll(strings.TrimSuffix(t.File, ".py"), "/", ".")
		if classes, ok := strings.CutPrefix(t.Classname+".", module+"."); ok {
			s.report.Add(t.File, strings.ReplaceAll(classes, ".", "::")+t.Name, t.Status(), t.Detail)
		} else {
			s.report.Add(t.Classname, t.Name, t.Status(), t.Detail)
		}
	}
}
