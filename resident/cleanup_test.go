package resident_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func (w *worktreeRig) cleaned(args ...string) (cleaned frame.Cleaned) {
	w.T.Helper()
	rig.Must(w.T, json.Unmarshal([]byte(w.OK(append(args, "--json")...)), &cleaned))
	return cleaned
}

// withScratch mounts a session that has written five bytes to its scratch folder.
func (w *worktreeRig) withScratch(role string) *rig.Agent {
	agent := w.Mounted(fake.Command{Role: role, Session: "of-" + role})
	gittest.Write(w.T, agent.Welcome.Scratch, "deep/notes", "notes")
	return agent
}

func (w *worktreeRig) end(agent *rig.Agent) {
	agent.Kill()
	w.AwaitState(agent.Welcome.Role, frame.Offline)
}

func TestGCTakesOnlyTheScratchOfEndedSessions(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	live, released, resumed, ended := w.withScratch("live"), w.withScratch("released"), w.withScratch("resumed"), w.withScratch("ended")
	entered := w.withScratch("entered")
	rig.Must(t, os.Symlink(w.Dir, filepath.Join(ended.Welcome.Scratch, "link")))
	rig.Must(t, os.Chmod(filepath.Join(ended.Welcome.Scratch, "deep"), 0o500))
	rig.Must(t, os.Chtimes(filepath.Join(ended.Welcome.Scratch, "deep/notes"), time.Time{}, time.Now().AddDate(1, 0, 0))) // a wrong clock
	for _, agent := range []*rig.Agent{resumed, ended, entered} {
		w.end(agent)
	}
	w.OK("release", "released")
	w.Crash() // which deletes nothing
	w.Mounted(fake.Command{Role: "visitor", Origin: frame.Origin{Cwd: entered.Welcome.Scratch}})
	w.same(w.Mounted(fake.Command{Session: "of-resumed"}).Welcome.Scratch, resumed.Welcome.Scratch)

	w.same(w.cleaned("gc").Scratch, frame.Amount{})
	w.same(w.cleaned("gc", "--older-than", "1h").Scratch, frame.Amount{})
	preview := w.cleaned("gc", "--older-than", "0", "--dry-run")
	w.same(preview.Scratch, frame.Amount{Count: 1, Bytes: 5})
	w.same(preview.Items[0], frame.Leftover{Role: "ended", Path: ended.Welcome.Scratch, Bytes: 5})
	w.same(live.Shell("gc", "--dry-run").Code, 0)
	w.refused(live.Shell("gc", "--older-than", "0"), "may only read and run tests")
	w.same(w.read(ended.Welcome.Scratch, "deep/notes"), "notes")

	gittest.Write(t, filepath.Dir(live.Welcome.Scratch), ".removing-interrupted/file", "")
	cleaned := w.cleaned("gc", "--older-than", "0")
	w.same(cleaned.Scratch, frame.Amount{Count: 2, Bytes: 5})
	rescued := filepath.Join(t.TempDir(), "rescued")
	w.same(live.Shell("trash", "ls").Code, 0)
	w.same(live.Shell("trash", "empty").Code, 1)
	w.OK("trash", "restore", cleaned.Items[0].TrashID, "--to", rescued)
	rig.Must(t, os.Chmod(filepath.Join(rescued, "deep"), 0o700))
	w.same(w.read(rescued, "deep/notes"), "notes")
	for _, agent := range []*rig.Agent{live, released, resumed, entered} {
		w.same(w.read(agent.Welcome.Scratch, "deep/notes"), "notes")
	}
	folders, err := os.ReadDir(filepath.Dir(live.Welcome.Scratch))
	rig.Must(t, err)
	w.same(len(folders), 5) // those four and the visitor's
	w.same(w.read(w.Dir, "a.txt"), "one\n")

	// A session that comes back afterwards starts with an empty folder.
	files, err := os.ReadDir(w.Mounted(fake.Command{Session: "of-ended"}).Welcome.Scratch)
	rig.Must(t, err)
	w.same(len(files), 0)
}

func TestCleanUpSparesUnreadMailAndOpenTasks(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	worker, bystander := w.withScratch("worker"), w.withScratch("bystander")
	w.OK("send", "worker", "read long ago")
	worker.Mail()
	w.OK("send", "worker", "--task", "still open")
	worker.Mail()
	w.Eventually("both are confirmed", func() bool { return w.Role("worker").Unread == 0 })
	w.refused(w.Run("rm", "worker"), "end that agent first")
	w.end(worker)
	w.end(bystander)
	w.OK("send", "worker", "never read")

	w.refused(w.Run("rm", "worker"), "unread mail or an open task")
	w.refused(w.Run("rm", "wroker"), "worker")
	w.same(w.cleaned("rm", "bystander", "--dry-run").Scratch.Count, 1)
	w.same(strings.Contains(w.OK("ls"), "bystander"), true)
	w.same(w.cleaned("rm", "bystander").Bytes, int64(5))
	w.same(strings.Contains(w.OK("ls"), "bystander"), false)
	w.same(w.read(worker.Welcome.Scratch, "deep/notes"), "notes")

	w.OK("gc", "--older-than", "0")
	log := w.OK("log")
	w.same([3]bool{strings.Contains(log, "read long ago"), strings.Contains(log, "still open"), strings.Contains(log, "never read")}, [3]bool{false, true, true})

	w.OK("cancel", "--role", "worker")
	w.OK("rm", "worker")
	w.same(strings.Contains(w.OK("ls"), "worker"), false)
	w.same(strings.Contains(w.OK("log"), "→ worker"), false)
}

func TestCleanUpTakesTheLogsOfEndedLaunchesAndTestRuns(t *testing.T) {
	s := newStage(t)
	w, lead := &worktreeRig{s.Rig}, s.lead(frame.Modes{})
	running, ended := s.launch(lead, frame.LaunchAgent{Role: "running"}), s.launch(lead, frame.LaunchAgent{Role: "ended"})
	w.OK("stop", "ended")
	gittest.Write(t, w.Dir, ".bedsit.toml", "[test]\ncommand = ['/bin/sh', '-c', 'echo output']\n")
	w.Run("test")

	w.same(w.cleaned("gc", "--older-than", "1h").Bytes, int64(0))
	preview := w.cleaned("gc", "--older-than", "0", "--dry-run")
	w.same([2]int{preview.LaunchLogs.Count, preview.TestLogs.Count}, [2]int{1, 1})
	wantText(t, w.read("/", ended.Log), "ended is up")

	cleaned := w.cleaned("gc", "--older-than", "0")
	w.same([2]frame.Amount{cleaned.LaunchLogs, cleaned.TestLogs}, [2]frame.Amount{preview.LaunchLogs, preview.TestLogs})
	for _, item := range cleaned.Items {
		_, err := os.Stat(item.Path)
		if !os.IsNotExist(err) || item.Bytes > 0 && item.TrashID == "" {
			t.Errorf("%+v is not in the trash: %v", item, err)
		}
	}
	wantText(t, w.read("/", running.Log), "running is up")
	w.same(len(w.cleaned("gc", "--older-than", "0").Items), 0)
}

func TestCleanUpSparesRepositoriesWithUnsavedWork(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	agent := w.withScratch("worker")
	scratch := agent.Welcome.Scratch
	clone := func(name string) string {
		w.git(scratch, "clone", "--quiet", w.Dir, name)
		return filepath.Join(scratch, name)
	}
	clone("clean")
	w.git(clone("hidden"), "update-index", "--assume-unchanged", "a.txt")
	gittest.Write(t, scratch, "hidden/a.txt", "work")
	gittest.Write(t, clone("deep/edited"), "n", "work")
	gittest.Commit(t, clone("unpushed"), "n", "work")
	gittest.Write(t, clone("stashed"), "a.txt", "work")
	w.git(filepath.Join(scratch, "stashed"), "stash")
	w.git(scratch, "clone", "--quiet", "--bare", w.Dir, "bare.git")
	w.git(w.Dir, "worktree", "add", filepath.Join(scratch, "worktree"))
	w.end(agent)

	var kept []string
	for _, spared := range w.cleaned("rm", "worker").Kept {
		kept = append(kept, strings.TrimPrefix(spared.Path, scratch+"/"))
	}
	w.same(strings.Join(kept, " "), "bare.git deep/edited hidden stashed unpushed worktree")
	left, err := filepath.Glob(filepath.Join(scratch, "*", "a.txt"))
	rig.Must(t, err)
	w.same(len(left), 4)
	w.same(w.read(scratch, "deep/edited/n"), "work")

	// A later clean-up takes what has been saved since.
	rig.Must(t, os.Remove(filepath.Join(scratch, "deep/edited/n")))
	w.same(len(w.cleaned("gc", "--older-than", "0").Kept), 5)
}

func TestGCSparesWhatAnUnreadResultNamesAndErasesTheRest(t *testing.T) {
	t.Parallel()
	w := newWorktreeRig(t)
	lead, worker := w.Resident("lead"), w.withScratch("worker")
	report := filepath.Join(worker.Welcome.Scratch, "deep/report")
	gittest.Write(t, worker.Welcome.Scratch, "deep/report", "report")
	rig.Call[any](lead, frame.ToolSend, map[string]any{"to": "worker", "text": "report", "kind": "task"})
	worker.Mail()
	w.end(lead)
	rig.Call[any](worker, frame.ToolComplete, map[string]any{"outcome": "done", "summary": "see the file", "files": []string{report}})
	w.end(worker)
	w.OK("send", "worker", strings.Repeat("SECRET ", 10_000))
	w.OK("cancel", "--role", "worker")

	cleaned := w.cleaned("gc", "--older-than", "0")
	w.same(cleaned.Kept[0], frame.Spared{Role: "worker", Path: report, Reason: "an unread result names it"})
	w.same(cleaned.Scratch.Bytes, int64(5))
	w.same(w.read(report, ""), "report")
	for _, file := range []string{w.Place.Ledger(), w.Place.Ledger() + "-wal"} {
		data, _ := os.ReadFile(file)
		w.same(bytes.Contains(data, []byte("SECRET")), false)
	}
}
