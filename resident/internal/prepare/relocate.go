package prepare

import (
	"bytes"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// relocation changes the paths in a copy, so that none leads to the checkout that it came from.
type relocation struct {
	name     string // of the item
	from, to string // the original, and where the copy will be used
	isVenv   bool
	// moves has the longest old path first.
	moves []move
}

type move struct{ old, new string }

// relocationOf is for a copy in the checkout dir. main may be "".
func relocationOf(it item, dir, main string) relocation {
	r := relocation{name: it.name, from: it.from(), to: filepath.Join(dir, it.name)}
	r.moves = []move{{r.from, r.to}, {it.source, dir}, {dir, dir}} // dir may lie inside the source
	if main != "" {
		r.moves = append(r.moves, move{main, dir})
	}
	r.isVenv = files.Exists(filepath.Join(r.from, "pyvenv.cfg"))
	// An environment knows itself by the path that it was made under, which may have had a link in it.
	match := activatedPath().FindSubmatch(readFile(filepath.Join(r.from, "bin", "activate")))
	if r.isVenv && match != nil {
		r.moves = append(r.moves, move{string(match[1]), r.to})
		root, ok := strings.CutSuffix(string(match[1]), "/"+it.name)
		if ok && root != "" && files.Same(root, it.source) {
			r.moves = append(r.moves, move{root, dir})
		}
	}
	slices.SortStableFunc(r.moves, func(a, b move) int { return len(b.old) - len(a.old) })
	return r
}

var activatedPath = lazy.Regexp(`(?m)^\s*(?:export )?VIRTUAL_ENV=["']?(/[^"'\n]+)["']?$`)

// leftOut is true for caches, which hold the source's paths, for what cannot
// be copied, and for a file .git, which would lead to the source's repository.
func (r relocation) leftOut(name string, kind fs.FileMode) bool {
	if kind&^(fs.ModeDir|fs.ModeSymlink) != 0 || path.Base(name) == ".git" && !kind.IsDir() {
		return true
	}
	return path.Base(r.name) == "node_modules" && slices.Contains([]string{".cache", ".vite", ".vite-temp", ".vitest", ".tmp"}, name)
}

// moved returns what stands in the new checkout for an absolute path. Outside the source that is the path itself.
func (r relocation) moved(path string) (string, bool) {
	for _, m := range r.moves {
		if within(path, m.old) {
			return m.new + path[len(m.old):], true
		}
	}
	return path, false
}

// link returns the target for the copy of a symbolic link.
func (r relocation) link(name, target string) string {
	old := filepath.Clean(target)
	if !filepath.IsAbs(target) {
		old = filepath.Join(filepath.Dir(filepath.Join(r.from, name)), target)
	}
	now, ok := r.moved(old)
	if !ok { // it may reach the source through another link
		folder, _ := filepath.EvalSymlinks(filepath.Dir(old)) // "" if it fails
		now, ok = r.moved(filepath.Join(folder, filepath.Base(old)))
	}
	if !ok {
		return old
	}
	relative, _ := filepath.Rel(filepath.Dir(filepath.Join(r.to, name)), now) // both are absolute
	return relative
}

// holdsPaths is true for the files in which package managers write absolute paths.
func (r relocation) holdsPaths(name string) bool {
	whole := "/" + path.Join(r.name, name)
	dir, base := path.Split(whole)
	if r.isVenv {
		isSite := strings.HasSuffix(dir, "/site-packages/")
		return name == "pyvenv.cfg" || path.Dir(name) == "bin" || base == "direct_url.json" ||
			isSite && matchesAny(base, "*.pth", "*.egg-link", "*editable*", "_*.py")
	}
	return strings.HasSuffix(dir, "/node_modules/.bin/") || strings.Contains(dir, "/node_modules/.prisma/") ||
		strings.HasSuffix(dir, "/node_modules/") && base[0] == '.' || strings.HasPrefix(base, ".pnp.") ||
		base == "go.work" || strings.HasSuffix(dir, "/.cargo/")
}

// maxText bounds the files in which paths are changed.
const maxText = 64 << 20

// rewrite changes the paths in the file at to, which is the copy of name. A changed
// file gets a new time, so that Python does not use what it compiled from the old one.
func (r relocation) rewrite(name, to string) error {
	if !r.holdsPaths(name) {
		return nil
	}
	info, err := os.Lstat(to)
	if err != nil || info.Size() > maxText {
		return err
	}
	old, err := os.ReadFile(to)
	if err != nil {
		return err
	}
	text := r.rewritten(old)
	if bytes.Equal(text, old) {
		return nil
	}
	return errors.Join(os.Remove(to), os.WriteFile(to, text, 0o600), os.Chmod(to, info.Mode().Perm()))
}

func (r relocation) rewritten(old []byte) []byte {
	if bytes.IndexByte(old, 0) >= 0 {
		return old
	}
	text := r.replacePaths(string(old))
	if strings.HasPrefix(path.Base(r.name), ".pnp.") {
		text = r.replaceYarnLocations(text)
	} else if r.isVenv && text != string(old) {
		text = r.mendScript(text)
	}
	return []byte(text)
}

// replacePaths replaces whole paths only: /a/app is not found in /a/app2 or in /b/a/app.
func (r relocation) replacePaths(text string) string {
	var moves []move
	for _, m := range r.moves {
		moves = append(moves, move{fileURL(m.old), fileURL(m.new)}, m)
	}
	moves = slices.DeleteFunc(moves, func(m move) bool { return !strings.Contains(text, m.old) })
	if len(moves) == 0 {
		return text
	}
	var out strings.Builder
	for at := 0; at < len(text); {
		found := slices.IndexFunc(moves, func(m move) bool {
			end := at + len(m.old)
			return strings.HasPrefix(text[at:], m.old) && (at == 0 || !inName(text[at-1])) && (end == len(text) || !inName(text[end]))
		})
		if found < 0 {
			out.WriteByte(text[at])
			at++
			continue
		}
		out.WriteString(moves[found].new)
		at += len(moves[found].old)
	}
	return out.String()
}

func fileURL(path string) string { return (&url.URL{Scheme: "file", Path: path}).String() }

// inName is true for a byte that would continue a file's name.
func inName(b byte) bool {
	return b >= 0x80 || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z' || strings.IndexByte("._-+@~%", b) >= 0
}

// mendScript does what pip and venv do for an environment whose path is too
// long for the first line of a script, or has a space in it.
func (r relocation) mendScript(text string) string {
	const maxShebang = 127
	text = strings.ReplaceAll(text, "VIRTUAL_ENV="+r.to+"\n", "VIRTUAL_ENV="+shellquote.Join(r.to)+"\n")
	line, rest, _ := strings.Cut(text, "\n")
	after, ok := strings.CutPrefix(line, "#!"+r.to+"/")
	isPlain := shellquote.Join(r.to) == r.to
	if !ok {
		// A script that starts through the shell already may name its interpreter without quotes.
		if !isPlain {
			text = strings.Replace(text, "'''exec' "+r.to+"/", "'''exec' "+shellquote.Join(r.to)+"/", 1)
		}
		return text
	}
	if len(line) <= maxShebang && isPlain {
		return text
	}
	return "#!/bin/sh\n'''exec' " + shellquote.Join(r.to) + "/" + after + " \"$0\" \"$@\"\n' '''\n" + rest
}

// Yarn's Plug'n'Play finds its cache, which is in the user's home, by paths relative to the
// project. In a virtual path, the number stands for that many steps up from the folder .yarn.
var (
	yarnLocation = lazy.Regexp(`"packageLocation": *"(\.\./[^"]*|\./\.yarn/__virtual__/[^"]*)"`)
	yarnVirtual  = lazy.Regexp(`^(\./\.yarn/__virtual__/[^/]+)/(\d{1,3})/(.*)$`)
)

func (r relocation) replaceYarnLocations(text string) string {
	// again returns the way from the folder below of the new project to where location leads from that of the old one.
	again := func(below, location string) string {
		now, _ := r.moved(filepath.Join(filepath.Dir(r.from), below, location))
		relative, _ := filepath.Rel(filepath.Join(filepath.Dir(r.to), below), now) // both are absolute
		return relative + "/"
	}
	return yarnLocation().ReplaceAllStringFunc(text, func(field string) string {
		location := yarnLocation().FindStringSubmatch(field)[1]
		virtual := yarnVirtual().FindStringSubmatch(location)
		if virtual == nil {
			return strings.Replace(field, location, again("", location), 1)
		}
		steps, _ := strconv.Atoi(virtual[2]) // they are digits
		way := again(".yarn", strings.Repeat("../", steps)+virtual[3])
		return strings.Replace(field, location, virtual[1]+"/"+strconv.Itoa(strings.Count(way, "../"))+"/"+strings.ReplaceAll(way, "../", ""), 1)
	})
}
