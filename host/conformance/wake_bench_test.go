//go:build realhosts

package conformance

import (
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/host/internal/adapter"
)

// BenchmarkWake times `bedsit send` to an idle agent, from the command's start until the model's
// request with the message arrives. cmd/bench reports it.
func BenchmarkWake(b *testing.B) {
	for _, r := range routes(b) {
		b.Run(r.name, func(b *testing.B) {
			r.require(b, adapter.Wake)
			a := newStage(b, r).start()
			var times []time.Duration
			for b.Loop() {
				// An agent that has only just become idle may still be finishing its turn.
				time.Sleep(500 * time.Millisecond)
				began := time.Now()
				times = append(times, a.receive(a.note()).Time.Sub(began))
			}
			reportTimes(b, times)
		})
	}
}
