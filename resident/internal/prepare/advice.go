package prepare

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

const whereToAdd = "under [worktree] in " + settings.ProjectFile

// projectsToInstall returns the outermost projects that cannot run without an install.
func (j *job) projectsToInstall() (projects []project) {
	for _, name := range j.tracked {
		p := project{dir: path.Dir(name)}
		base := path.Base(name)
		switch {
		case strings.Count(name, "/") > 2 || isSample(name):
		case base == "package.json" && j.needsPackages(p.dir):
			projects = append(projects, j.projectOf(node, p.dir))
		case base == "uv.lock" || base == "requirements.txt":
			projects = append(projects, j.projectOf(python, p.dir))
		}
	}
	slices.SortStableFunc(projects, func(a, b project) int { return len(filepath.Join(j.Dir, a.dir)) - len(filepath.Join(j.Dir, b.dir)) })
	var outermost []project
	for _, p := range projects {
		if !slices.ContainsFunc(outermost, func(outer project) bool { return outer.ecosystem == p.ecosystem && within(p.dir, outer.dir) }) {
			outermost = append(outermost, p)
		}
	}
	return outermost
}

// isSample is true for a file in a folder whose projects the tests do not usually need.
func isSample(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool {
		return matchesAny(folder, "testdata", "*fixtures*", "example*", "doc", "docs", "test", "tests", "vendor", "node_modules")
	})
}

// needsPackages is false for a package without dependencies, and for one that has them in git.
func (j *job) needsPackages(dir string) bool {
	top := filepath.Join(j.Dir, j.projectOf(node, dir).dir)
	return bytes.Contains(readFile(filepath.Join(j.Dir, dir, "package.json")), []byte(`ependencies"`)) &&
		!files.Exists(top+"/node_modules") && !files.Exists(top+"/.pnp.cjs")
}

// installCommand is to be run in the project's folder.
func (j *job) installCommand(p project) string {
	locks := j.locksOf(p)
	switch {
	case len(locks) > 0:
		return locks[0].install
	case p.ecosystem == python && j.isTracked(path.Join(p.dir, "requirements.txt")):
		return "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt"
	}
	return p.plainInstall
}

// commandFor is one command for all the installs, to be run at the top of Dir.
func (j *job) commandFor(installs []install) string {
	var commands []string
	for _, in := range installs {
		command := j.installCommand(in.project)
		if in.dir != "." {
			command = fmt.Sprintf("(cd %s && %s)", shellquote.Join("./"+in.dir), command)
		}
		commands = append(commands, command)
	}
	return strings.Join(commands, " && ")
}

func (j *job) adviseInstalls(installs []install) {
	var reasons []string
	for _, in := range installs {
		reasons = append(reasons, in.reason)
	}
	if len(installs) > 0 {
		j.lacks("Dependencies were not copied, because %s. Run this command in the worktree, or have it run in each new one with this line %s: setup = %q",
			wording.Some(slices.Compact(reasons)), whereToAdd, j.commandFor(installs))
	}
}

// upwardPath finds a path that begins with "../" in go.mod, go.work or Cargo.toml.
var upwardPath = lazy.Regexp(`(?m)(?:=>\s*|^\s*(?:use\s+)?|\bpath\s*=\s*["'])(\.\./[^\s"']+)`)

// adviseOutsidePaths names the dependencies that lie beside the source, and so not beside Dir.
func (j *job) adviseOutsidePaths() {
	if len(j.Sources) == 0 {
		return
	}
	var outside, commands []string
	for _, name := range slices.Concat(j.tracked, j.state.Copied) {
		if !matchesAny(path.Base(name), "go.mod", "go.work", "Cargo.toml") {
			continue
		}
		for _, match := range upwardPath().FindAllSubmatch(readFile(filepath.Join(j.Dir, name)), -1) {
			needed := path.Join(path.Dir(name), string(match[1]))
			original := filepath.Join(j.Sources[0], needed)
			if !filepath.IsLocal(needed) && files.Exists(original) && !files.Exists(filepath.Join(j.Dir, needed)) && !slices.Contains(outside, needed) {
				outside = append(outside, needed)
				commands = append(commands, shellquote.Join("mkdir", "-p", path.Dir(needed)), shellquote.Join("ln", "-sfn", original, needed))
			}
		}
	}
	if len(outside) > 0 {
		j.lacks("The project depends on %s, outside the repository. To link that beside each new worktree, add this line %s: setup = %q",
			wording.Some(outside), whereToAdd, strings.Join(commands, " && "))
	}
}

// notNeeded are ignored files that tools make again by themselves, or that only an editor or agent uses.
var notNeeded = []string{
	".DS_Store", "*.log", "*.sw?", "*~", "*.pyc", "__pycache__", ".*cache", ".coverage*", "coverage", "htmlcov", "*.tsbuildinfo", "*.test", "*.out",
	"target", ".turbo", ".next", ".tox", ".nox", ".hypothesis", "tmp", ".idea", ".vscode", ".claude", ".codex", ".pi", ".omp", settings.ProjectFile,
}

// adviseLeftBehind names the source's files that the worktree does not have.
func (j *job) adviseLeftBehind() {
	if len(j.extras) == 0 {
		return
	}
	s := j.extras[0]
	needless := func(name string) bool {
		name = strings.TrimSuffix(name, "/")
		return files.Exists(filepath.Join(j.Dir, name)) || files.Exists(filepath.Join(s.root, name, ".git")) || isDependency(s.root, name) ||
			slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return matchesAny(part, notNeeded...) })
	}
	uncommitted := slices.Concat(s.edited, slices.DeleteFunc(slices.Clone(s.untracked), needless))
	// A reused checkout is there to test what is committed.
	if len(uncommitted) > 0 && !j.Reused {
		j.lacks("It lacks the uncommitted changes in %s: %s. Commit them and sync if it needs them.", s.root, wording.Some(uncommitted))
	}
	ignored := slices.DeleteFunc(s.wholeFolders(), func(name string) bool {
		return needless(name) || j.Settings.Copy.Excludes(strings.TrimSuffix(name, "/"))
	})
	if len(ignored) > 0 {
		j.lacks("It lacks these ignored files of %s: %s. If the tests need one, list it %s, as in: copy = [%q]",
			s.root, wording.Some(ignored), whereToAdd, strings.TrimSuffix(ignored[0], "/"))
	}
}
