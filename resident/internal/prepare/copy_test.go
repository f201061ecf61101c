package prepare

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"

	"github.com/bedsit-dev/bedsit/frame/files"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A clone, as macOS makes one, is mended in place. cp stands in for it, so that this runs on Linux too.
func TestACloneAndACopyOfAVirtualEnvironmentAreRelocatedAlike(t *testing.T) {
	t.Parallel()
	source, dir := gittest.Dir(t), filepath.Join(gittest.Dir(t), "my work")
	const site = "lib/python3.12/site-packages/"
	contents := map[string][2]string{
		"pyvenv.cfg":                           {"command = python -m venv SOURCE/.venv", "command = python -m venv DIR/.venv"},
		"bin/activate":                         {"VIRTUAL_ENV=SOURCE/.venv\n", "VIRTUAL_ENV='DIR/.venv'\n"},
		"bin/tool":                             {"#!SOURCE/.venv/bin/python\nrun()", "#!/bin/sh\n'''exec' 'DIR/.venv'/bin/python \"$0\" \"$@\"\n' '''\nrun()"},
		"bin/binary":                           {"\x00SOURCE", "\x00SOURCE"},
		site + "app.pth":                       {"SOURCE/src\nSOURCE-lib\n", "DIR/src\nSOURCE-lib\n"},
		site + "__editable___app_finder.py":    {"{'app': 'SOURCE/app'}", "{'app': 'DIR/app'}"},
		site + "app.dist-info/direct_url.json": {`"file://SOURCE"`, `"` + fileURL(dir) + `"`},
	}
	paths := strings.NewReplacer("SOURCE", source, "DIR", dir)
	for name, text := range contents {
		gittest.Write(t, source, ".venv/"+name, paths.Replace(text[0]))
	}
	gittest.Write(t, source, ".venv/src/dep/.git", "gitdir: "+source)
	must(t, os.Symlink(source+"/.venv/lib", source+"/.venv/lib64"))
	c := &copier{relocation: relocationOf(item{source: source, name: ".venv", installed: true}, dir, "")}

	copied, cloned := filepath.Join(t.TempDir(), "copy"), filepath.Join(t.TempDir(), "clone")
	must(t, c.copyTree(t.Context(), copied))
	must(t, exec.Command("cp", "-RP", c.from, cloned).Run())
	must(t, walk(t.Context(), cloned, func(name string, kind fs.FileMode) error { return c.mend(filepath.Join(cloned, name), name, kind) }))
	for _, top := range []string{copied, cloned} {
		for name, text := range contents {
			got, want := string(readFile(filepath.Join(top, name))), paths.Replace(text[1])
			if got != want {
				t.Errorf("%s/%s holds %q, want %q", top, name, got, want)
			}
		}
		target, _ := os.Readlink(top + "/lib64")
		if target != "lib" || files.Exists(top+"/src/dep/.git") {
			t.Errorf("%s still leads to the source: lib64 is %q", top, target)
		}
	}
}

func TestSpaceIsCheckedBeforeWriting(t *testing.T) {
	t.Parallel()
	source := gittest.Dir(t)
	gittest.Write(t, source, "node_modules/dep/big", strings.Repeat("x", 2<<20))
	c := &copier{relocation: relocation{name: "node_modules", from: source + "/node_modules"}}
	measure := func() (int64, error) { return c.measure(t.Context()) }
	must(t, checkSpace(reserve+3<<20, measure))
	err := checkSpace(reserve+1<<20, measure)
	if err == nil || !strings.Contains(err.Error(), "needs 34 MiB") {
		t.Fatalf("got %v", err)
	}
}
