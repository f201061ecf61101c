package hook_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/kballard/go-shellquote"
)

func TestClaudeCallsNeedAFreshVouch(t *testing.T) {
	t.Parallel()
	s := inTurn(t, claude.Name)
	meta := s.announce()
	_, ok := s.try(s.Context(), frame.ToolWho, `{}`, meta)
	want(t, "the first use", ok, true)
	for _, meta := range []string{meta, `{}`, `{"claudecode/toolUseId":"never announced"}`} {
		text, ok := s.try(s.Context(), frame.ToolWho, `{}`, meta)
		want(t, "success with "+meta, ok, false)
		wantIn(t, text, "hooks are off")
	}
}

func TestClaudeModes(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	s, _ := newPuppet(r, claude.Name, asWorker, "--permission-mode=auto").start("S1", "startup")
	want(t, "from the command line", r.Role(role).String(), "auto")
	for mode, modes := range map[string]string{
		"default": "approval-required", "dontAsk": "approval-required", "plan": "approval-required, plan",
		"acceptEdits": "auto-accept-edits", "bypassPermissions": "full-access", "some future mode": "approval-required, plan",
	} {
		s.mode = mode
		s.use(frame.ToolWho, `{}`)
		want(t, mode, r.Role(role).String(), modes)
	}
}

func TestClaudeBeforeItsFirstPromptReceivesInTheModeItMayHave(t *testing.T) {
	t.Parallel()
	mode := func(name string) string { return `{"permissions":{"defaultMode":"` + name + `"}}` }
	r := rig.Serving(t)
	sender, _ := newPuppet(r, claude.Name, nil).start("sender", "startup")
	sender.mode = "default"
	for i, c := range []struct {
		user, project, transcript, args string
		refusedAs                       string
	}{
		{refusedAs: "auto"},
		{user: `{"disableAutoMode":"disable"}`},
		{user: mode("default")},
		{user: "\ufeff" + mode("bypassPermissions"), refusedAs: "full-access"},
		{user: mode("default"), project: mode("acceptEdits"), refusedAs: "auto-accept-edits"},
		{user: mode("auto"), project: mode("default")},
		{user: mode("auto"), project: mode("default"), args: "--setting-sources user", refusedAs: "auto"},
		{user: mode("default"), args: "--settings " + mode("acceptEdits"), refusedAs: "auto-accept-edits"},
		{user: mode("auto"), args: "--permission-mode manual"},
		{args: "--permission-mode plan --permission-mode auto", refusedAs: "auto"},
		{user: mode("default"), args: "--agent reviewer", refusedAs: "full-access"},
		{user: mode("default"), transcript: `{"permissionMode":"acceptEdits"}`, refusedAs: "auto-accept-edits"},
	} {
		name, config, project := fmt.Sprint("fresh-", i), t.TempDir(), t.TempDir()
		p := newPuppet(r, claude.Name, []string{"BEDSIT_ROLE=" + name, "CLAUDE_CONFIG_DIR=" + config, "CLAUDE_PROJECT_DIR=" + project}, strings.Fields(c.args)...)
		for path, text := range map[string]string{
			config + "/settings.json": c.user, project + "/.claude/settings.json": c.project, p.dir + "/" + name + ".jsonl": c.transcript,
		} {
			rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
			rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
		}
		p.start(name, "startup")
		text, ok := sender.use(frame.ToolSend, `{"to":"`+name+`","kind":"task","text":"do it"}`)
		if ok != (c.refusedAs == "") || !ok && !strings.Contains(text, name+" ("+c.refusedAs+")") {
			t.Errorf("%+v: %s", c, text)
		}
	}
}

func TestClaudeShellGetsTheScratchFolder(t *testing.T) {
	t.Parallel()
	script := filepath.Join(t.TempDir(), "env.sh")
	rig.Must(t, os.WriteFile(script, []byte("export OTHER=kept"), 0o600))
	p := newPuppet(rig.Serving(t), claude.Name, []string{"CLAUDE_ENV_FILE=" + script})
	p.start("S1", "startup")
	got := strings.Fields(p.run(". " + shellquote.Join(script) + "; echo $OTHER $TMPDIR $TMP $TEMP"))
	if len(got) != 4 || got[0] != "kept" || !strings.HasPrefix(got[1], p.Place.Home) || got[1] != got[2] || got[1] != got[3] {
		t.Fatalf("got %q", got)
	}
}

func TestClaudeNeverRingsAnotherProcessesInbox(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	inbox, err := net.Listen("unix", filepath.Join(r.Dir, "outer.sock"))
	rig.Must(t, err)
	defer inbox.Close()
	p := newPuppet(r, claude.Name, append(asWorker, "CLAUDE_CODE_MESSAGING_SOCKET="+inbox.Addr().String()))
	p.start("S1", "startup")
	p.serve()
	id := post(r, frame.SendArgs{Text: "anyone there?"})
	r.Eventually("ls shows why", func() bool { return strings.Contains(r.OK("ls", "--json"), "no inbox socket") })
	want(t, "delivery", delivery(r, id), frame.Queued)
	conn, err := inbox.Accept()
	rig.Must(t, err)
	defer conn.Close()
	written, _ := io.ReadAll(conn)
	want(t, "written to it", string(written), "")
}

func TestClaudeEscapeIsSeenInItsStatus(t *testing.T) {
	t.Parallel()
	config := t.TempDir()
	s, _ := newPuppet(rig.Serving(t), claude.Name, append(asWorker, "CLAUDE_CONFIG_DIR="+config)).start("S1", "startup")
	s.serve()
	s.prompt("work")
	s.on("PermissionRequest")
	rig.Must(t, os.Mkdir(filepath.Join(config, "sessions"), 0o700))
	for _, state := range []frame.State{frame.Busy, frame.Idle} {
		status := fmt.Sprintf(`{"sessionId":"S1","status":%q,"statusUpdatedAt":%d}`, state, time.Now().UnixMilli()+1)
		rig.Must(t, os.WriteFile(filepath.Join(config, "sessions", fmt.Sprint(s.pid, ".json")), []byte(status), 0o600))
		s.AwaitState(role, state)
	}
}

func TestClaudeNestedInABackgroundSessionIsRefused(t *testing.T) {
	t.Parallel()
	front, _ := newPuppet(rig.Serving(t), claude.Name, asWorker).start("S1", "startup")
	back, _ := front.child(claude.Name, []string{"CLAUDE_JOB_DIR=job"}, "--bg-pty-host").child(claude.Name, nil).start("S2", "fork")
	text := back.prompt("go on").text()
	if text == "" || front.Role(role).Session != "S1" {
		t.Fatalf("the background session has no role of its own: %q", text)
	}
	_, a := back.child(claude.Name, nil, "-p").start("S3", "startup")
	wantIn(t, a.SystemMessage, "nested")
}

func TestClaudeIsFoundBehindAWrapper(t *testing.T) {
	t.Parallel()
	p := newPuppet(rig.Serving(t), claude.Name, asWorker)
	wrapper := p.child(claude.Name, []string{fmt.Sprint("CLAUDE_PID=", p.pid)})
	s, _ := wrapper.start("S1", "startup")
	want(t, "the holder", p.Role(role).PID, p.pid)

	script := filepath.Join(p.dir, "wrap")
	rig.Must(t, os.WriteFile(script, []byte("#!/bin/sh\n/bin/sh -c \"$1\"\ntrue\n"), 0o700))
	p.serveBy("/bin/sh", script, shellquote.Join(p.Binary, "mcp"))
	text, _ := p.try(p.Context(), frame.ToolWho, `{}`, s.announce())
	wantIn(t, text, "You are "+role)
}

func TestOnlyClaudeIsToldThatCompleteIsReadOnly(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	for _, host := range []string{claude.Name, "codex", "some-editor"} {
		listed, err := newPuppet(r, host, nil).serve().ListTools(r.Context(), nil)
		rig.Must(t, err)
		var readOnly []string
		for _, tool := range listed.Tools {
			if tool.Annotations != nil && tool.Annotations.ReadOnlyHint {
				readOnly = append(readOnly, tool.Name)
			}
		}
		want(t, host, strings.Join(readOnly, " "), map[bool]string{true: "complete read wait who", false: "read wait who"}[host == claude.Name])
	}
}
