package runner

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	maxFilterValues = 1000
	maxFilterBytes  = 64 << 10
	maxPathBytes    = 4096
)

// A Filter narrows a run. All its parts must hold.
type Filter struct {
	Files   []string // relative to the root by the time they reach a runner
	Name    string
	Project string
	Tags    []string // each is "a", "!a" or "a|b"
}

// Empty reports whether the filter leaves the whole suite.
func (f Filter) Empty() bool {
	return len(f.Files) == 0 && f.Name == "" && f.Project == "" && len(f.Tags) == 0
}

// Check refuses a value that a runner could take for a flag or for more than one value.
func (f Filter) Check() error {
	all := slices.Concat(f.Files, f.Tags, []string{f.Name, f.Project})
	if len(all)-2 > maxFilterValues || len(strings.Join(all, "")) > maxFilterBytes {
		return frame.Invalidf("files", "the filters exceed %d values or %d KiB; name a folder instead", maxFilterValues, maxFilterBytes>>10)
	}
	for _, part := range []struct {
		field  string
		values []string
	}{{"files", f.Files}, {"name", []string{f.Name}}, {"project", []string{f.Project}}, {"tags", f.Tags}} {
		for _, value := range part.values {
			if strings.HasPrefix(value, "-") || strings.ContainsFunc(value, unicode.IsControl) {
				return frame.Invalidf(part.field, "%s: %q starts with a dash or holds a control character; a filter cannot add flags, which belong in the runner's own settings",
					part.field, safetext.Cut(value, 80))
			}
		}
	}
	if slices.ContainsFunc(f.Files, func(file string) bool { return file == "" || len(file) > maxPathBytes }) {
		return frame.Invalidf("files", "files holds a path that is empty or longer than %d bytes; leave it out", maxPathBytes)
	}
	for _, tag := range f.Tags {
		for choice := range strings.SplitSeq(tag, "|") {
			name := strings.TrimPrefix(choice, "!")
			if name == "" || strings.ContainsFunc(name, outsideTag) {
				return frame.Invalidf("tags", "%q is no tag; write a, !a or a|b, with letters, digits and _-.:/* in a name", safetext.Cut(tag, 80))
			}
		}
	}
	return nil
}

func outsideTag(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.:/*", r)
}

// tagExpression writes the tags with the words that pytest and Vitest share.
func (f Filter) tagExpression() string {
	words := strings.NewReplacer("|", " or ", "!", "not ")
	return "(" + words.Replace(strings.Join(f.Tags, ") and (")) + ")"
}

// allowsUntagged reports whether a test without tags meets every condition.
func (f Filter) allowsUntagged() bool {
	return !slices.ContainsFunc(f.Tags, func(tag string) bool { return !strings.Contains(tag, "!") })
}

// suffixOf returns what follows the path in a files value.
func suffixOf(file string) string {
	rest := file[len(PathOf(file)):]
	if rest == "..." {
		return "/..."
	}
	return rest
}

// Rebase returns a files value with another path in it.
func Rebase(file, path string) string { return path + suffixOf(file) }

// PathOf returns the path in a files value, without a test's id (a.py::test_b) or Go's "/...".
func PathOf(file string) string {
	path, _, _ := strings.Cut(file, "::")
	return strings.TrimSuffix(path, "...")
}

// selects reports whether a folder of a filter holds a path. Both are relative to one folder, which is ".".
func selects(folder, path string) bool {
	folder = filepath.Clean(folder)
	return folder == "." || files.Within(filepath.Clean(path), folder)
}
