package hook_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// BenchmarkHook times the whole process of a hook that finds no mail, taking
// turns with an empty Go program and with bedsit doing nothing but start.
func BenchmarkHook(b *testing.B) {
	r := rig.Serving(b)
	source, empty := filepath.Join(r.Dir, "empty.go"), filepath.Join(r.Dir, "empty")
	rig.Must(b, os.WriteFile(source, []byte("package main\nfunc main() {}\n"), 0o600))
	rig.Must(b, exec.Command("go", "build", "-o", empty, source).Run())
	event := `{"hook_event_name":"PostToolBatch","session_id":"S1","prompt_id":"T1","permission_mode":"default","cwd":"` + r.Dir +
		`","tool_calls":[{"tool_response":"` + strings.Repeat("x", 2000) + `"}]}`
	run := func(argv ...string) time.Duration {
		cmd := r.Command()
		cmd.Path, cmd.Args, cmd.Stdin = argv[0], argv, strings.NewReader(event)
		start := time.Now()
		output, err := cmd.CombinedOutput()
		took := time.Since(start)
		if err != nil || strings.HasPrefix(string(output), "bedsit:") {
			b.Fatalf("%s: %v", output, err)
		}
		return took
	}
	run(r.Binary, "hook", claude.Name) // mounts
	var floors, starts, hooks []time.Duration
	for b.Loop() {
		floors = append(floors, run(empty))
		starts = append(starts, run(r.Binary, "hook", "--help"))
		hooks = append(hooks, run(r.Binary, "hook", claude.Name))
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(floors), "empty-ms")
	b.ReportMetric(median(starts), "start-ms")
	b.ReportMetric(median(hooks), "hook-ms")
	b.ReportMetric(median(hooks)/median(floors), "times-empty")
}
