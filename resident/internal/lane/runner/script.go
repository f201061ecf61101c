package runner

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// scriptRunner runs a package's test script that starts no known runner.
var scriptRunner = register(&runner{
	name: "script", language: javaScript, markers: []string{"package.json"}, find: findScript, run: runScript,
})

// preparation runs what a workspace's test script does besides starting its packages' tests, such as a build.
var preparation = &runner{name: "script", run: func(*session) (int, error) { return 0, errNoMatch }}

func findScript(f folder) []Project {
	m := readManifest(f.dir)
	script := readScript(m)
	if script.text == "" && !m.broken {
		return nil
	}
	p := Project{label: packageManager(f.dir, f.Top) + " test"}
	switch {
	case m.broken || script.runsWhole(): // the package manager says what is wrong with a broken one
		return []Project{p}
	case script.delegates && len(script.calls) == 0:
		p.delegates, p.call.before = true, slices.Concat(script.steps, buildsBeforeTests(f.dir, script.text))
		return []Project{p}
	}
	return nil
}

// taskFile is what turbo.json and nx.json say about the order of tasks.
type taskFile struct {
	Tasks, Pipeline, TargetDefaults map[string]struct{ DependsOn []json.RawMessage }
}

// buildsBeforeTests returns the command for the tasks that Turborepo or Nx would run before the tests.
func buildsBeforeTests(dir, script string) (steps []string) {
	for _, tool := range [][2]string{{"turbo", "turbo run "}, {"nx", "nx run-many -t "}} {
		var file taskFile
		if !strings.Contains(script, tool[0]+" ") || readJSONC(dir, tool[0]+".json", &file) != nil {
			continue
		}
		var tasks []string
		for _, raw := range slices.Concat(file.Tasks["test"].DependsOn, file.Pipeline["test"].DependsOn, file.TargetDefaults["test"].DependsOn) {
			var task struct{ Target string }
			if json.Unmarshal(raw, &task.Target) != nil {
				_ = json.Unmarshal(raw, &task) // Nx also takes an object
			}
			name := strings.TrimPrefix(task.Target, "^")
			if name != "" && name != "test" && !slices.Contains(tasks, name) {
				tasks = append(tasks, name)
			}
		}
		if len(tasks) > 0 {
			steps = append(steps, tool[1]+shellquote.Join(tasks...))
		}
	}
	return steps
}

func packageManager(dir, top string) string {
	for _, dir := range Upwards(dir, top) {
		for _, manager := range [][2]string{{"pnpm", "pnpm-*.yaml"}, {"yarn", "yarn.lock"}, {"bun", "bun.lock*"}, {"npm", "package-lock.json"}} {
			if matches(dir, manager[1]) {
				return manager[0]
			}
		}
	}
	return "npm"
}

// managerSettings keep pnpm from installing into the tree first, and npm from looking for updates.
var managerSettings = []string{"pnpm_config_verify_deps_before_run=false", "npm_config_update_notifier=false"}

func runScript(s *session) (int, error) {
	manager := packageManager(s.dir, s.Top)
	s.noteWholeRun()
	s.env = s.env.With(managerSettings...)
	if s.env.Get("CI") == "" { // without it, react-scripts and others watch for changes
		s.env = s.env.With("CI=true")
	}
	return runAsOneTest(s, "package.json", []string{manager, "run", "test"}, "Install "+manager+", then run again.")
}

func (s *session) noteWholeRun() {
	if len(s.filter.Files) > 0 {
		s.report.Note(fmt.Sprintf("%s in %s cannot select files, so all of it ran.", s.project.name(), s.source.Folder))
	}
}

// usePackagePrograms gives the session the PATH that a package manager gives a script.
func (s *session) usePackagePrograms() {
	bins := strings.Join(s.binFolders(), ":") + ":"
	if !strings.HasPrefix(s.env.Get("PATH"), bins) {
		s.env = s.env.With("PATH="+bins+s.env.Get("PATH"), "npm_lifecycle_event=test").With(managerSettings...)
	}
}

// usesPlugAndPlay is true if Yarn has installed the packages without a node_modules. Only Yarn can then find them.
func (s *session) usesPlugAndPlay() bool {
	return slices.ContainsFunc(Upwards(s.dir, s.Top), func(dir string) bool { return exists(dir, ".pnp.cjs") })
}

// laterStepReadsCoverage is true if the script goes on to use the coverage files, which must then lie where it looks.
func (s *session) laterStepReadsCoverage() bool {
	return !s.Partial() && slices.ContainsFunc(s.project.call.after, namesCoverage().MatchString)
}

var namesCoverage = lazy.Regexp(`(?i)cover(age|alls)|codecov|lcov|istanbul|\bnyc\b`)

// keepNodeCaches links the caches that Node, tsx and a Jest started by a script keep in TMPDIR to a lasting
// folder of this worktree's. In a new TMPDIR, each run would compile everything again.
func (s *session) keepNodeCaches() error {
	if !s.project.runner.owns(".js") && (!s.mayUse(".js") || !exists(s.dir, "package.json")) {
		return nil
	}
	lasting, err := s.BuildFolder(s.Top)
	if err != nil {
		return err
	}
	uid := int64(os.Getuid())
	for _, name := range []string{"node-compile-cache", "jest_" + strconv.FormatInt(uid, 36), "tsx-" + strconv.FormatInt(uid, 10)} {
		if err := os.MkdirAll(filepath.Join(lasting, name), 0o700); err != nil {
			return err
		}
		_ = os.Symlink(filepath.Join(lasting, name), filepath.Join(s.guard.Temp, name)) // an earlier project may have made it
	}
	return nil
}

// runSteps runs commands of the test script, as far as they succeed.
func (s *session) runSteps(steps []string) error {
	for _, step := range steps {
		s.usePackagePrograms()
		argv := []string{"/bin/sh", "-c", step}
		if s.usesPlugAndPlay() {
			argv = []string{"yarn", "exec", step}
		}
		status, err := s.exec(argv, s.log, "")
		if err != nil {
			return err
		}
		if status != 0 {
			return fmt.Errorf("`%s`, a step of the test script, exited with status %d", step, status)
		}
	}
	return nil
}

// command returns the start of the command for a JavaScript runner: as the
// project's script has it, or else the given one. It sets the script's variables.
func (s *session) command(usual ...string) ([]string, error) {
	c, name := s.project.call, s.project.runner.js.dependency
	s.usePackagePrograms()
	for _, pair := range c.env {
		s.env = s.env.With(os.Expand(pair, s.env.Get))
	}
	argv := slices.Clone(c.program)
	if len(argv) == 0 {
		argv = usual
	}
	switch {
	case argv[0] == name:
		return s.packageProgram(name)
	case s.usesPlugAndPlay():
		return append([]string{"yarn", "exec"}, argv...), nil
	}
	return argv, nil
}

// packageProgram returns the command for a program of this tree's packages.
func (s *session) packageProgram(name string) ([]string, error) {
	if s.usesPlugAndPlay() && readManifest(s.dir).needs(name) {
		return []string{"yarn", "run", "--binaries-only", name}, nil
	} else if s.usesPlugAndPlay() {
		return []string{"yarn", "run", "--binaries-only", "--top-level", name}, nil
	}
	for _, dir := range s.binFolders() {
		program := filepath.Join(dir, name)
		if _, err := os.Lstat(program); err != nil {
			continue
		}
		if s.counterpart(program) != "" {
			return nil, wrongTree(program, program, "This tree needs a node_modules of its own. "+s.installAdvice())
		}
		return []string{program}, nil
	}
	return nil, s.missing(name+" is not installed in this working tree.", s.installAdvice())
}

// expand does for the script's paths what its shell would: it replaces the patterns that are not quoted.
func (s *session) expand(paths []string) (expanded []string) {
	for _, path := range paths {
		names := glob(s.dir, filepath.Clean(path))
		if len(names) == 0 || !strings.ContainsAny(path, "*?[") || !strings.Contains(s.project.call.text, " "+path) {
			expanded = append(expanded, path)
			continue
		}
		for _, name := range names {
			expanded = append(expanded, "./"+name)
		}
	}
	return expanded
}
