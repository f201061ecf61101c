package link

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link/protocol"
	"github.com/bedsit-dev/bedsit/resident/internal/machines"
)

func TestALongBodyArrivesWholeAcrossARestart(t *testing.T) {
	laptop, server := newPair(t)
	long := strings.Repeat("0123456789", 300_000)
	laptop.send("before", long, "after")
	server.eventually("a part has come", func(tx *ledger.Tx) bool { return tx.Int(`SELECT cursor FROM links`) > 1 })
	server.stop()
	server.start()
	server.wantHeard("before", long, "after")
	laptop.awaitAcknowledged()
	server.awaitAcknowledged()
}

func TestNoContentStallsALink(t *testing.T) {
	laptop, server := newPair(t)
	server.inbox <- machines.Packet{From: "laptop", Data: []byte("no packet at all, though long enough for one")}
	laptop.send("first", "refuse", "panic", "bad SQL")
	laptop.do(func(tx *ledger.Tx) {
		l := laptop.open(tx, "box")
		laptop.touch(l)
		laptop.kinds["newer"] = laptop.kinds["note"]
		l.append(tx, "newer", "unknown", []byte{0xc0}, false)
		l.append(tx, "note", "malformed", []byte{0xdd, 0xff}, false)
		l.append(tx, refusalKind, "", []byte{0xdd, 0xff}, false)
		l.append(tx, "note", "too long", make([]byte, MaxBody+protocol.MaxPart+1), false)
	})
	laptop.send("last")
	server.wantHeard("first", "last")
	laptop.wantHeard("refuse refused: forbidden", "panic refused: internal", "bad SQL refused: internal",
		"unknown refused: machine_too_old", "malformed refused: invalid", "too long refused: frame_too_large")
	server.awaitAcknowledged()
}

func TestARecordSaysHowFarItHasCome(t *testing.T) {
	laptop, server := newPair(t)
	server.stop()
	laptop.locked(func() { laptop.full = true })
	number := laptop.send("hello")
	laptop.eventually("the backlog says why", func(tx *ledger.Tx) bool {
		b := laptop.backlog(tx, "box")
		return b.Count == 1 && b.Here == 1 && b.Why == "the mailbox is full" && laptop.Where("box", number) == Here
	})
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if laptop.drain(ended) == nil || laptop.probe(ended, "box") == nil {
		t.Error("it is drained or has answered, though nothing can leave")
	}

	laptop.locked(func() { laptop.full = false })
	must(t, laptop.drain(t.Context()))
	laptop.do(func(tx *ledger.Tx) {
		if b := laptop.backlog(tx, "box"); b.Count != 1 || b.Here != 0 || b.Why != "" || laptop.Where("box", number) != AtHub {
			t.Errorf("it is %s, and the backlog is %+v", laptop.Where("box", number), b)
		}
	})

	server.start()
	must(t, laptop.probe(t.Context(), "box"))
	laptop.eventually("it is there", func(tx *ledger.Tx) bool {
		return laptop.Where("box", number) == AtMachine && laptop.backlog(tx, "box") == frame.Backlog{}
	})
}

func TestTheEndOfALinkNamesWhatWasOutstanding(t *testing.T) {
	laptop, server := newPair(t)
	laptop.send("stored")
	laptop.awaitAcknowledged()
	server.stop()
	laptop.send("one", strings.Repeat("x", 2*protocol.MaxPart))
	laptop.do(func(tx *ledger.Tx) { laptop.memberGone(tx, machines.Member{Name: "box", Why: "box has left"}) })
	laptop.wantHeard("one was outstanding: box has left", strings.Repeat("x", 20)+" was outstanding: box has left")
	laptop.awaitAcknowledged()
}

func TestARestoredLedgerStopsLinkingAndKeepsItsRecords(t *testing.T) {
	laptop, server := newPair(t)
	file := filepath.Join(t.TempDir(), "backup")
	laptop.send("one")
	must(t, ledger.Backup(laptop.path, file))
	laptop.send("two")
	server.wantHeard("one", "two")
	laptop.stop()
	laptop.path = file
	laptop.start()
	laptop.send("another two", "three")
	laptop.wantHeard("forked")
	laptop.do(func(tx *ledger.Tx) {
		if kept := laptop.backlog(tx, "box").Count; kept < 2 {
			t.Errorf("%d records are kept", kept)
		}
	})
	server.wantHeard()
}

func TestSalvageNeverLeavesAHoleUnnoticed(t *testing.T) {
	for loss, want := range map[string][]string{
		`SELECT 'nothing'`:                          nil,
		`DELETE FROM link_records WHERE number = 1`: {"forked"},
		`DELETE FROM links`: {
			"one was outstanding: this machine's ledger was restored or salvaged, and has lost its link with box",
			"two was outstanding: this machine's ledger was restored or salvaged, and has lost its link with box",
		},
	} {
		t.Run(loss, func(t *testing.T) {
			laptop, server := newPair(t)
			laptop.locked(func() { laptop.full = true })
			laptop.send("one", "two")
			laptop.do(func(tx *ledger.Tx) { tx.Exec(loss) })
			laptop.stop()
			replacement, _, err := ledger.Salvage(laptop.path)
			must(t, err)
			_, err = replacement.Install()
			must(t, err)
			laptop.locked(func() { laptop.full = false })
			laptop.start()
			laptop.wantHeard(want...)
			if want == nil {
				server.wantHeard("one", "two")
			}
		})
	}
}

func TestALazyRecordCausesNoSyncAndStillArrives(t *testing.T) {
	laptop, server := newPair(t)
	laptop.send("first")
	server.wantHeard("first")
	laptop.awaitAcknowledged()
	laptop.do(func(tx *ledger.Tx) {
		synced := tx.Synced() // another job may share the batch
		laptop.lazyNotes.Append(tx, "box", "", note{"lazy"})
		l := laptop.links["box"]
		l.syncBy = time.Now().Add(time.Hour)
		laptop.flush(tx, struct{}{})
		if !synced && (tx.Synced() || !l.touched) {
			t.Error("the record has caused a sync, or was sent without one")
		}
	})
	laptop.send("urgent")
	server.wantHeard("lazy", "urgent")

	laptop.do(func(tx *ledger.Tx) { laptop.lazyNotes.Append(tx, "box", "", note{"alone"}) })
	server.wantHeard("alone")
	laptop.awaitAcknowledged()
}
