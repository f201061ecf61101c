package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

const messageSize = 256

// broker is a running server that passes messages on.
type broker interface {
	pid() int
	// connect opens a sender's connection and a receiver's. send returns once the
	// broker has answered. The receiver calls got, and then acknowledges.
	connect(pair int, got func(text string)) (send func(text string) error, err error)
	// unacknowledged counts the messages that the broker still owes.
	unacknowledged() (int, error)
}

// pair is a sender and a receiver with one message in flight.
type pair struct {
	send     func(text string) error
	arrivals chan arrival
	sent     int
}

type arrival struct {
	text string
	at   time.Time
}

// traffic is the pairs of one broker.
type traffic struct {
	stage  *stage
	broker broker
	pairs  []*pair
}

func (s *stage) connectPairs(b broker, count int) (*traffic, error) {
	t := &traffic{stage: s, broker: b}
	for i := range count {
		p := &pair{arrivals: make(chan arrival, 1)}
		var err error
		if p.send, err = b.connect(i, func(text string) { p.arrivals <- arrival{text, time.Now()} }); err != nil {
			return nil, err
		}
		t.pairs = append(t.pairs, p)
	}
	return t, nil
}

// prose returns size bytes of text with the quotes and line breaks that JSON must escape.
func prose(size int) string {
	const line = "The parser now rejects \"empty\" input; see the test beside it for the case.\n"
	return strings.Repeat(line, size/len(line)+1)[:size]
}

// exchange sends up to count messages, each once the last has been answered
// and has arrived intact. It returns the times from send to receipt.
func (p *pair) exchange(ctx context.Context, count int, deadline time.Time) ([]time.Duration, error) {
	filler, latencies := prose(messageSize), make([]time.Duration, 0, count)
	for began := time.Now(); len(latencies) < count && began.Before(deadline); began = time.Now() {
		p.sent++
		number := strconv.Itoa(p.sent)
		text := number + filler[len(number):]
		if err := p.send(text); err != nil {
			return nil, err
		}
		select {
		case got := <-p.arrivals:
			if got.text != text {
				return nil, fmt.Errorf("message %d was due, and %.40q arrived", p.sent, got.text)
			}
			latencies = append(latencies, got.at.Sub(began))
		case <-ctx.Done():
			return nil, fmt.Errorf("message %d has not arrived: %w", p.sent, ctx.Err())
		}
	}
	return latencies, nil
}

// flow is how one turn of traffic went.
type flow struct {
	perSecond float64
	p50, p99  time.Duration
	// These are processor time for one message.
	brokerCPU, clientCPU time.Duration
}

// turn has every pair exchange count messages, within a time limit, and checks that all are acknowledged.
func (t *traffic) turn(count int, limit time.Duration) (flow, error) {
	ctx, cancel := context.WithTimeout(t.stage.ctx, limit+patience)
	defer cancel()
	brokerBefore, clientBefore, err := t.cpu()
	if err != nil {
		return flow{}, err
	}
	latencies, failures := make([][]time.Duration, len(t.pairs)), make([]error, len(t.pairs))
	var running sync.WaitGroup
	began := time.Now()
	for i, p := range t.pairs {
		running.Go(func() { latencies[i], failures[i] = p.exchange(ctx, count, began.Add(limit)) })
	}
	running.Wait()
	elapsed := time.Since(began)
	brokerAfter, clientAfter, err := t.cpu()
	if err := errors.Join(append(failures, err)...); err != nil {
		return flow{}, err
	}
	all := slices.Concat(latencies...)
	return flow{
		perSecond: float64(len(all)) / elapsed.Seconds(), p50: median(all), p99: percentile(all, 99),
		brokerCPU: (brokerAfter - brokerBefore) / time.Duration(len(all)), clientCPU: (clientAfter - clientBefore) / time.Duration(len(all)),
	}, t.stage.until(t.settled)
}

func (t *traffic) cpu() (broker, clients time.Duration, err error) {
	if broker, err = cpuTime(t.broker.pid()); err == nil {
		clients, err = cpuTime(os.Getpid())
	}
	return broker, clients, err
}

func (t *traffic) settled() error {
	owed, err := t.broker.unacknowledged()
	if err == nil && owed != 0 {
		err = fmt.Errorf("%d messages are not acknowledged", owed)
	}
	return err
}

// race interleaves turns of traffic, and returns the medians of each.
func (s *stage) race(count int, candidates ...*traffic) ([]flow, error) {
	turns, err := interleave(s.rounds, each(candidates, func(t *traffic) func() (flow, error) {
		return func() (flow, error) { return t.turn(count, turnTime) }
	})...)
	return each(turns, func(flows []flow) flow {
		return flow{
			perSecond: median(each(flows, func(f flow) float64 { return f.perSecond })),
			p50:       median(each(flows, func(f flow) time.Duration { return f.p50 })),
			p99:       median(each(flows, func(f flow) time.Duration { return f.p99 })),
			brokerCPU: median(each(flows, func(f flow) time.Duration { return f.brokerCPU })),
			clientCPU: median(each(flows, func(f flow) time.Duration { return f.clientCPU })),
		}
	}), err
}
