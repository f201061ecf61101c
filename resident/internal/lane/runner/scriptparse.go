package runner

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
)

// A call is one command of a test script that starts a known runner.
type call struct {
	marks *jsMarks
	text  string
	env   []string // NAME=value, not yet expanded
	// program is the command as far as the runner's name, with any wrapper, and args is the rest.
	program, args []string
	// before and after are the script's other commands.
	before, after []string
}

// A script is a package's test script, taken apart as far as that is safe.
type script struct {
	text  string
	calls []call
	// delegates is true if it starts the tests of other packages, and steps are its other commands.
	delegates bool
	steps     []string
}

// runsWhole is true if the script is a real one that only its package manager can run.
func (s script) runsWhole() bool { return s.text != "" && len(s.calls) == 0 && !s.delegates }

var (
	// placeholder matches what npm init writes, and the like.
	placeholder = lazyRegexp(`^\s*((echo\b[^&|;]*|true|:|exit 0)\s*((&&|;)\s*exit \d\s*)?)?$`)
	// needsShell matches what makes a list of commands more than one after the other.
	needsShell  = lazyRegexp("[|;&<>(){}`\n]|^\\s*(cd|export|source|set|\\.) ")
	quoted      = lazyRegexp(`'[^']*'|"[^"$]*"`)
	assignment  = lazyRegexp(`^\w+=`)
	runsScript  = lazyRegexp(`^(?:(?:npm|pnpm|yarn|bun) run(?: -s| --silent)?|pnpm|yarn) ([\w:.-]+)$`)
	runsOthers  = lazyRegexp(`^(npx |pnpm |yarn |bunx )?(turbo|lerna|nx) |^(npm|pnpm|yarn|bun) (.* )?(-ws?|--workspaces?|workspaces?|-r|--recursive|--filter|-F|--prefix|-C)\b`)
	namesTests  = lazyRegexp(`[ =]test( |$)`)
	hasVariable = lazyRegexp(`\$\w`)
)

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

func readScript(m manifest) script {
	s := script{text: m.Scripts["test"]}
	if placeholder().MatchString(s.text) {
		return script{}
	}
	commands, ok := commandsOf(m.Scripts, "test", nil)
	if !ok {
		return s
	}
	for _, command := range commands {
		if runsOthers().MatchString(command) && namesTests().MatchString(command) {
			s.delegates = true
		} else if c, ok := parseCall(command); ok {
			c.before, s.steps = s.steps, nil
			s.calls = append(s.calls, c)
		} else {
			s.steps = append(s.steps, command)
		}
	}
	if len(s.calls) > 0 {
		s.calls[len(s.calls)-1].after = s.steps
	}
	return s
}

// commandsOf lists what a script runs, with its pre and post scripts and the scripts that it calls.
// It fails if that is more than a list joined by &&.
func commandsOf(scripts map[string]string, name string, callers []string) (commands []string, ok bool) {
	const maxCommands = 100
	if slices.Contains(callers, name) {
		return nil, false
	}
	for _, text := range []string{scripts["pre"+name], scripts[name], scripts["post"+name]} {
		parts := strings.Split(text, "&&")
		if slices.ContainsFunc(parts, isComplex) {
			if text == scripts[name] {
				return nil, false
			}
			parts = []string{text}
		}
		for _, command := range parts {
			command = strings.TrimSpace(command)
			if match := runsScript().FindStringSubmatch(command); match != nil && scripts[match[1]] != "" {
				if inner, ok := commandsOf(scripts, match[1], append(callers, name)); ok {
					commands = append(commands, inner...)
					continue
				}
			}
			if command != "" {
				commands = append(commands, command)
			}
		}
	}
	return commands, len(commands) <= maxCommands
}

func isComplex(command string) bool {
	_, err := shellquote.Split(command)
	return err != nil || needsShell().MatchString(quoted().ReplaceAllString(command, "x"))
}

func parseCall(command string) (call, bool) {
	c := call{text: command}
	words, _ := shellquote.Split(command) // isComplex checks it
	if len(words) == 0 || isComplex(command) || words[0] == "echo" {
		return c, false
	}
	// These only set variables or find a package's programs, which the lane does itself.
	for len(words) > 1 {
		switch {
		case assignment().MatchString(words[0]):
			c.env, words = append(c.env, words[0]), words[1:]
			continue
		case slices.Contains([]string{"cross-env", "env", "npx"}, words[0]) && !strings.HasPrefix(words[1], "-"):
			words = words[1:]
			continue
		}
		break
	}
	if slices.ContainsFunc(words, hasVariable().MatchString) || slices.Contains([]string{"npm", "concurrently", "docker", "run-s", "run-p", "npm-run-all"}, words[0]) {
		return c, false
	}
	for _, r := range runners {
		if r.js == nil {
			continue
		}
		if at := r.js.argsAt(words); at > 0 {
			c.marks, c.program, c.args = r.js, words[:at], words[at:]
			return c, true
		}
	}
	return c, false
}

// afterProgram is argsAt for a runner that is a package's program, or that program's own file.
func afterProgram(name string) func(words []string) int {
	return func(words []string) int {
		for i, word := range words {
			isProgram := word == name && (i == 0 || words[i-1] == "--" || !strings.HasPrefix(words[i-1], "-"))
			if isProgram || strings.Contains(word, "node_modules/") && strings.TrimSuffix(path.Base(word), path.Ext(word)) == name {
				return i + 1
			}
		}
		return 0
	}
}

// An option is a flag with its value, or with no name an argument that is no flag.
type option struct {
	name  string
	words []string
}

type options []option

// parseOptions splits a runner's arguments. Valued lists, with spaces between, the flags whose value may be the next word.
func parseOptions(args []string, valued string) (list options) {
	for len(args) > 0 {
		o, n := option{}, 1
		if strings.HasPrefix(args[0], "-") {
			o.name, _, _ = strings.Cut(args[0], "=")
			if len(args) > 1 && slices.Contains(strings.Fields(valued), args[0]) {
				n = 2
			}
		}
		o.words, args = args[:n], args[n:]
		list = append(list, o)
	}
	return list
}

// without drops the options whose names match one of the patterns. The empty pattern drops the paths.
func (list options) without(patterns ...string) options {
	return slices.DeleteFunc(slices.Clone(list), func(o option) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := path.Match(pattern, o.name) // the patterns are constants
			return matched
		})
	})
}

// narrowedBy drops the script's own paths and name patterns where the filter brings others.
func (list options) narrowedBy(f Filter, nameFlags ...string) options {
	if len(f.Files) > 0 {
		list = list.without("")
	}
	if f.Name != "" {
		list = list.without(nameFlags...)
	}
	return list
}

func (list options) has(pattern string) bool { return len(list.without(pattern)) < len(list) }

func (list options) paths() []string { return list.without("-*").words() }

func (list options) words() (words []string) {
	for _, o := range list {
		words = append(words, o.words...)
	}
	return words
}
