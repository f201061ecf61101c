package prepare

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// ecosystem describes the package managers of one language.
type ecosystem struct {
	// locks are the lock files, and manifests the patterns of the files that count where there is none.
	locks     []lockFile
	manifests []string
	// plainInstall is the command for a project without a lock file.
	plainInstall string
	// isInstalled is true if the file or folder name below root holds installed packages.
	isInstalled func(root, name string) bool
}

type lockFile struct{ name, install string }

var (
	node = &ecosystem{
		locks: []lockFile{
			{"pnpm-lock.yaml", "pnpm install --frozen-lockfile"}, {"bun.lock", "bun install --frozen-lockfile"},
			{"bun.lockb", "bun install --frozen-lockfile"}, {"yarn.lock", "yarn install --frozen-lockfile"},
			{"package-lock.json", "npm ci"}, {"npm-shrinkwrap.json", "npm ci"},
		},
		manifests: []string{"package.json"}, plainInstall: "npm install --no-package-lock",
		isInstalled: func(_, name string) bool {
			return matchesAny(path.Base(name), "node_modules", ".pnp.*", ".yarn") || path.Base(path.Dir(name)) == ".yarn"
		},
	}
	python = &ecosystem{
		locks: []lockFile{
			{"uv.lock", "uv sync --frozen"}, {"poetry.lock", "poetry install"}, {"pdm.lock", "pdm sync"}, {"Pipfile.lock", "pipenv sync --dev"},
		},
		manifests:    []string{"pyproject.toml", "setup.py", "setup.cfg", "*requirements*.txt"},
		plainInstall: "python3 -m venv .venv && .venv/bin/pip install -e .",
		isInstalled:  func(root, name string) bool { return files.Exists(filepath.Join(root, name, "pyvenv.cfg")) },
	}
	// Go and Cargo keep packages in the user's home, unless a project vendors them. Cargo's
	// target is not copied: it is large, and what is built there has the source's paths in it.
	golang = &ecosystem{
		manifests: []string{"go.mod", "go.sum"}, plainInstall: "go mod vendor",
		isInstalled: func(root, name string) bool {
			return path.Base(name) == "vendor" && files.Exists(filepath.Join(root, name, "modules.txt"))
		},
	}
	cargo = &ecosystem{
		locks: []lockFile{{"Cargo.lock", "cargo vendor"}}, manifests: []string{"Cargo.toml"}, plainInstall: "cargo vendor",
		isInstalled: func(root, name string) bool {
			dir := filepath.Join(root, path.Dir(name))
			return matchesAny(path.Base(name), "vendor", ".cargo") && files.Exists(dir+"/Cargo.toml") && files.Exists(dir+"/vendor")
		},
	}
	ecosystems = []*ecosystem{node, python, golang, cargo}
)

func matchesAny(name string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are constants
		return matches
	})
}

// project is a folder whose packages are installed together, such as a workspace.
type project struct {
	*ecosystem
	dir string
}

func compareProjects(a, b project) int {
	return strings.Compare(a.dir+a.plainInstall, b.dir+b.plainInstall)
}

// installation is what one source has installed for a project.
type installation struct {
	source string
	names  []string
	// differing is a file that decides what is installed and is not the same in the source, or "".
	differing string
	stamp     string
	// behind is how much later than the packages the source's lock file was written.
	behind time.Duration
}

func (in installation) items() (items []item) {
	for _, name := range in.names {
		items = append(items, item{source: in.source, name: name, stamp: in.stamp, installed: true})
	}
	return items
}

// install is a project that still needs its package manager to be run.
type install struct {
	project
	reason string
}

const (
	// A package manager may write its lock file a moment after the packages.
	sameInstall = 2 * time.Second
	// Beyond this, the lock file has been changed by something else, such as a merge.
	outOfDate = time.Minute
)

// better is true if other should be copied in place of in.
func (in installation) better(other installation) bool {
	return other.differing == "" && (in.differing != "" || in.behind > sameInstall && other.behind <= sameInstall)
}

// planDependencies chooses a source for each project, and returns the projects for which none will do.
func (j *job) planDependencies() (items []item, installs []install) {
	chosen := j.chooseInstallations()
	projects := slices.SortedFunc(maps.Keys(chosen), compareProjects)
	for _, p := range projects {
		in := chosen[p]
		if in.differing != "" {
			installs = append(installs, install{p, fmt.Sprintf("%s differs from the one in %s", in.differing, in.source)})
			continue
		}
		if in.behind > outOfDate {
			j.lacks("The dependencies in %s were installed before its lock file last changed, so the copies may be out of date. If so, run `%s` in both places.",
				filepath.Join(in.source, p.dir), j.installCommand(p))
		}
		items = append(items, in.items()...)
	}
	for _, p := range j.projectsToInstall() {
		covered := slices.ContainsFunc(projects, func(other project) bool { return other.ecosystem == p.ecosystem && within(p.dir, other.dir) })
		if !covered && !j.Settings.Copy.Excludes(path.Join(p.dir, "node_modules")) {
			installs = append(installs, install{p, "none are installed in the checkout that it was added from"})
		}
	}
	return items, installs
}

func (j *job) chooseInstallations() map[project]installation {
	chosen := map[project]installation{}
	for _, s := range j.extras {
		for p, names := range j.installedIn(s) {
			in := j.compare(p, s.root, names)
			best, found := chosen[p]
			if !found || best.better(in) {
				chosen[p] = in
			}
		}
	}
	return chosen
}

// installedIn groups a source's installed packages by project. It leaves out those of folders that Dir does not have.
func (j *job) installedIn(s extras) map[project][]string {
	found := map[project][]string{}
	for _, name := range s.outsideGit() {
		at := slices.IndexFunc(ecosystems, func(e *ecosystem) bool { return e.isInstalled(s.root, name) })
		dir := strings.TrimSuffix(path.Dir(name), "/.yarn")
		if dir == ".yarn" {
			dir = "."
		}
		if at >= 0 && files.Exists(filepath.Join(j.Dir, dir)) && !j.Settings.Copy.Excludes(name) {
			p := j.projectOf(ecosystems[at], dir)
			found[p] = append(found[p], name)
		}
	}
	return found
}

// projectOf returns the nearest folder at or above dir with a lock file, or else dir.
func (j *job) projectOf(e *ecosystem, dir string) project {
	for p := (project{e, dir}); ; p.dir = path.Dir(p.dir) {
		if len(j.locksOf(p)) > 0 {
			return p
		}
		if p.dir == "." {
			return project{e, dir}
		}
	}
}

// locksOf returns the project's lock files that git tracks, or that were carried.
func (j *job) locksOf(p project) (locks []lockFile) {
	for _, lock := range p.locks {
		name := path.Join(p.dir, lock.name)
		if j.isTracked(name) || slices.Contains(j.Carried, name) {
			locks = append(locks, lockFile{name, lock.install})
		}
	}
	return locks
}

func (j *job) isTracked(name string) bool {
	_, found := slices.BinarySearch(j.tracked, name)
	return found
}

// decidingFiles are the files that decide what a project installs.
func (j *job) decidingFiles(p project) (names []string) {
	for _, lock := range j.locksOf(p) {
		names = append(names, lock.name)
	}
	if len(names) > 0 {
		return names
	}
	for _, name := range j.tracked {
		listsRequirements := p.ecosystem == python && path.Base(path.Dir(name)) == "requirements"
		if within(name, p.dir) && (listsRequirements || matchesAny(path.Base(name), p.manifests...)) {
			names = append(names, name)
		}
	}
	return names
}

func (j *job) compare(p project, source string, names []string) installation {
	in := installation{source: source, names: names}
	installed, sum := installedAt(source, names), sha256.New()
	for _, name := range j.decidingFiles(p) {
		ours := readFile(filepath.Join(j.Dir, name))
		sum.Write(ours)
		if !slices.Contains(j.Carried, name) && !bytes.Equal(ours, readFile(filepath.Join(source, name))) {
			in.differing = name
		}
	}
	for _, lock := range j.locksOf(p) {
		if !slices.Contains(j.Carried, lock.name) {
			in.behind = max(in.behind, modified(filepath.Join(source, lock.name)).Sub(installed))
		}
	}
	in.stamp = fmt.Sprintf("%x %d %s", sum.Sum(nil), installed.UnixNano(), source)
	return in
}

// installedAt is when a package manager last wrote to the folders, or to the files in which it keeps its state.
func installedAt(source string, names []string) (last time.Time) {
	for _, name := range names {
		top := filepath.Join(source, name)
		paths := []string{top}
		for _, file := range []string{".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", "modules.txt"} {
			paths = append(paths, filepath.Join(top, file))
		}
		pythons, _ := os.ReadDir(filepath.Join(top, "lib")) // only a virtual environment has it
		for _, entry := range pythons {
			paths = append(paths, filepath.Join(top, "lib", entry.Name(), "site-packages"))
		}
		for _, file := range paths {
			at := modified(file)
			if at.After(last) {
				last = at
			}
		}
	}
	return last
}

// modified is the zero time for what is not there.
func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
