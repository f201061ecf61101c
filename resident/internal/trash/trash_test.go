package trash

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantFile(t *testing.T, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func TestRestoreNeverOverwrites(t *testing.T) {
	bin, folder, outside := At(t.TempDir()), t.TempDir(), t.TempDir()
	for _, name := range []string{"taken", "d/taken", "d/free", "linked/n", "repo/HEAD", "repo/objects/o", "repo/refs/r"} {
		gittest.Write(t, folder, name, "old")
	}
	id := must(bin.PutFolder(Origin{From: folder}, folder))
	for _, name := range []string{"taken", "d/taken", "repo/HEAD"} {
		gittest.Write(t, folder, name, "new")
	}
	must(0, os.Symlink(outside, filepath.Join(folder, "linked")))

	kept := must(bin.Restore(id, "")).Kept
	if !slices.Equal(kept, []string{"d/taken", "linked/", "repo/", "taken"}) {
		t.Errorf("kept %q", kept)
	}
	wantFile(t, folder, "d/taken", "new")
	wantFile(t, folder, "d/free", "old")
	if _, err := bin.Restore(id, filepath.Join(bin.files(id), "d")); frame.CodeOf(err) != frame.Invalid {
		t.Errorf("restoring into itself gave %v", err)
	}
	must(bin.Restore(id, outside))
	wantFile(t, outside, "d/taken", "old")
	if left := must(os.ReadDir(bin.root)); len(left) != 0 {
		t.Errorf("the trash still has %v", left)
	}
}

func TestEmptyDeletesOnlyWhatItIsTold(t *testing.T) {
	home := t.TempDir()
	bin := At(home)
	put := func() string {
		folder := t.TempDir()
		gittest.Write(t, folder, "d/n", "")
		must(0, os.Truncate(filepath.Join(folder, "d/n"), largeBytes/2))
		must(0, os.Chmod(filepath.Join(folder, "d"), 0o500))
		return must(bin.PutFolder(Origin{}, folder))
	}
	first, second := put(), put()
	gittest.Write(t, home, "files/n", "not trash")
	for _, id := range []string{"", "..", "nothing", first + "/../.."} {
		if _, err := bin.Empty(frame.TrashEmpty{IDs: []string{first, id}}); frame.CodeOf(err) != frame.Invalid {
			t.Errorf("%q gave %v", id, err)
		}
	}
	must(bin.Empty(frame.TrashEmpty{DryRun: true}))
	must(bin.Empty(frame.TrashEmpty{OlderThan: 3600}))
	must(0, os.Remove(bin.labelPath(second))) // a lost label hides no files
	if !strings.Contains(bin.Warning(), "1.0 GiB") {
		t.Errorf("the warning is %q", bin.Warning())
	}
	must(bin.Empty(frame.TrashEmpty{IDs: []string{first}}))
	if list := must(bin.List()); list.Count != 1 || list.Entries[0].ID != second || bin.Warning() != "" {
		t.Errorf("the trash has %+v", list)
	}
	must(bin.Empty(frame.TrashEmpty{}))
}

func TestTrashOnAnotherFileSystem(t *testing.T) {
	folder := t.TempDir()
	home, err := os.MkdirTemp("/dev/shm", "trash")
	if err != nil {
		t.Skip("there is no second file system:", err)
	}
	t.Cleanup(func() { _, _ = RemoveAll(home), RemoveAll(folder) })
	gittest.Write(t, folder, "d/sealed/n", "work")
	must(0, os.Symlink("sealed/n", filepath.Join(folder, "d/link")))
	must(0, syscall.Mkfifo(filepath.Join(folder, "d/pipe"), 0o600))
	must(0, os.Chmod(filepath.Join(folder, "d/sealed/n"), 0o751))
	must(0, os.Chmod(filepath.Join(folder, "d/sealed"), 0))
	bin := At(home)
	id := must(bin.PutFolder(Origin{From: folder}, folder))
	if files.Exists(folder) {
		t.Error("the original is still there")
	}
	gittest.Write(t, bin.root, unfinishedPrefix+"killed/half", "")
	must(0, os.MkdirAll(bin.files("killed"), 0o700))
	must(0, bin.RemoveUnfinished())
	must(bin.Restore(id, ""))
	must(0, os.Chmod(filepath.Join(folder, "d/sealed"), 0o700))
	wantFile(t, folder, "d/link", "work")
	if mode := must(os.Stat(filepath.Join(folder, "d/link"))).Mode(); mode != 0o751 || len(must(os.ReadDir(bin.root))) != 0 {
		t.Errorf("the mode is %v, and the trash has %v", mode, must(os.ReadDir(bin.root)))
	}
}
