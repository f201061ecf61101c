//go:build realhosts

package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

// runTimes are the parts of a headless run, as its model sees them.
type runTimes struct {
	// start lasts until the first request, and end from the last one until the host has exited.
	start, end time.Duration
	// calls has the time from each reply with a tool call to the next request.
	calls []time.Duration
}

// timeRun runs one prompt without a terminal, in which the model makes these calls one after another.
func (s *stage) timeRun(calls []realhost.Step) (times runTimes) {
	cue := s.unique(promptPrefix)
	s.model.On(cue, calls...)
	before, began := len(s.model.Requests()), time.Now()
	s.home.Run(slices.Concat([]string{s.host}, s.unconfined, s.headless, []string{cue})...)
	ended := time.Now()
	requests := slices.DeleteFunc(s.model.Requests()[before:], func(r realhost.Request) bool { return len(r.Tools) == 0 })
	if len(requests) <= len(calls) {
		s.t.Fatalf("%d calls led to only %d requests", len(calls), len(requests))
	}
	for i := range calls {
		times.calls = append(times.calls, requests[i+1].Time.Sub(requests[i].Time))
	}
	times.start, times.end = requests[0].Time.Sub(began), ended.Sub(requests[len(calls)].Time)
	return times
}

// newUsedStage is newStage after a first start in a terminal, at which a host may ask whether to trust its hooks.
func newUsedStage(b *testing.B, r route) *stage {
	s := newStage(b, r)
	s.start().term.Close()
	return s
}

func medianMillis(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1000
}

// typical returns how long a start and a turn take. It adds up the median of each part, which is steadier than that of their sum.
func typical(runs []runTimes) (start, turn float64) {
	part := func(of func(runTimes) time.Duration) float64 {
		var times []time.Duration
		for _, run := range runs {
			times = append(times, of(run))
		}
		return medianMillis(times)
	}
	turn = part(func(r runTimes) time.Duration { return r.end })
	for i := range runs[0].calls {
		turn += part(func(r runTimes) time.Duration { return r.calls[i] })
	}
	return part(func(r runTimes) time.Duration { return r.start }), turn
}

// BenchmarkOverhead times a host's start and a turn of 20 shell commands, by turns
// in a home without bedsit and in one with it. cmd/bench reports it.
func BenchmarkOverhead(b *testing.B) {
	for _, name := range adapters.Names() {
		b.Run(name, func(b *testing.B) {
			r := routeNamed(b, name)
			without, with := newBareStage(b, r), newUsedStage(b, r)
			var calls []realhost.Step
			for n := range 20 {
				calls = append(calls, r.shell(fmt.Sprint("echo ", n))) // hosts stop a model that repeats itself
			}
			without.timeRun(calls[:1]) // a first run fills caches
			with.timeRun(calls[:1])
			requests := with.model.Requests()
			wantIn(b, string(requests[len(requests)-1].Body), "in bedsit, which passes mail") // so it has been a resident
			var bare, installed []runTimes
			for b.Loop() {
				bare, installed = append(bare, without.timeRun(calls)), append(installed, with.timeRun(calls))
			}
			bareStart, bareTurn := typical(bare)
			start, turn := typical(installed)
			b.ReportMetric(bareStart, "start-ms")
			b.ReportMetric(start-bareStart, "added-to-start-ms")
			b.ReportMetric(bareTurn, "turn-ms")
			b.ReportMetric(turn-bareTurn, "added-to-turn-ms")
		})
	}
}

// BenchmarkTools times bedsit's tools as a model feels them, beside a command in the host's own shell.
func BenchmarkTools(b *testing.B) {
	for _, name := range adapters.Names() {
		b.Run(name, func(b *testing.B) {
			s := newUsedStage(b, routeNamed(b, name))
			send := func(size, n int) realhost.Step {
				return s.use(frame.ToolSend, fields{"to": frame.Operator, "text": fmt.Sprint(n, strings.Repeat(" word", size/5))})
			}
			metrics, rounds := []string{"shell-ms", "who-ms", "send-ms", "large-send-ms"}, 0
			var calls []realhost.Step
			for b.Loop() {
				rounds++
				calls = append(calls, s.shell(fmt.Sprint("echo ", rounds)), s.use(frame.ToolWho, fields{}), send(1000, rounds), send(10_000, rounds))
			}
			times := s.timeRun(calls).calls
			want(b, "notes sent", len(s.history(frame.LogQuery{Limit: frame.MaxPage})), 2*rounds)
			for first, metric := range metrics {
				var own []time.Duration
				for i := first; i < len(times); i += len(metrics) {
					own = append(own, times[i])
				}
				b.ReportMetric(medianMillis(own), metric)
			}
		})
	}
}

// BenchmarkLaunch times starting 20 of pi in new worktrees until each has asked its
// model: by bedsit, and by git and tmux in a home without bedsit.
func BenchmarkLaunch(b *testing.B) { b.Run("pi", timeLaunches) }

func timeLaunches(b *testing.B) {
	const agents = 20
	r := routeNamed(b, "pi")
	without, with := newBareStage(b, r), newStage(b, r)
	timeLaunch := func(s *stage, start, stop string) time.Duration {
		cue, began := s.unique(promptPrefix), time.Now()
		s.home.Run("sh", "-c", start, cue, fmt.Sprint(agents))
		var asked []realhost.Request
		s.await("every agent's request", func() bool {
			asked = slices.DeleteFunc(s.model.Requests(), func(r realhost.Request) bool {
				return !r.Time.After(began) || len(r.Messages) != len(r.News().Messages)
			})
			return len(asked) == agents
		})
		s.home.Run("sh", "-c", stop)
		return asked[agents-1].Time.Sub(began)
	}
	var byHand, launched []time.Duration
	for b.Loop() {
		byHand = append(byHand, timeLaunch(without,
			`for n in $(seq "$1"); do git worktree add -q "../$0-$n" && tmux new-session -d -c "$PWD/../$0-$n" pi "$0" || exit; done`, "tmux kill-server"))
		launched = append(launched, timeLaunch(with, `bedsit launch pi --count "$1" --new-worktree "$0"`, "bedsit stop --all"))
	}
	b.ReportMetric(medianMillis(byHand), "by-hand-ms")
	b.ReportMetric(medianMillis(launched), "launch-ms")
}
