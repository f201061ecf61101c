package resident_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

// TestReleasedLedgersOpenWhole opens a dump of each released format. All tell
// one story. lead gave builder a note and two tasks, builder did one and quit,
// and the operator wrote to it. The operator sent painter a note, withdrew it,
// and sent an image and, thousands of messages later, another note. counter was
// launched, noisy removed and freed released. A test failed, two worktrees were
// added, and the sidecar was killed as it began to merge one.
func TestReleasedLedgersOpenWhole(t *testing.T) {
	t.Parallel()
	dumps, err := filepath.Glob("../testdata/ledger/*.sql")
	if err != nil || len(dumps) == 0 {
		t.Fatal("no dumps", err)
	}
	for _, file := range dumps {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			loadDump(r, file)
			makeStoryRepository(r)
			r.Serve()
			wantStoryCheckouts(r, t)
			wantStoryMail(r, t)
			wantText(t, r.OK("open", "counter", "--json"), `"state":"ended"`, `"host":"pi"`)
			wantText(t, r.OK("ls", "--all"), "freed")
			wantEqual(t, "the removed role", r.Role("noisy").Role, "")
			wantText(t, r.OK("gc", "--dry-run", "--older-than", "0", "--json"), `"role":"counter"`)
		})
	}
}

// loadDump writes the ledger, with the rig's folders in place of the dump's.
func loadDump(r *rig.Rig, file string) {
	dump, err := os.ReadFile(file)
	rig.Must(r.T, errors.Join(err, r.Place.MakeHome()))
	db, err := sqlite3.Open(r.Place.Ledger())
	rig.Must(r.T, err)
	defer db.Close()
	rig.Must(r.T, db.Exec(strings.NewReplacer("/home/me/.bedsit", r.Place.Home, "/home/me", filepath.Dir(r.Dir)).Replace(string(dump))))
	tables, _, err := db.Prepare(`SELECT name FROM sqlite_schema WHERE type = 'table'`)
	rig.Must(r.T, err)
	defer tables.Close()
	for tables.Step() {
		if name := tables.ColumnText(0); !strings.Contains(string(dump), `INSERT INTO "`+name+`"`) {
			r.T.Errorf("the dump has no row in %s", name)
		}
	}
}

// makeStoryRepository makes the very commits that the dumps name.
func makeStoryRepository(r *rig.Rig) {
	r.Env = append(r.Env, gittest.Env()...)
	env := append(gittest.Env(), "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_EMAIL=t@example.com",
		"GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z")
	commit := func(dir, message string) {
		gittest.Run(r.T, dir, "add", ".")
		_, err := git.New(env, dir).Run(r.Context(), "commit", "--quiet", "--message", message)
		rig.Must(r.T, err)
	}
	for name, text := range map[string]string{
		".bedsit.toml": "[test]\ncommand = [\"cp\", \"results.xml\", \"{junit}\"]\n",
		"results.xml":  `<testsuite name="sum"><testcase name="adds"><failure/></testcase><testcase name="carries"/></testsuite>` + "\n",
		".gitignore":   ".env\n", ".worktreeinclude": ".env\n", ".env": "PORT=1\n",
	} {
		gittest.Write(r.T, r.Dir, name, text)
	}
	gittest.Run(r.T, r.Dir, "init", "--quiet", "--template=", "--initial-branch=main")
	commit(r.Dir, "start")
	worktrees := filepath.Join(r.Place.Home, "worktrees", "app-53d39c15")
	for _, name := range []string{"kept", "spare"} {
		gittest.Run(r.T, r.Dir, "worktree", "add", "--quiet", "-b", name, filepath.Join(worktrees, name))
		gittest.Write(r.T, filepath.Join(worktrees, name), ".env", "PORT=1\n")
	}
	gittest.Write(r.T, filepath.Join(worktrees, "kept"), "new.txt", "new\n")
	commit(filepath.Join(worktrees, "kept"), "new")
}

func wantStoryCheckouts(r *rig.Rig, t *testing.T) {
	r.Eventually("the interrupted merge is settled", func() bool { return strings.Contains(r.Log(), `"change":"merging"`) })
	wantText(t, r.OK("worktree", "ls", "--json"), `"branch":"kept"`, `"branch":"spare"`, `"merge_target":"main"`)
	wantText(t, r.Run("test").Stdout, "[persistent] adds")
	r.OK("worktree", "rm", "spare")
	r.OK("worktree", "merge", "kept")
	wantEqual(t, "the merged file", gittest.Run(t, r.Dir, "show", "main:new.txt"), "new")
}

func wantStoryMail(r *rig.Rig, t *testing.T) {
	history := logged(r, frame.LogQuery{Role: "builder"})
	wantEqual(t, "builder's history", len(history), 5)
	wantEqual(t, "the id that its sender was given", history[4].ID, "9993d452-6c8f-87b3-b46c-bffe0d7061a5")
	wantEqual(t, "the first result", r.OK("wait", history[1].TaskID), "Ported.\n")
	wantText(t, r.OK("send", "builder", "--op-id", "once", "Héllo, again."), frame.ShortID(history[4].ID))
	wantText(t, r.OK("allow"), "builder → lead")
	wantText(t, r.OK("log", "--role", "painter"), "withdrawn", "Never mind.", "A dot.", "After the index.")
	wantText(t, r.OK("log", "--role", "counter"), "Count the files.", "Seven.")

	builder := r.Resident("builder")
	wantEqual(t, "generation", builder.Welcome.Generation, 3)
	wantEqual(t, "unread mail", builder.Mail().Envelope.ID, history[4].ID)
	wantText(t, builder.Mail().Text, history[2].TaskID, "Write its tests.", "partly done")
	wantText(t, r.Resident("lead").Mail().Text, "Ported.")
	painter := r.Resident("painter")
	if dot := painter.Mail(); dot.Envelope.Body.Image == nil {
		t.Errorf("the image is missing from %q", dot.Text)
	}
	wantText(t, painter.Mail().Text, "After the index.")
}
