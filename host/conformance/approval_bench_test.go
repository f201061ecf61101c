//go:build realhosts

package conformance

import (
	"slices"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// BenchmarkApproval times a permission prompt, from the model's reply with the command until the sidecar
// lists the approval. That includes the time which the host takes to decide to ask. cmd/bench reports it.
func BenchmarkApproval(b *testing.B) {
	for _, r := range routes(b) {
		b.Run(r.name, func(b *testing.B) {
			a := newStage(b, r).start(r.guarded...)
			operator := a.rig.Operator()
			var times []time.Duration
			for b.Loop() {
				reply := make(chan struct{})
				a.begin(realhost.After(reply, a.risk().step))
				began := time.Now()
				close(reply)
				for queue := (frame.Approvals{}); len(queue.Approvals) == 0; time.Sleep(time.Millisecond) {
					rig.Must(b, operator.Request(a.rig.Context(), frame.OpApprovals, frame.ApprovalsQuery{}, &queue))
					want(b, "the approval is overdue", time.Since(began) > time.Minute, false)
				}
				times = append(times, time.Since(began))
				a.term.WaitFor(a.asking)
				a.press([]string{"Escape"})
				a.awaitNoApprovals()
				a.awaitIdle()
			}
			reportTimes(b, times)
		})
	}
}

func reportTimes(b *testing.B, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op") // which would count the pauses
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "slowest-ms")
}
