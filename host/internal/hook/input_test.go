package hook_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

func TestBadInputBreaksNoHost(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	for input, complaint := range map[string]string{
		"":                  "no hook event",
		"[1,":               "no hook event",
		`{"session_id":7}`:  "no hook event",
		`{"source":"fork"}`: "needs a session_id",
		`{"session_id":"` + strings.Repeat("a", 500) + `"}`: "longer than",
		`{"session_id":"S1","hook_event_name":"Novelty"}`:   "",
	} {
		cmd := r.Command("hook", claude.Name)
		cmd.Stdin = strings.NewReader(input)
		ran, err := fake.Capture(cmd)
		rig.Must(t, err)
		if ran.Code != 0 || ran.Stdout != "" || !strings.Contains(ran.Stderr, complaint) {
			t.Errorf("%.40s: %+v", input, ran)
		}
	}
	want(t, "the exit code for an unknown host", r.Run("hook", "novelty").Code, 1)
}

func TestAHookWithoutANameTellsTheHost(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	for host, transcript := range map[string]string{claude.Name: "S1.jsonl", codex.Name: "rollout-S2.jsonl"} {
		newPuppet(r, "", []string{"BEDSIT_ROLE=" + host}).hook(dialect.Event{Name: "SessionStart", Session: host, Transcript: transcript})
		want(t, "host", r.Role(host).Host, host)
	}
}

func TestAHookWhoseHostHasGoneClaimsNothing(t *testing.T) {
	t.Parallel()
	r := rig.Serving(t)
	read, write, err := os.Pipe()
	rig.Must(t, err)
	defer write.Close()
	read.Close()
	var stderr strings.Builder
	cmd := r.Command("hook", claude.Name)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(`{"session_id":"S1","hook_event_name":"Stop"}`), write, &stderr
	rig.Must(t, cmd.Run())
	wantIn(t, stderr.String(), "the host has ended")
	want(t, "roles", strings.TrimSpace(r.OK("ls", "--json")), "[]")
}

// FuzzEvents feeds the adapters any sequence of events, one to a line. No
// subagent may count as the session or change which one that is, and the
// state must stay bounded and survive its trip to the disk.
func FuzzEvents(f *testing.F) {
	traces, _ := filepath.Glob("../../../testdata/hosts/c*.jsonl")
	for _, trace := range traces {
		lines, err := os.ReadFile(trace)
		rig.Must(f, err)
		var events []byte
		for line := range bytes.Lines(lines) {
			var s step
			rig.Must(f, json.Unmarshal(line, &s))
			events = append(append(events, s.Hook...), '\n')
		}
		f.Add(events[:min(len(events), 2000)])
	}
	f.Fuzz(func(t *testing.T, events []byte) {
		forClaude, forCodex := claude.Descriptor().Hooks.ForHook, codex.Descriptor().Hooks.ForHook
		for _, adapter := range []hook.Adapter{forClaude(hook.Process{}), forCodex(hook.Process{}), forCodex(hook.Process{Args: []string{"app-server"}})} {
			var m hook.SeatState
			for line := range bytes.Lines(events) {
				var e dialect.Event
				if json.Unmarshal(line, &e) != nil || e.Session == "" {
					continue
				}
				e.Transcript = "" // or the fuzzer would choose files to read
				event, _ := json.Marshal(e)
				d, err := adapter.Declare(event)
				rig.Must(t, err)
				before := m.Session
				own := m.Take(d, time.Time{})
				if own && m.Session != e.Session || e.AgentID != "" && (own || m.Session != before) {
					t.Fatalf("%s left %+v, own %v", line, m, own)
				}
			}
			var again hook.SeatState
			saved, err := json.Marshal(m)
			if err != nil || json.Unmarshal(saved, &again) != nil || again.Session != m.Session || len(m.Vouches) > 128 {
				t.Fatalf("%+v came back as %+v: %v", m, again, err)
			}
		}
	})
}

func TestOnlyTheLatestVouchesAreKept(t *testing.T) {
	t.Parallel()
	var m hook.SeatState
	for i := range 1000 {
		m.Take(hook.Declaration{Kind: hook.ToolCall, Session: "S1", ToolUse: strings.Repeat("u", i+1)}, time.Time{})
	}
	want(t, "vouches", len(m.Vouches), 128)
	want(t, "the last one", len(m.Vouches[127].ToolUse), 1000)
}
