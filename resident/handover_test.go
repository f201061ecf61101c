package resident_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestATaskIsNotAssignedAgainToABroaderHolder(t *testing.T) {
	r := serving(t)
	planner, builder := r.Mounted(withModes("planner", frame.Narrowest())), r.Mounted(withModes("builder", frame.Narrowest()))
	task := planner.Send(frame.Task, "builder", "Drop the old tables.").TaskID
	confirmed(r, builder)
	builder.Kill()
	r.AwaitState("builder", frame.Offline)
	planner.Mail() // that it has gone
	broad := manual(r, "builder")
	broad.ExpectNo(frame.OpAssign)
	wantText(t, planner.Mail().Text, task, "failed", "`bedsit allow planner builder`")
	if seen := broad.Welcome.Prose + rig.Call[frame.Page](broad, frame.ToolRead, nil).Text; strings.Contains(seen, "Drop the old") {
		t.Errorf("it can read the task: %s", seen)
	}
}

func TestMailWaitsUntilAHostKnowsItsModes(t *testing.T) {
	r := serving(t)
	auto := frame.Modes{Runtime: frame.RuntimeAuto}
	start := withModes("b", auto)
	start.Mail = fake.NoPush
	a, b := r.Mounted(withModes("a", auto)), r.Mounted(start)
	unsure := frame.Permissions{Modes: frame.Narrowest(), AtMost: new(frame.Broadest())}
	a.Send(frame.Note, "b", "kept")
	wantEqual(t, "mail while unsure", len(b.Declare(frame.Activity{Permissions: unsure, Pull: &frame.Pull{}}).Mail), 0)
	second := frame.Activity{State: frame.Busy, Permissions: frame.Permissions{Modes: auto}, Pull: &frame.Pull{}}
	wantText(t, b.Declare(second).Mail[0].Text, "kept")

	note := a.Send(frame.Note, "b", "sent back").MsgID
	wantEqual(t, "mail in a turn that stays unsure", len(b.Declare(frame.Activity{Permissions: unsure, Pull: &frame.Pull{}}).Mail), 0)
	wantText(t, a.Mail().Text, note, "not delivered")
}

func TestATaskStaysInItsProject(t *testing.T) {
	r := serving(t)
	lead, w := r.Resident("lead"), r.Resident("w")
	task := lead.Send(frame.Task, "w", "Delete the old migrations.").TaskID
	confirmed(r, w)
	w.Kill()
	lead.Mail() // that it has gone

	stranger := r.Mounted(fake.Command{Role: "w", Origin: frame.Origin{Cwd: t.TempDir()}, Mail: fake.Withhold})
	wantText(t, lead.Mail().Text, "`bedsit cancel "+frame.ShortID(task)+"`")
	r.Crash()
	r.AwaitState("w", frame.Idle)
	wantText(t, r.OK("ls"), "`bedsit cancel "+frame.ShortID(task)+"`")
	_, err := rig.Try[frame.Page](stranger, frame.ToolRead, frame.ReadArgs{ID: task})
	wantRefusal(t, err, frame.Forbidden)
	r.OK("send", "w", "--task", "Its own work")
	wantText(t, confirmed(r, stranger).Text, "Its own work")
	finish(stranger, "done")
	stranger.ExpectNo(frame.OpAssign)
	stranger.Kill()
	r.AwaitState("w", frame.Offline)
	wantEqual(t, "the task, back in its project", r.Resident("w").Mail().TaskID, task)
}

func TestTheLoopCountSurvivesARestart(t *testing.T) {
	r := serving(t)
	agents, names := []*rig.Agent{manual(r, "a"), manual(r, "b")}, []string{"a", "b"}
	for hop := range 16 {
		agents[hop%2].Send(frame.Note, names[1-hop%2], "thanks")
		confirmed(r, agents[1-hop%2])
	}
	r.Signal(syscall.SIGTERM)
	r.Serve()
	r.AwaitState("a", frame.Idle)
	wantText(t, agents[0].Send(frame.Note, "b", "thanks").Remark, "16 times")
}

func TestARestoredLedgerRepeatsNoID(t *testing.T) {
	r := serving(t)
	bot := r.Resident("bot")
	kept := bot.Send(frame.Note, frame.Operator, "kept").MsgID
	r.Signal(syscall.SIGTERM)
	backup, err := os.ReadFile(r.Place.Ledger())
	rig.Must(t, err)
	r.Serve()
	r.OK("send", "bot", "lost")
	lost := bot.Mail().Envelope.ID

	out, err := os.Create(filepath.Join(r.Dir, "out"))
	rig.Must(t, err)
	defer out.Close()
	follow := r.Command("log", "--follow")
	follow.Stdout = out
	rig.Must(t, follow.Start())
	defer func() { _, _ = follow.Process.Kill(), follow.Wait() }()
	printed := func(text string) func() bool {
		return func() bool { all, _ := os.ReadFile(out.Name()); return strings.Contains(string(all), text) }
	}
	r.Eventually("the log is followed", printed("lost"))
	thaw := r.Freeze(follow.Process.Pid) // or it would start the next sidecar

	r.Signal(syscall.SIGTERM)
	rig.Must(t, os.WriteFile(r.Place.Ledger(), backup, 0o600))
	r.Serve()
	r.OK("send", "bot", "second")
	wantText(t, bot.Mail().Text, "second")
	wantText(t, r.OK("log", kept), "kept")
	wantText(t, r.Run("log", lost).Stderr, string(frame.TaskNotFound))
	thaw()
	r.Eventually("the follower misses nothing", printed("second"))
}

func TestTheOperatorHasUnreadMail(t *testing.T) {
	r := serving(t)
	w := r.Resident("w")
	for _, text := range []string{"one", "two", "three"} {
		w.Send(frame.Note, frame.Operator, text)
	}
	r.Crash()
	r.AwaitState("w", frame.Idle)
	wantText(t, w.Shell("wait", "--timeout", "10ms").Stderr, "timed out")
	wantText(t, r.OK("top", "--json"), `"operator_unread":3`)
	wantEqual(t, "the oldest", r.OK("wait"), "one\n")

	w.Kill()
	r.AwaitState("w", frame.Offline)
	r.OK("gc", "--older-than", "0s")
	r.OK("rm", "w")
	wantEqual(t, "what clean-up spared", strings.Join(texts(logged(r, frame.LogQuery{})), " "), "two three")
	wantEqual(t, "the next", r.OK("wait"), "two\n")
	wantText(t, r.OK("log", "--unread", "--mark-read"), "note, unread", "three")
	wantEqual(t, "unread", len(logged(r, frame.LogQuery{Unread: true})), 0)
}

func TestCleanUpTakesAttachmentsAndStaleContacts(t *testing.T) {
	r := serving(t)
	broad, start := r.Resident("broad"), withModes("narrow", frame.Narrowest())
	start.Mail = fake.NoPush
	narrow := r.Mounted(start)
	rig.Must(t, os.WriteFile(filepath.Join(r.Dir, "shot.gif"), []byte("GIF89a"), 0o600))
	rig.Call[frame.SendResult](broad, frame.ToolSend, frame.SendArgs{To: "narrow", Image: "shot.gif"})
	pulled := narrow.Declare(frame.Activity{Pull: &frame.Pull{}}).Mail[0]
	r.OK("gc", "--older-than", "0s")
	_, err := os.Stat(pulled.Attachments[0])
	rig.Must(t, err)

	rig.Must(t, narrow.Request(r.Context(), frame.OpAck, frame.Ack{TaskID: pulled.TaskID}, nil))
	narrow.Kill()
	r.AwaitState("narrow", frame.Offline)
	r.OK("gc", "--older-than", "0s")
	_, err = os.Stat(pulled.Attachments[0])
	wantEqual(t, "the attachment is gone", os.IsNotExist(err), true)
	wantRefusal(t, trySend(r.Mounted(withModes("narrow", frame.Narrowest())), frame.Note, "broad", "x"), frame.RuntimeEscalationDenied)
}

func TestAWrongTimestampDoesNotStopCleanUp(t *testing.T) {
	r := serving(t)
	r.Resident("bob").Kill()
	for range 5 {
		r.OK("send", "bob", "x")
	}
	r.OK("cancel", "--role", "bob")
	r.Signal(syscall.SIGTERM)
	db, err := sqlite3.Open(r.Place.Ledger())
	rig.Must(t, err)
	rig.Must(t, errors.Join(db.Exec(`UPDATE messages SET ts = ts + 86400000 * iif(seq = 2, 365, -90)`), db.Close()))
	r.Serve()
	r.OK("gc")
	wantEqual(t, "messages left", len(logged(r, frame.LogQuery{})), 1)
}
