package runner

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

// venv returns the nearest virtual environment in the tree, or else the caller's, or "".
func (s *session) venv() string {
	for _, dir := range Upwards(s.dir, s.Top) {
		for _, name := range []string{".venv", "venv"} {
			if exists(dir, name+"/pyvenv.cfg") {
				return filepath.Join(dir, name)
			}
		}
	}
	return s.env.Get("VIRTUAL_ENV")
}

func (s *session) python() string {
	venv := s.venv()
	if venv == "" {
		return "python3"
	}
	return filepath.Join(venv, "bin", "python")
}

// preparePython makes Python import the project from the tree, and not from an installed copy or from old bytecode.
func (s *session) preparePython() {
	isCompiled := func(file string) bool {
		return slices.Contains([]string{".c", ".cc", ".cpp", ".pyx", ".rs"}, filepath.Ext(file))
	}
	if len(s.ownFiles(s.project, isCompiled)) == 0 { // else only the installed package may have its extension modules
		s.importFirst(s.sourceFolders()...)
	}
	s.importFirst(s.scratch)
	// Python reuses bytecode if a file has the same size and second, as after a quick edit.
	s.env = s.env.With("PYTHONDONTWRITEBYTECODE=1")
}

// sourceFolders leaves out a src that is imported by that name, whose modules could hide those of libraries.
func (s *session) sourceFolders() []string {
	isBuilt := exists(s.dir, "setup.py") || mentions(s.dir, "pyproject.toml", "[build-system]")
	if exists(s.dir, "src/__init__.py") || !isBuilt && matches(s.dir, "src/*.py") {
		return []string{s.dir}
	}
	return []string{s.dir, filepath.Join(s.dir, "src")}
}

// pythonTrees is what plugins/sitecustomize.py reads.
type pythonTrees struct {
	Own string   `json:"own"`
	All []string `json:"all"`
}

// isolatePython redirects editable installs of other worktrees, which an environment
// that is shared, linked or copied can hold. It refuses another worktree's
// environment unless that tree asks for the same dependencies.
func (s *session) isolatePython() error {
	if !s.mayUse(".py") || !slices.ContainsFunc(s.Files, func(file string) bool { return strings.HasSuffix(file, ".py") }) {
		return nil
	}
	venv := s.venv()
	if s.counterpart(venv) != "" {
		other := s.Worktrees.Holding(socket.Canonical(venv))
		file := s.differentDependencies(other)
		if file != "" {
			return wrongTree("The Python environment", venv, "That tree's "+file+" differs from this one's. Make a .venv in "+s.dir+", then run again.")
		}
	}
	// An environment that was made elsewhere may hold a plain copy of the project. Its activate script tells where it was made.
	isOwn := s.Worktrees.Holding(socket.Canonical(venv)) == s.Top && mentions(venv, "bin/activate", venv)
	if !isOwn && (venv != "" || s.project.runner.owns(".py")) {
		s.importFirst(s.sourceFolders()...)
	}
	s.importFirst(s.scratch)
	return cmp.Or(s.addPlugins("sitecustomize.py"), s.writeJSON("trees.json", pythonTrees{Own: s.Top, All: s.Worktrees}))
}

// differentDependencies returns a file that lists the project's dependencies and differs in the other worktree, or "".
func (s *session) differentDependencies(other string) string {
	for _, dir := range Upwards(s.dir, s.Top) {
		for _, name := range slices.Concat(pythonManifests, []string{"uv.lock", "poetry.lock", "Pipfile.lock"}, glob(dir, "requirements*.txt")) {
			file := relative(s.Top, filepath.Join(dir, name))
			if textOf(s.Top, file) != textOf(other, file) {
				return file
			}
		}
	}
	return ""
}

// importFirst puts folders at the start of PYTHONPATH.
func (s *session) importFirst(dirs ...string) {
	rest := slices.DeleteFunc(filepath.SplitList(s.env.Get("PYTHONPATH")), func(dir string) bool { return slices.Contains(dirs, dir) })
	s.env = s.env.With("PYTHONPATH=" + strings.Join(append(dirs, rest...), ":"))
}
