package runner

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
)

// maxWalk bounds the search of a folder that git does not list, which could be a home folder.
const maxWalk = 50_000

// An Index lists the files of a working tree.
type Index struct {
	Top   string
	Files []string // sorted paths from the top
	Links []string // the committed symbolic links among them
	// Submodules are those whose files are not listed.
	Submodules []string
}

// Walk lists the files below root, for a folder that git does not list. It leaves
// out repositories, hidden folders, installed packages and the folders that skip picks.
func Walk(top, root string, skip func(dir string) bool) (Index, error) {
	index, seen := Index{Top: top}, 0
	err := filepath.WalkDir(root, func(file string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case seen > maxWalk:
			return frame.Invalidf("root", "%s is not tracked by git and holds more than %d files, too many to search for projects; give the project's own folder as root", root, maxWalk)
		case errors.Is(err, fs.ErrPermission) && file != root: // such as a container's data
		case err != nil:
			return frame.Invalidf("root", "cannot search %s for projects: %v", root, err)
		case file == root:
		case !entry.IsDir():
			index.Files = append(index.Files, relative(top, file))
		case entry.Name()[0] == '.' || isInstalled(entry.Name()) || exists(file, ".git") || exists(file, "CACHEDIR.TAG") || skip(file):
			return fs.SkipDir
		}
		return nil
	})
	slices.Sort(index.Files)
	return index, err
}

// Glance lists only the files near the top of dir, which is enough to tell whether it is a project.
func Glance(dir string) Index {
	files := slices.Concat(glob(dir, "*"), glob(dir, "test*/*"), glob(dir, "test*/*/*"), glob(dir, "src/*/tests/*"))
	slices.Sort(files)
	return Index{Top: dir, Files: files}
}

// Below returns the files in and below dir, as paths from the top.
func (x Index) Below(dir string) []string {
	folder := relative(x.Top, dir)
	if folder == "." {
		return x.Files
	}
	first, _ := slices.BinarySearch(x.Files, folder+"/")
	end, _ := slices.BinarySearch(x.Files, folder+"0") // "0" follows "/"
	return x.Files[first:end]
}

// find returns the files below dir that match, as paths from dir, without installed packages.
func (x Index) find(dir string, match func(file string) bool) []string {
	var files []string
	prefix := relative(x.Top, dir) + "/"
	for _, file := range x.Below(dir) {
		file = strings.TrimPrefix(file, prefix)
		if match(file) && !hasFolder(file, isInstalled) {
			files = append(files, file)
		}
	}
	return files
}

func named(name string) func(file string) bool {
	return func(file string) bool { return strings.HasSuffix(file, name) && path.Base(file) == name }
}

// hasFolder reports whether one of the folders on the way to file matches.
func hasFolder(file string, match func(name string) bool) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(file), "/"), match)
}

func isInstalled(name string) bool {
	return name == "node_modules" || name == "site-packages" || name == ".venv" || name == ".tox"
}

// holdsSamples is true for the usual names of folders whose projects are not the repository's to test.
func holdsSamples(name string) bool {
	isTemplate := strings.Contains(name, "{{")
	return isTemplate || slices.Contains([]string{"testdata", "fixtures", "fixture", "__fixtures__", "test-fixtures", "vendor", "third_party", "third-party"}, name)
}

// LooksVendored is true if a folder's path has one of the names that are usual for copies of libraries.
// Projects use some of them for their own code too, so it is only one sign.
func LooksVendored(folder string) bool {
	return slices.ContainsFunc(strings.Split(folder, "/"), func(name string) bool {
		return holdsSamples(name) || slices.Contains([]string{"external", "extern", "deps", "thirdparty", "3rdparty", "vendored", "subprojects"}, name)
	})
}

// relative returns the path from dir to file. Both are absolute.
func relative(dir, file string) string {
	inside, _ := filepath.Rel(dir, file) // cannot fail for absolute paths
	return inside
}

func absolute(dir, file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(dir, file)
}

func withinAny(dirs []string, file string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return files.Within(file, dir) })
}
