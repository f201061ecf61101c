package runner

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/report"
)

var _ = register(&runner{
	name: "cargo", language: []string{".rs"}, markers: []string{"Cargo.toml"},
	find: findCargo, run: runCargo, only: cargoOnly, fileSuites: true,
})

type cargoManifest struct {
	Workspace    *struct{ Members, Exclude []string }
	Dependencies map[string]cargoDependency
}

type cargoDependency struct{ Path string }

// UnmarshalText takes a dependency that is only a version.
func (*cargoDependency) UnmarshalText([]byte) error { return nil }

func readCargoManifest(dir string) (m cargoManifest) {
	_ = toml.Unmarshal([]byte(textOf(dir, "Cargo.toml")), &m) // cargo reports a broken one
	return m
}

// findCargo leaves a member to its workspace.
func findCargo(f folder) []Project {
	if !exists(f.dir, "Cargo.toml") {
		return nil
	}
	for _, outer := range f.outer {
		if outer.runner.name == "cargo" && isCargoMember(outer.dir, f.dir) {
			return nil
		}
	}
	return []Project{{}}
}

func isCargoMember(top, dir string) bool {
	manifest, folder := readCargoManifest(top), relative(top, dir)
	workspace := manifest.Workspace
	if workspace == nil {
		return false
	}
	isExcluded := slices.ContainsFunc(workspace.Exclude, func(excluded string) bool { return selects(excluded, folder) })
	isListed := slices.ContainsFunc(workspace.Members, func(pattern string) bool {
		matched, _ := path.Match(path.Clean(pattern), folder) // cargo reports a broken pattern
		return matched
	})
	// A dependency by path is a member without being listed.
	isDependency := slices.ContainsFunc(slices.Collect(maps.Values(manifest.Dependencies)), func(d cargoDependency) bool {
		return path.Clean(d.Path) == folder
	})
	return !isExcluded && (isListed || isDependency)
}

// cargoOnly gives no filter for a test in documentation, whose name cargo would split at its spaces.
func cargoOnly(failures []Failure) Filter {
	if slices.ContainsFunc(failures, func(f Failure) bool { return strings.Contains(f.Name, " ") }) {
		return Filter{}
	}
	return Filter{Name: anyOf(distinct(failures, func(f Failure) string { return f.Name }))}
}

// A cargoBatch is one cargo test command: the flags that choose its targets, and the start of its tests' names.
type cargoBatch struct {
	flags  []string
	module string
}

func runCargo(s *session) (int, error) {
	batches, err := cargoBatches(s)
	if err == nil {
		err = s.useOwnCargoBuild()
	}
	if err != nil {
		return 0, err
	}
	defer removeNewLockFiles(s)()
	s.env = s.env.Without("RUST_TEST_NOCAPTURE").With("CARGO_TERM_QUIET=false", "CARGO_TERM_VERBOSE=false", "CARGO_TERM_COLOR=never")
	worst := 0
	for _, batch := range batches {
		status, err := runCargoBatch(s, batch)
		if err != nil {
			return 0, err
		}
		worst = max(worst, status)
	}
	if s.ranNothing(worst) {
		return 0, errNoMatch
	}
	return worst, nil
}

func runCargoBatch(s *session, batch cargoBatch) (int, error) {
	const advice = "Install Rust, then run again."
	argv := slices.Concat([]string{"cargo", "test", "--no-fail-fast", "--message-format=json-render-diagnostics"}, batch.flags, []string{"--"})
	output := report.NewCargoOutput(s.report, s.dir, s.log)
	name := s.filter.Name
	switch {
	case name == "" && batch.module != "":
		argv = append(argv, batch.module)
	case name == "":
	case name == regexp.QuoteMeta(name) && batch.module == "":
		argv = append(argv, name)
	default: // cargo takes no patterns, so the names that match are listed first
		pattern, err := regexp.Compile(name)
		if err != nil {
			pattern = regexp.MustCompile(regexp.QuoteMeta(name))
		}
		var names []string
		listing := &report.Lines{Each: func(line []byte) {
			_, _ = output.Write(line) // it takes everything, and keeps a build's errors
			test, isTest := strings.CutSuffix(string(line), ": test\n")
			if isTest && strings.HasPrefix(test, batch.module) && pattern.MatchString(test) {
				names = append(names, test)
			}
		}}
		if status, err := s.exec(append(slices.Clone(argv), "--list"), listing, advice); err != nil || status != 0 || len(names) == 0 {
			return status, err
		}
		argv = append(append(argv, "--exact"), names...)
	}
	status, err := s.exec(argv, output, advice)
	s.unfinished = output.Unfinished()
	if err == nil {
		output.End()
	}
	return status, err
}

// cargoBatches turns a folder into the packages in it or around it, and a file into its target or module.
func cargoBatches(s *session) (batches []cargoBatch, err error) {
	targets, err := s.targets()
	if err != nil {
		return nil, err
	}
	if len(targets) == 0 && readCargoManifest(s.dir).Workspace != nil {
		return []cargoBatch{{flags: []string{"--workspace"}}}, nil
	} else if len(targets) == 0 {
		return []cargoBatch{{}}, nil
	}
	for _, target := range targets {
		file := filepath.Join(s.dir, PathOf(target))
		manifests := s.find(file, named("Cargo.toml"))
		for _, manifest := range manifests {
			dir := filepath.Join(file, path.Dir(manifest))
			if isCargoMember(s.dir, dir) {
				batches = append(batches, cargoBatch{flags: []string{"--manifest-path=" + filepath.Join(dir, "Cargo.toml")}})
			}
		}
		if len(manifests) == 0 {
			batches = append(batches, cargoBatchFor(s.dir, file))
		}
	}
	return batches, nil
}

// cargoBatchFor goes by cargo's usual layout. Anything else runs its whole package.
func cargoBatchFor(top, file string) cargoBatch {
	dirs := Upwards(file, top)
	pkg := dirs[max(0, slices.IndexFunc(dirs, func(dir string) bool { return exists(dir, "Cargo.toml") }))]
	batch := cargoBatch{flags: []string{"--manifest-path=" + filepath.Join(pkg, "Cargo.toml")}}
	parts := strings.Split(strings.TrimSuffix(strings.TrimSuffix(relative(pkg, file), ".rs"), "/mod"), "/")
	switch {
	case parts[0] == "tests" && len(parts) == 1:
		batch.flags = append(batch.flags, "--test=*")
	case parts[0] == "tests" && (exists(pkg, "tests/"+parts[1]+".rs") || exists(pkg, "tests/"+parts[1]+"/main.rs")):
		batch.flags = append(batch.flags, "--test="+parts[1])
	case parts[0] == "src" && len(parts) > 1 && !slices.Contains([]string{"lib", "main", "bin"}, parts[1]):
		batch.module = strings.Join(parts[1:], "::") + "::"
	}
	return batch
}

// removeNewLockFiles returns a function that removes the Cargo.lock which cargo writes for a project that has none.
func removeNewLockFiles(s *session) func() {
	lacking := slices.DeleteFunc(Upwards(s.dir, s.Top), func(dir string) bool { return !exists(dir, "Cargo.toml") || exists(dir, "Cargo.lock") })
	return func() {
		for _, dir := range lacking {
			_ = os.Remove(filepath.Join(dir, "Cargo.lock")) // only the workspace gets one
		}
	}
}

// useOwnCargoBuild builds outside the tree, in a folder that no other worktree
// uses. Cargo goes by file times, so in a shared one it runs another tree's build.
func (s *session) useOwnCargoBuild() error {
	dir, err := s.BuildFolder(s.dir)
	s.env = s.env.With("CARGO_TARGET_DIR="+dir, "CARGO_BUILD_BUILD_DIR="+dir)
	return err
}

// sharesCargoBuild reports whether cargo, if a command starts it, could build in a folder that is not this tree's own.
func (s *session) sharesCargoBuild() bool {
	if s.env.Get("CARGO_TARGET_DIR")+s.env.Get("CARGO_BUILD_TARGET_DIR")+s.env.Get("CARGO_BUILD_BUILD_DIR") != "" {
		return true
	}
	manifests := s.find(s.Top, named("Cargo.toml"))
	if len(manifests) == 0 {
		return false
	}
	homes := []string{s.env.Get("CARGO_HOME"), filepath.Join(s.env.Get("HOME"), ".cargo")}
	for _, dir := range Upwards(s.dir, "/") {
		homes = append(homes, filepath.Join(dir, ".cargo"))
	}
	for _, home := range homes {
		if filepath.IsAbs(home) && setsBuildFolder().MatchString(textOf(home, "config.toml")+textOf(home, "config")) {
			return true
		}
	}
	return slices.ContainsFunc(manifests, func(manifest string) bool {
		_, err := os.Readlink(filepath.Join(s.Top, path.Dir(manifest), "target"))
		return err == nil
	})
}

var setsBuildFolder = lazy.Regexp(`(?m)^[^#\n]*\b(target|build)-dir\s*=`)
