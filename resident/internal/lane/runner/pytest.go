package runner

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/socket"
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
	argv, venv := findPytest(s)
	if paths := ownImports(s, venv); len(paths) > 0 {
		s.Env = s.Env.With("PYTHONPATH=" + strings.TrimSuffix(strings.Join(paths, ":")+":"+s.Env.Get("PYTHONPATH"), ":"))
	}
	for _, dir := range s.Worktrees.below(s.Root) {
		argv = append(argv, "--ignore="+dir)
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

// findPytest prefers the tree's own virtual environment, and returns the one it chose, if any.
func findPytest(s *session) (argv []string, venv string) {
	venv = s.Env.Get("VIRTUAL_ENV")
	for _, dir := range []string{s.Root + "/.venv", s.Root + "/venv", s.Top + "/.venv", s.Top + "/venv"} {
		if exists(dir, "pyvenv.cfg") {
			venv = dir
			break
		}
	}
	if venv != "" {
		return []string{filepath.Join(venv, "bin", "python"), "-m", "pytest"}, venv
	}
	if _, err := s.Env.Find(s.Root, "pytest"); err == nil {
		return []string{"pytest"}, ""
	}
	return []string{"python3", "-m", "pytest"}, ""
}

// ownImports lists the folders to import from first, because an environment that
// is shared, linked or copied can hold an editable install of another worktree.
func ownImports(s *session, venv string) []string {
	if len(s.Worktrees) == 0 {
		return nil
	}
	entries := filepath.SplitList(s.Env.Get("PYTHONPATH"))
	for _, file := range glob(venv, "lib/*/site-packages/*.pth") {
		entries = append(entries, strings.Split(textOf(venv, file), "\n")...)
	}
	var paths []string
	for _, entry := range entries {
		if own := s.counterpart(socket.Canonical(entry)); own != "" {
			paths = append(paths, own)
		}
	}
	// An import hook does not tell its folders. The activate script tells where an environment was made.
	if s.Worktrees.Holding(venv) != s.Top || !mentions(venv, "bin/activate", venv) {
		paths = append(paths, s.Root, filepath.Join(s.Root, "src"))
	}
	return paths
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
