package runner

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

var nodeMarks = &jsMarks{argsAt: nodeArgsAt, module: "node:test"}

var _ = register(&runner{
	name: "node", language: javaScript, js: nodeMarks, find: nodeMarks.findJS, run: runNode, only: nodeOnly, fileSuites: true,
})

func nodeArgsAt(words []string) int {
	i := slices.IndexFunc(words, func(word string) bool { return word == "node" || word == "tsx" })
	if i < 0 || !slices.Contains(words[i:], "--test") {
		return 0
	}
	return i + 1
}

// nodeOnly names the outermost test, since a subtest runs only if its parent does.
func nodeOnly(failures []Failure) Filter {
	if slices.ContainsFunc(failures, func(f Failure) bool { return f.Name == f.Suite }) {
		return Filter{Files: suitesOf(failures)}
	}
	return Filter{Files: suitesOf(failures), Name: anyOf(distinct(failures, func(f Failure) string {
		outermost, _, _ := strings.Cut(f.Name, " > ")
		return regexp.QuoteMeta(outermost)
	}))}
}

func runNode(s *session) (int, error) {
	argv, err := s.command("node")
	if err == nil {
		err = s.addPlugins("events.cjs", "node.cjs", "node-output.cjs")
	}
	if err != nil {
		return 0, err
	}
	own := parseOptions(s.project.call.args, "-r --require --import --loader --experimental-loader -C --conditions --env-file --env-file-if-exists --disable-warning --test-reporter --test-reporter-destination "+
		"--test-name-pattern --test-skip-pattern --test-timeout --test-concurrency --test-shard --test-coverage-include --test-coverage-exclude "+
		"--test-isolation --test-global-setup --test-coverage-lines --test-coverage-branches --test-coverage-functions").
		narrowedBy(s.filter, "--test-name-pattern").without("--test", "--watch*", "--test-reporter*")
	if s.Partial() {
		own = own.without("--experimental-test-coverage", "--test-coverage-*")
	}
	files, err := nodeFiles(s, own.paths())
	if err != nil {
		return 0, err
	}
	argv = slices.Concat(argv, own.without("").words(), []string{"--test", "--require=" + s.path("node-output.cjs"),
		"--test-reporter=spec", "--test-reporter-destination=stdout", "--test-reporter=" + s.path("node.cjs"), "--test-reporter-destination=stderr"})
	if s.filter.Name != "" {
		argv = append(argv, "--test-name-pattern="+s.filter.Name)
	}
	s.env = s.env.Without("NODE_TEST_CONTEXT") // with it, node takes itself for a test file's process
	status, err := s.exec(append(argv, files...), s.log, "Install Node.js 20 or newer.")
	if err != nil {
		return 0, err
	}
	return status, s.readEvents(status, nil)
}

// nodeTestName matches the files that node --test finds by itself.
var nodeTestName = lazy.Regexp(`([._-]test|(^|/)test(-[^/]*)?|(^|/)test/.*)\.[cm]?[jt]s$`)

// nodeFiles lists the files to run. Node can neither leave out a folder nor take one, so then they are listed for it.
func nodeFiles(s *session, own []string) (files []string, err error) {
	if len(own) > 0 {
		return s.expand(own), nil
	}
	targets, err := s.targets()
	if err != nil {
		return nil, err
	}
	foreign := s.foreign()
	if len(targets) == 0 && len(foreign) == 0 {
		return nil, nil
	}
	if len(targets) == 0 {
		targets = []string{"."}
	}
	for _, target := range targets {
		if !isFolder(filepath.Join(s.dir, target)) {
			files = append(files, target)
			continue
		}
		for _, file := range s.find(s.dir, isJSTest) {
			if nodeTestName().MatchString(file) && selects(target, file) && !withinAny(foreign, file) && exists(s.dir, file) {
				files = append(files, "./"+file)
			}
		}
	}
	if len(files) == 0 {
		return nil, errNoMatch
	}
	for i, file := range files {
		files[i] = strings.ReplaceAll(file, "[", "[[]") // node reads each as a pattern
	}
	return files, nil
}
