package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// turnTime cuts a candidate's turn short, so that a slow one does not hold up the round.
const turnTime = 2 * time.Second

// interleave gives each candidate a turn in each round, so that all meet the same
// noise, and returns each one's results. A first round warms up and is dropped.
func interleave[Result any](rounds int, turns ...func() (Result, error)) ([][]Result, error) {
	results := make([][]Result, len(turns))
	for round := range rounds + 1 {
		for step := range turns {
			next := (round + step) % len(turns)
			result, err := turns[next]()
			if err != nil {
				return nil, err
			}
			if round > 0 {
				results[next] = append(results[next], result)
			}
		}
	}
	return results, nil
}

// action does something once, and says how long its part of interest took.
type action func() (time.Duration, error)

// timed is the action that times the whole of do.
func timed(do func() error) action {
	return func() (time.Duration, error) {
		began := time.Now()
		err := do()
		return time.Since(began), err
	}
}

// compare returns the median time of each action, taking turns perRound times in each round.
func (s *stage) compare(perRound int, actions ...action) ([]time.Duration, error) {
	turns := make([]func() (time.Duration, error), len(actions))
	for i, a := range actions {
		turns[i] = a
	}
	samples, err := interleave(s.rounds*perRound, turns...)
	return each(samples, median), err
}

func each[From, To any](list []From, convert func(From) To) []To {
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}

func median[T cmp.Ordered](values []T) T { return percentile(values, 50) }

func percentile[T cmp.Ordered](values []T, p int) T {
	return slices.Sorted(slices.Values(values))[len(values)*p/100]
}

func ratio[T ~int64 | ~float64](a, b T) float64 { return float64(a) / float64(b) }

func micros(d time.Duration) string { return grouped(d.Seconds() * 1e6) }

func millis(d time.Duration) string { return grouped(d.Seconds() * 1e3) }

// grouped rounds n, and puts commas between its thousands.
func grouped[T ~int | ~int64 | ~float64](n T) string {
	digits := fmt.Sprintf("%.0f", float64(n))
	for at := len(digits) - 3; at > 0 && digits[at-1] != '-'; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}
