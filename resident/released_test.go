package resident_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// TestReleasedLedgersOpenWhole opens a dump of each released format. All tell one
// story: lead gave builder a note and two tasks, builder did one and quit, and the operator wrote to it.
func TestReleasedLedgersOpenWhole(t *testing.T) {
	dumps, err := filepath.Glob("../testdata/ledger/*.sql")
	if err != nil || len(dumps) == 0 {
		t.Fatal("no dumps", err)
	}
	for _, file := range dumps {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			dump, err := os.ReadFile(file)
			rig.Must(t, errors.Join(err, r.Place.MakeHome()))
			db, err := sqlite3.Open(r.Place.Ledger())
			rig.Must(t, err)
			rig.Must(t, errors.Join(db.Exec(string(dump)), db.Close()))
			r.Serve()

			history := logged(r, frame.LogQuery{Role: "builder"})
			wantEqual(t, "builder's history", len(history), 5)
			wantEqual(t, "the first result", r.OK("wait", history[1].TaskID), "Ported.\n")
			wantText(t, r.OK("send", "builder", "--op-id", "once", "Héllo, again."), history[4].ID)
			wantText(t, r.OK("allow"), "builder → lead")

			builder := r.Resident("builder")
			wantEqual(t, "generation", builder.Welcome.Generation, 3)
			wantEqual(t, "unread mail", builder.Mail().Envelope.ID, history[4].ID)
			wantText(t, builder.Mail().Text, history[2].TaskID, "Write its tests.", "partly done")
			wantText(t, r.Resident("lead").Mail().Text, "Ported.")
		})
	}
}
