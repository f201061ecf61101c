package runner

import (
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

const makeLabel = "make test"

var makefiles = []string{"GNUmakefile", "makefile", "Makefile"} // in make's own order

var _ = register(&runner{name: "make", markers: makefiles, find: findMake, lastResort: true, run: runMake})

func findMake(f folder) []Project {
	rules := readRules(textOf(f.dir, makefileIn(f.dir)))
	if rules["test"] == nil {
		return nil
	}
	return []Project{{label: makeLabel, delegates: onlyDelegates(rules, "test")}}
}

func makefileIn(dir string) string {
	return makefiles[max(0, slices.IndexFunc(makefiles, func(name string) bool { return exists(dir, name) }))]
}

func runMake(s *session) (int, error) {
	s.noteWholeRun()
	// An old file or folder named "test" must not count as a finished target.
	argv := []string{"make", "test"}
	if exists(s.dir, "test") && !phonyTest().MatchString(textOf(s.dir, makefileIn(s.dir))) {
		argv = append(argv, "--always-make")
	}
	s.env = s.env.Without("MAKEFLAGS", "MFLAGS", "MAKELEVEL") // a calling make's -n or -i is not for this one
	return runAsOneTest(s, makefileIn(s.dir), argv, "Install make, then run again.")
}

type rule struct{ needs, recipe []string }

var (
	ruleLine  = lazy.Regexp(`^([^\s:=#][^:=#]*)::?([^=#;]*)(?:;(.*)|#.*)?$`)
	phonyTest = lazy.Regexp(`(?m)^\.PHONY\s*:.*\btest(\s|$)`)
	// startsTests matches a command that only does what the lane does for the projects that it finds.
	startsTests = lazy.Regexp(`^[@\s(]*(echo\b.*|cd \S+|(go|\$\(GO\)|cargo|bun|npm|pnpm|yarn|\$\(MAKE\) -C|make -C) (.* )?test( .*)?|((uv|poetry) run |python3? -m |npx )?(pytest|vitest|jest)\b.*)\)?\s*$`)
)

// readRules reads the plain rules of a Makefile.
func readRules(text string) map[string]*rule {
	rules := map[string]*rule{}
	var open []*rule
	for line := range strings.SplitSeq(strings.ReplaceAll(text, "\\\n", " "), "\n") {
		recipe, isRecipe := strings.CutPrefix(line, "\t")
		match := ruleLine().FindStringSubmatch(strings.TrimRight(line, "\r"))
		if match != nil {
			open, recipe, isRecipe = nil, match[3], match[3] != ""
			for target := range strings.FieldsSeq(match[1]) {
				if rules[target] == nil {
					rules[target] = &rule{}
				}
				rules[target].needs = append(rules[target].needs, strings.Fields(match[2])...)
				open = append(open, rules[target])
			}
		}
		if isRecipe {
			for _, r := range open {
				r.recipe = append(r.recipe, strings.Split(strings.ReplaceAll(recipe, ";", "&&"), "&&")...)
			}
		}
	}
	return rules
}

// onlyDelegates reports whether a target, with all that it needs, only starts known runners. In doubt, it does more.
func onlyDelegates(rules map[string]*rule, target string) bool {
	seen := map[string]bool{}
	for pending := []string{target}; len(pending) > 0; pending = pending[1:] {
		r := rules[pending[0]]
		if r == nil || slices.ContainsFunc(r.recipe, func(command string) bool { return !startsTests().MatchString(command) }) {
			return false
		}
		if !seen[pending[0]] {
			seen[pending[0]] = true
			pending = append(pending, r.needs...)
		}
	}
	return true
}
