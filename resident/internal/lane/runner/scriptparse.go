package runner

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame/lazy"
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
	placeholder = lazy.Regexp(`^\s*((echo\b([^&|;'"]|'[^']*'|"[^"]*")*|true|false|:|exit \d)\s*(&&|;|$)\s*)*$`)
	// needsShell matches what makes a list of commands more than one after the other.
	needsShell  = lazy.Regexp("[|;&<>(){}`\n]|\\$\\?|^\\s*((cd|export|source|set|exit|trap|if|for|while|until|case|\\.)( |$)|\\w+=\\S*\\s*$)")
	quoted      = lazy.Regexp(`'[^']*'|"[^"$]*"`)
	assignment  = lazy.Regexp(`^\w+=`)
	runsScript  = lazy.Regexp(`^(?:(?:npm|pnpm|yarn|bun) run(?: -s| --silent)?|pnpm|yarn) ([\w:.-]+)(?: --( .*))?$`)
	runsOthers  = lazy.Regexp(`^(npx |pnpm |yarn |bunx )?(turbo|lerna|nx) |^(npm|pnpm|yarn|bun) (.* )?(-ws?|--workspaces?|workspaces?|-r|--recursive|--filter|-F|--prefix|-C)\b`)
	namesTests  = lazy.Regexp(`[ =]test( |$)`)
	namesTasks  = lazy.Regexp(`^(.*?\b(?:turbo run |turbo |nx .*?(?:-t|--targets?)[ =]))(\w\S*(?: +\w\S*)*)(.*)$`)
	hasVariable = lazy.Regexp(`\$\w`)
)

// readScript reads the script "test". Some templates have only "test:unit", which counts if it starts a known runner.
func readScript(m manifest) script {
	s := parseScript(m, "test")
	if s.text != "" {
		return s
	}
	s = parseScript(m, "test:unit")
	if len(s.calls) == 0 {
		return script{}
	}
	return s
}

func parseScript(m manifest, name string) script {
	s := script{text: m.Scripts[name]}
	if placeholder().MatchString(s.text) {
		return script{}
	}
	commands, ok := commandsOf(m.Scripts, name, nil)
	if !ok {
		return s
	}
	for _, command := range commands {
		if startsOtherPackages(command) {
			s.delegates, s.steps = true, append(s.steps, otherTasks(command)...)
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
// It fails if that is more than a list joined by && or semicolons.
func commandsOf(scripts map[string]string, name string, callers []string) (commands []string, ok bool) {
	const maxCommands = 100
	if slices.Contains(callers, name) {
		return nil, false
	}
	for _, part := range []string{"pre" + name, name, "post" + name} {
		list, ok := splitList(scripts, scripts[part], append(callers, name))
		switch {
		case ok:
			commands = append(commands, list...)
		case part == name:
			return nil, false
		default:
			commands = append(commands, scripts[part])
		}
	}
	return commands, len(commands) <= maxCommands
}

func splitList(scripts map[string]string, text string, callers []string) (commands []string, ok bool) {
	groups := splitUnquoted(strings.TrimRight(text, "; "), ";")
	for i, group := range groups {
		var list []string
		for _, command := range splitUnquoted(group, "&&") {
			if isComplex(command) {
				return nil, false
			}
			list = append(list, inline(scripts, strings.TrimSpace(command), callers)...)
		}
		// A failure before a semicolon does not fail the script. That of a runner must count even so.
		if i < len(groups)-1 && len(list) > 0 && !slices.ContainsFunc(list, startsAnyTests) {
			list = []string{strings.Join(list, " && ") + " || true"}
		}
		commands = append(commands, list...)
	}
	return commands, true
}

// inline replaces a command that only runs another script with that script's commands.
func inline(scripts map[string]string, command string, callers []string) []string {
	if command == "" {
		return nil
	}
	match := runsScript().FindStringSubmatch(command)
	if match == nil || scripts[match[1]] == "" {
		return []string{command}
	}
	withArgs := maps.Clone(scripts)
	withArgs[match[1]] += match[2]
	if commands, ok := commandsOf(withArgs, match[1], callers); ok {
		return commands
	}
	return []string{command}
}

var anyQuoted = lazy.Regexp(`\\.|'[^']*'|"(\\.|[^"\\])*"`)

func splitUnquoted(text, separator string) (parts []string) {
	masked := anyQuoted().ReplaceAllStringFunc(text, func(quote string) string { return strings.Repeat("x", len(quote)) })
	start := 0
	for part := range strings.SplitSeq(masked, separator) {
		parts = append(parts, text[start:start+len(part)])
		start += len(part) + len(separator)
	}
	return parts
}

func startsOtherPackages(command string) bool {
	return runsOthers().MatchString(command) && namesTests().MatchString(command)
}

// otherTasks returns the command for what Turborepo or Nx is asked to do besides the task "test", if there is anything.
func otherTasks(command string) []string {
	match := namesTasks().FindStringSubmatch(command)
	if match == nil {
		return nil
	}
	all := strings.Fields(match[2])
	others := slices.DeleteFunc(slices.Clone(all), func(task string) bool { return task == "test" })
	if len(others) == 0 || len(others) == len(all) {
		return nil
	}
	return []string{match[1] + strings.Join(others, " ") + match[3]}
}

func startsAnyTests(command string) bool {
	_, isCall := parseCall(command)
	return isCall || startsOtherPackages(command)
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
		at := r.js.argsAt(words)
		if at > 0 {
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
