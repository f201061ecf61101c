//go:build realhosts

package pi_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

func millisecondsSince(start time.Time) float64 { return time.Since(start).Seconds() * 1000 }

// BenchmarkPrintRun times a whole `-p` run, by turns with and without the extension.
func BenchmarkPrintRun(b *testing.B) {
	for _, host := range []pi.Host{pi.Pi, pi.Omp} {
		b.Run(string(host), func(b *testing.B) {
			with, without := newSerialWorld(b, host), newSerialWorld(b, host)
			without.home.Run(without.rig.Binary, "uninstall", string(host))
			run := func(w world) float64 {
				start := time.Now()
				w.home.Run(string(host), "-p", "hello")
				return millisecondsSince(start)
			}
			var base, added []float64
			for b.Loop() {
				alone := run(without)
				base, added = append(base, alone), append(added, run(with)-alone)
			}
			b.ReportMetric(median(base), "ms-without")
			b.ReportMetric(median(added), "ms-added")
		})
	}
}

// BenchmarkSend reports pi's own measure of a send, from the tool's start to its synced answer.
func BenchmarkSend(b *testing.B) {
	for _, size := range []int{100, frame.MaxText} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			w := newSerialWorld(b, pi.Pi)
			agent := w.start("lead", pi.Pi)
			for b.Loop() {
				w.wantIn(w.use(agent, realhost.Use("bedsit_send", `{"to":"operator","text":"`+strings.Repeat("x", size)+`"}`)), "is sent")
				if size == frame.MaxText {
					agent.Do(realhost.Command{Type: "new_session"})
				}
			}
			var durations []float64
			for _, event := range agent.Events(`"tool_execution_end"`) {
				var end struct{ DurationMs float64 }
				rig.Must(b, json.Unmarshal([]byte(event.Line), &end))
				durations = append(durations, end.DurationMs)
			}
			b.ReportMetric(median(durations), "ms/call")
		})
	}
}
