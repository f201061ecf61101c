package prepare

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// extras are what a source checkout holds beyond its HEAD. A folder's name ends in a slash.
type extras struct {
	root                       string
	ignored, untracked, edited []string
}

// read adds what is in the checkout, or in its submodule in the folder below.
func (s *extras) read(ctx context.Context, g git.Git, below string) error {
	lines, err := g.In(filepath.Join(s.root, below)).Fields(ctx, "status", "--porcelain=1", "-z", "--no-renames",
		"--untracked-files=normal", "--ignored=matching", "--ignore-submodules=dirty")
	for _, line := range lines {
		name := strings.TrimPrefix(below+"/", "/") + line[3:]
		switch line[:2] {
		case "!!":
			s.ignored = append(s.ignored, name)
		case "??":
			s.untracked = append(s.untracked, name)
		default:
			s.edited = append(s.edited, name)
		}
	}
	return err
}

func (s *extras) readSubmodules(ctx context.Context, g git.Git, submodules []string) {
	for _, name := range submodules {
		if files.Exists(filepath.Join(s.root, name, ".git")) {
			_ = s.read(ctx, g, name) // nothing is copied from one that git cannot read
		}
	}
}

// wholeFolders is ignored, except that a folder which ignores its own content
// is named once. Git lists such a one, as a virtual environment is, entry by entry.
func (s extras) wholeFolders() []string {
	var folders []string
	for _, name := range s.ignored {
		if path.Base(name) == ".gitignore" && name != ".gitignore" && ignoresAll(filepath.Join(s.root, name)) {
			folders = append(folders, path.Dir(name)+"/")
		}
	}
	others := slices.DeleteFunc(slices.Clone(s.ignored), func(name string) bool { return withinAny(name, folders) })
	return slices.Concat(others, folders)
}

func ignoresAll(file string) bool {
	return slices.Contains(strings.Fields(string(readFile(file))), "*")
}

// outsideGit is everything that a new checkout does not get from git, with no slash at the end.
func (s extras) outsideGit() []string {
	names := slices.Concat(s.wholeFolders(), s.untracked)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, "/")
	}
	return names
}
