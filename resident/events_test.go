package resident_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// followEvents runs `events --follow`, and returns a function that waits for its next event.
func followEvents(t *testing.T, r *rig.Rig) (next func() frame.Event) {
	cmd := r.Command("events", "--follow", "--json")
	out, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	ctx := r.Context()
	go func() {
		<-ctx.Done()
		_ = cmd.Process.Kill()
	}()
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	return func() (e frame.Event) {
		t.Helper()
		if !lines.Scan() {
			t.Fatal("the events have ended")
		}
		rig.Must(t, json.Unmarshal(lines.Bytes(), &e))
		return e
	}
}

func TestEventsFollowInOrderAndSayWhereARestartWas(t *testing.T) {
	r := serving(t)
	next := followEvents(t, r)
	coder := r.Resident("coder")
	last := next()
	want := func(line string, needsYou bool) {
		t.Helper()
		e := next()
		if !strings.HasPrefix(e.String(), line) || e.NeedsYou != needsYou || e.Seq != last.Seq+1 {
			t.Fatalf("after %+v came %+v, want %q", last, e, line)
		}
		last = e
	}
	wantEqual(t, "the first kind", last.Kind, frame.EventMounted)

	r.OK("send", "--task", "coder", "Fix\x1b[2J\nit")
	want(`operator gave coder a task: Fix\x1b[2J it`, false)
	coder.Mail()
	coder.Send(frame.Note, frame.Operator, "which one?")
	want("coder wrote to operator: which one?", true)

	answered := make(chan error, 1)
	go func() {
		answered <- coder.Request(r.Context(), frame.OpAsk, frame.Ask{Key: "k", Tool: "Bash", Text: "npm test"}, nil)
	}()
	want("coder needs your approval: wants to use Bash: npm test", true)
	r.OK("deny", "coder", "not now")
	want("coder's request denied: not now", false)
	rig.Must(t, <-answered)

	rig.Call[frame.Completed](coder, frame.ToolComplete, frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "fixed"})
	want("coder's task ended as done: fixed", true)
	coder.Declare(frame.Activity{State: frame.Busy})
	coder.Declare(frame.Activity{State: frame.Idle, Aborted: true, Failure: "429 over the quota"})
	want("coder's turn failed: 429 over the quota", true)
	wantText(t, r.OK("ls"), "429 over the quota")
	wantText(t, rig.Call[frame.Who](r.Resident("lead"), frame.ToolWho, frame.WhoArgs{}).Text, "429 over the quota")
	want("lead mounted", false)
	wantText(t, r.OK("events"), "! coder wrote to operator: which one?")

	r.Signal(syscall.SIGKILL)
	r.OK("send", "coder", "after the restart") // it or the follower starts the next sidecar
	gap := next()
	if gap.Kind != frame.EventSkipped || gap.Seq <= last.Seq {
		t.Fatalf("after %+v came %+v", last, gap)
	}
	for last = gap; last.Text != "after the restart"; {
		want("", false)
	}
}

// notifiers puts the desktop's notifiers of both systems on the PATH. Each logs its arguments, and then hangs.
func notifiers(t *testing.T, r *rig.Rig) (log string) {
	bin := t.TempDir()
	log = filepath.Join(bin, "log")
	for _, name := range []string{"notify-send", "osascript"} {
		rig.Must(t, os.Symlink("notifier", filepath.Join(bin, name)))
	}
	script := fmt.Sprintf("#!/bin/sh\necho \"$DBUS_SESSION_BUS_ADDRESS $*\" >>'%s'\nexec sleep 600\n", log)
	// Another process writes it, since a file that this one holds open while it forks cannot be run.
	write := exec.Command("sh", "-c", `cat >"$0" && chmod +x "$0"`, filepath.Join(bin, "notifier"))
	write.Stdin = strings.NewReader(script)
	rig.Must(t, write.Run())
	r.Env = append(r.Env, "PATH="+bin+":"+os.Getenv("PATH"), frame.EnvNotify+"=", "DBUS_SESSION_BUS_ADDRESS=the-bus")
	return log
}

func awaitFile(r *rig.Rig, path, text string) (content string) {
	r.Eventually(path+" holds "+text, func() bool {
		data, _ := os.ReadFile(path) // none yet, perhaps
		content = string(data)
		return strings.Contains(content, text)
	})
	return content
}

func TestADetachedSidecarNotifiesTheDesktopAndWaitsForNoNotifier(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	log := notifiers(t, r)
	r.OK("up")
	coder, tester := r.Resident("coder"), r.Resident("tester")
	coder.Send(frame.Note, "tester", "between agents")
	coder.Send(frame.Note, frame.Operator, "$(id) first")
	awaitFile(r, log, "bedsit: coder wrote to operator $(id) first")
	coder.Send(frame.Note, frame.Operator, "within the minute")
	tester.Send(frame.Note, frame.Operator, "from another role")
	if got := awaitFile(r, log, "from another role"); strings.Count(got, "the-bus") != 2 {
		t.Errorf("the notifications were:\n%s", got)
	}
}

func TestOnlyTheUsersOwnCommandGetsTheEvent(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	desktop, got := notifiers(t, r), filepath.Join(t.TempDir(), "got")
	rig.Must(t, os.WriteFile(filepath.Join(r.Dir, ".bedsit.toml"), fmt.Appendf(nil, "[notify]\ncommand = \"echo project >>'%s'\"\n", desktop), 0o600))
	r.Serve()
	rig.Must(t, os.WriteFile(r.Place.Config(), fmt.Appendf(nil, "[notify]\ncommand = \"cat >>'%s'\"\n", got), 0o600))
	sent := r.Resident("coder").Send(frame.Note, frame.Operator, "look")

	var e frame.Event
	rig.Must(t, json.Unmarshal([]byte(awaitFile(r, got, "\n")), &e))
	wantEqual(t, "the event", e, frame.Event{Seq: e.Seq, TS: e.TS, Kind: frame.EventNote, Role: frame.Operator, From: "coder", ID: sent.MsgID, Text: "look", NeedsYou: true})
	if other, err := os.ReadFile(desktop); err == nil {
		t.Errorf("also ran: %s", other)
	}
}
