package resident_test

import (
	"crypto/ecdh"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// TestReleasedLedgersOpenWhole opens a dump of each released format. All tell
// one story. lead gave builder a note and two tasks, builder did one and quit,
// and the operator wrote to it. The operator sent painter a note, withdrew it,
// and sent an image and, thousands of messages later, another note. counter was
// launched, noisy removed and freed released. A test failed, two worktrees were
// added, and the sidecar was killed as it began to merge one.
//
// From format 2 on, it goes further. A test was flaky, a landing failed, and asker
// wanted an approval. The machine joined the hub of box, and each launched on the other. It
// was killed with a message half received, one unacknowledged, and the same merge begun.
func TestReleasedLedgersOpenWhole(t *testing.T) {
	t.Parallel()
	for format := 1; format <= ledger.Version(); format++ {
		file := dumpOf(format)
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			loadDump(r, file)
			makeStoryRepository(r)
			if format >= 2 {
				giveStoryKeys(r)
			}
			r.Serve()
			if format >= 2 {
				wantStoryOfFormat2(r, t)
			}
			wantStoryCheckouts(r, t)
			wantStoryMail(r, t)
			wantText(t, r.OK("open", "counter", "--json"), `"state":"ended"`, `"host":"pi"`)
			wantText(t, r.OK("ls", "--all"), "freed")
			wantEqual(t, "the removed role", r.Role("noisy").Role, "")
			wantText(t, r.OK("gc", "--dry-run", "--older-than", "0", "--json"), `"role":"counter"`)
		})
	}
}

func dumpOf(format int) string { return fmt.Sprintf("../testdata/ledger/%d.sql", format) }

// TestSchemaFilesGiveTheReleasedSchemas fails if a released schema file has been changed, or one added to a released format.
func TestSchemaFilesGiveTheReleasedSchemas(t *testing.T) {
	t.Parallel()
	var files []string
	for format := 1; format <= ledger.Version(); format++ {
		step, err := filepath.Glob(fmt.Sprintf("internal/ledger/schema/%d_*.sql", format))
		rig.Must(t, err)
		files = append(files, step...)
		got, want := schemaAfter(t, files...), schemaAfter(t, dumpOf(format))
		names := maps.Clone(got)
		maps.Copy(names, want)
		for name := range names {
			if got[name] != want[name] {
				t.Errorf("format %d is released, so put this change in a file with the next number. The files give %s as\n%s\nand the release had\n%s",
					format, name, got[name], want[name])
			}
		}
	}
}

// schemaAfter runs these files on an empty database, and returns the definition of each table and index.
func schemaAfter(t *testing.T, files ...string) map[string]string {
	db, err := sqlite3.Open(":memory:")
	rig.Must(t, err)
	defer db.Close()
	for _, file := range files {
		sql, err := os.ReadFile(file)
		rig.Must(t, errors.Join(err, db.Exec(string(sql))))
	}
	rows, _, err := db.Prepare(`SELECT name, sql FROM sqlite_schema`)
	rig.Must(t, err)
	defer rows.Close()
	schema := map[string]string{}
	for rows.Step() {
		schema[rows.ColumnText(0)] = rows.ColumnText(1)
	}
	rig.Must(t, rows.Err())
	return schema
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

// giveStoryKeys makes new keys, since no dump holds a secret, and puts their public halves in the ledger.
// Without keys the machine would leave its hub, and forget the others. The hub never answers.
func giveStoryKeys(r *rig.Rig) {
	hub, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(r.T, err)
	r.T.Cleanup(func() { hub.Close() })
	keys := struct {
		Name      string          `json:"name"`
		Secret    hubwire.Secret  `json:"secret"`
		BoxSecret hubwire.Secret  `json:"box_secret"`
		Hub       hubwire.Address `json:"hub"`
	}{"laptop", hubwire.NewSecret(), hubwire.NewSecret(), hubwire.Address{URL: hub.Addr().String()}}
	rig.Must(r.T, hubwire.WriteFile(filepath.Join(r.Place.Home, hubwire.MachineFile), map[string]any{"joined": keys}))
	box, err := ecdh.X25519().NewPrivateKey(keys.BoxSecret[:])
	rig.Must(r.T, err)
	db, err := sqlite3.Open(r.Place.Ledger())
	rig.Must(r.T, err)
	defer db.Close()
	rig.Must(r.T, db.Exec(fmt.Sprintf(`UPDATE machine_self SET key = '%s'; UPDATE links SET ends = CAST(X'%x' || substr(ends, 33) AS BLOB)`,
		keys.Secret.Signer().Key, box.PublicKey().Bytes())))
}

// wantStoryOfFormat2 leaves out what the sidecar forgets with time: ended landings, and the list of flaky tests.
func wantStoryOfFormat2(r *rig.Rig, t *testing.T) {
	wantText(t, r.OK("allow"), "run without asking in:\n  "+r.Dir, "box, as full-access at most, and may launch")
	wantText(t, r.Run("test", "--last").Stdout, "failed [persistent] adds", "passed [flaky] carries")
	wantText(t, r.OK("events"), "asker's request withdrawn")
	wantText(t, r.OK("log", "--role", "tester"), "Try the build.", "operator@box → tester", "Hello from the box.")

	wantEqual(t, "this machine", r.Machines().Self, "laptop")
	wantEqual(t, "the mail that waits for box", r.Machine("box").Waiting, 1)
	wantText(t, r.OK("log", "--role", "porter@box"), "task (open), delivered", "Port it to the box.", "queued, still here", "Are you there?")
	wantText(t, r.OK("send", "porter@box", "Still blocked?"), "needs approval", "make port")
}
