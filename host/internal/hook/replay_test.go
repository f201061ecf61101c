package hook_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
)

var update = flag.Bool("update", false, "rewrite the .want files of the recorded traces")

// step is one line of a trace: what the person did, or a hook event or tool
// call of a process. A process is described where it first appears.
type step struct {
	Action     string
	Process    string
	Args       []string
	Below      string
	Background bool
	Hook, Call json.RawMessage
}

// TestRecordedTraces replays what the real hosts did through the real hook, MCP
// server and sidecar, and compares who held which role after each step.
func TestRecordedTraces(t *testing.T) {
	traces, _ := filepath.Glob("../../../testdata/hosts/c*.jsonl")
	if len(traces) == 0 {
		t.Fatal("no traces")
	}
	for _, trace := range traces {
		name := strings.TrimSuffix(trace, ".jsonl")
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			host, _, _ := strings.Cut(filepath.Base(name), "-")
			r := &replay{Rig: rig.Serving(t), host: host, puppets: map[string]*puppet{}, roles: map[string]string{}, seen: map[string]string{}}
			lines, err := os.ReadFile(trace)
			rig.Must(t, err)
			for line := range bytes.Lines(lines) {
				var s step
				rig.Must(t, json.Unmarshal(line, &s))
				r.play(s)
			}
			if *update {
				rig.Must(t, os.WriteFile(name+".want", r.log.Bytes(), 0o644))
			}
			want, _ := os.ReadFile(name + ".want")
			if !bytes.Equal(want, r.log.Bytes()) {
				t.Errorf("got:\n%s\nwant:\n%s", &r.log, want)
			}
		})
	}
}

type replay struct {
	*rig.Rig
	host    string
	puppets map[string]*puppet
	roles   map[string]string // made-up names, in order of appearance
	seen    map[string]string // the last line logged for each role
	log     bytes.Buffer
}

func (r *replay) play(s step) {
	if s.Action != "" {
		fmt.Fprintln(&r.log, ">", s.Action)
		return
	}
	p := r.process(s)
	var event struct {
		dialect.Event
		Tool string `json:"tool_name"`
	}
	switch {
	case s.Call != nil:
		text, ok := p.try(r.Context(), frame.ToolWho, `{}`, string(s.Call))
		verdict, _, _ := strings.Cut(text, ":")
		if ok {
			verdict = "ran"
		}
		fmt.Fprintln(&r.log, "  call", verdict)
	case s.Hook != nil:
		rig.Must(r.T, json.Unmarshal(s.Hook, &event))
		if !r.installed(event.Name, event.Tool) {
			return
		}
		a := p.hook(s.Hook)
		if a.text() != "" {
			fmt.Fprintln(&r.log, " ", event.Session, "is briefed at", event.Name)
		}
		warning := a.SystemMessage + a.stderr
		if warning != "" {
			fmt.Fprintln(&r.log, " ", event.Session, "is told", strings.Fields(warning)[1])
		}
	}
	r.logRoster()
}

func (r *replay) process(s step) *puppet {
	if r.puppets[s.Process] != nil {
		return r.puppets[s.Process]
	}
	var p *puppet
	parent := r.puppets[s.Below]
	switch {
	case s.Background:
		p = parent.child(r.host, []string{"CLAUDE_JOB_DIR=job"}, "--bg-pty-host").child(r.host, nil, s.Args...)
	case parent != nil:
		p = parent.child(r.host, nil, s.Args...)
	default:
		p = newPuppet(r.Rig, r.host, nil, s.Args...)
	}
	r.puppets[s.Process] = p
	return p
}

// installed reports whether an install would make the host run our hook for an event.
func (r *replay) installed(event, tool string) bool {
	specs := claude.Hooks("")
	if r.host == codex.Name {
		specs = codex.Hooks("")
	}
	return slices.ContainsFunc(specs, func(spec dialect.Spec) bool {
		return spec.Event == event && regexp.MustCompile(spec.Matcher).MatchString(tool)
	})
}

func (r *replay) logRoster() {
	var overview frame.Overview
	rig.Must(r.T, r.Ask(frame.OpOverview, frame.OverviewQuery{All: true}, &overview))
	for _, role := range overview.Roles {
		if r.roles[role.Role] == "" {
			r.roles[role.Role] = fmt.Sprint("role", len(r.roles)+1)
		}
		line := fmt.Sprintf("  %s is held by %s, generation %d", r.roles[role.Role], role.Session, role.Generation)
		if role.State == frame.Offline {
			line = fmt.Sprintf("  %s is offline", r.roles[role.Role])
		}
		if r.seen[role.Role] != line {
			r.seen[role.Role] = line
			fmt.Fprintln(&r.log, line)
		}
	}
}
