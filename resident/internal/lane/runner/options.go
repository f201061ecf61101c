package runner

import (
	"path"
	"slices"
	"strings"
)

// An option is a flag with its value, or with no name an argument that is no flag.
type option struct {
	name  string
	words []string
}

type options []option

// parseOptions splits a runner's arguments. Valued lists, with spaces between, the flags
// whose value may be the next word. One that ends in "..." takes all the words up to the next flag.
func parseOptions(args []string, valued string) (list options) {
	flags := strings.Fields(valued)
	for len(args) > 0 {
		o, n := option{}, 1
		if isFlag(args[0]) {
			o.name, _, _ = strings.Cut(args[0], "=")
			n += countValues(args[0], args[1:], flags)
		}
		o.words, args = args[:n], args[n:]
		list = append(list, o)
	}
	return list
}

func isFlag(word string) bool { return strings.HasPrefix(word, "-") }

// countValues returns how many of the words after a flag belong to it.
func countValues(flag string, rest, valued []string) int {
	free := slices.IndexFunc(rest, isFlag)
	if free < 0 {
		free = len(rest)
	}
	switch {
	case free == 0 || slices.Contains(valued, flag+"..."):
		return free
	case slices.Contains(valued, flag) || rest[0] == "true" || rest[0] == "false":
		return 1
	}
	return 0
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

// turnsOn reports whether a switch is given, and not as false.
func (list options) turnsOn(name string) bool {
	return slices.ContainsFunc(list, func(o option) bool { return o.name == name && !strings.HasSuffix(o.words[len(o.words)-1], "false") })
}

func (list options) paths() []string { return list.without("-*").words() }

func (list options) words() (words []string) {
	for _, o := range list {
		words = append(words, o.words...)
	}
	return words
}
