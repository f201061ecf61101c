package main

import (
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// The load of the two races: pairs, and what each sends in a turn.
const (
	manyPairs, manyPairsSend = 64, 200
	onePairSends             = 1000
)

// The candidates' names. Those that end in a comma have two layouts, of which the better one counts.
const (
	session       = "bedsit Session, MessagePack"
	sessionJSON   = "bedsit Session, JSON"
	bareConn      = "bedsit Conn without op_id, MessagePack"
	bareConnJSON  = "bedsit Conn without op_id, JSON"
	redisAlways   = "Redis Streams, appendfsync always"
	natsDefault   = "NATS default sync,"
	natsAlways    = "NATS sync always,"
	oneStream     = " one stream"
	streamForEach = " a stream for each recipient"
	floor         = "Floor: relay and fdatasync"
)

type candidate struct {
	name  string
	start func(*stage) (broker, error)
}

func candidates() []candidate {
	return []candidate{
		{session, bedsitClient{codec: frame.MessagePack}.start},
		{sessionJSON, bedsitClient{codec: frame.JSON}.start},
		{bareConn, bedsitClient{codec: frame.MessagePack, bare: true}.start},
		{bareConnJSON, bedsitClient{codec: frame.JSON, bare: true}.start},
		{redisAlways, startRedis},
		{natsDefault + oneStream, natsSetup{shared: true}.start},
		{natsDefault + streamForEach, natsSetup{}.start},
		{natsAlways + oneStream, natsSetup{syncAlways: true, shared: true}.start},
		{natsAlways + streamForEach, natsSetup{syncAlways: true}.start},
		{floor, startRelay},
	}
}

// startAll starts each candidate, and connects its pairs.
func (s *stage) startAll(chosen []candidate, pairs int) ([]*traffic, error) {
	running := make([]*traffic, len(chosen))
	for i, c := range chosen {
		b, err := c.start(s)
		if err == nil {
			running[i], err = s.connectPairs(b, pairs)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.name, err)
		}
	}
	return running, nil
}

// racePeers prints a race of the chosen candidates, and returns their results by name.
func (s *stage) racePeers(title string, pairs, count int) (map[string]flow, error) {
	chosen := slices.DeleteFunc(candidates(), func(c candidate) bool { return !s.only.MatchString(c.name) })
	running, err := s.startAll(chosen, pairs)
	if err != nil {
		return nil, err
	}
	flows, err := s.race(count, running...)
	if err != nil {
		return nil, err
	}
	byName, rows := map[string]flow{}, [][]string{}
	for i, f := range flows {
		memory, err := mebibytes(running[i].broker.pid(), "VmRSS")
		if err != nil {
			return nil, err
		}
		byName[chosen[i].name] = f
		rows = append(rows, []string{
			chosen[i].name, grouped(f.perSecond), micros(f.p50), micros(f.p99), micros(f.brokerCPU), micros(f.clientCPU), grouped(memory),
		})
	}
	printTable(title, []string{"Broker", "Messages/s", "p50 µs", "p99 µs", "Broker CPU µs/message", "Client CPU µs/message", "RSS MiB"}, rows)
	return byName, nil
}

// against records the ratio of two figures, unless one of them was not measured.
func (s *stage) against(measure string, ours, theirs float64, must, aim bound) {
	if ours > 0 && theirs > 0 {
		s.record(target{measure, ours / theirs, asRatio, must, aim})
	}
}

func throughput(s *stage) error {
	flows, err := s.racePeers("64 pairs, 256 B", manyPairs, manyPairsSend)
	rate := func(name string) float64 { return flows[name].perSecond }
	best := func(nats string) float64 { return max(rate(nats+oneStream), rate(nats+streamForEach)) }
	s.against("64 pairs: rate against NATS sync always", rate(session), best(natsAlways), atLeast(4), bound{})
	s.against("64 pairs: rate against NATS default", rate(session), best(natsDefault), atLeast(1), atLeast(2))
	s.against("64 pairs: rate against Redis", rate(session), rate(redisAlways), atLeast(0.75), atLeast(1))
	s.against("64 pairs: rate against Redis, both without deduplication", rate(bareConn), rate(redisAlways), bound{}, bound{})
	s.against("64 pairs: rate against the floor", rate(session), rate(floor), bound{}, bound{})
	s.against("64 pairs: time in JSON against MessagePack", rate(session), rate(sessionJSON), atMost(1.25), bound{})
	return err
}

func latency(s *stage) error {
	flows, err := s.racePeers("1 pair, 256 B", 1, onePairSends)
	p50 := func(name string) float64 { return float64(flows[name].p50) }
	s.against("1 pair: latency against Redis", p50(session), p50(redisAlways), atMost(1.25), atMost(1))
	s.against("1 pair: latency against Redis, both without deduplication", p50(bareConn), p50(redisAlways), bound{}, bound{})
	s.against("1 pair: latency against the floor", p50(session), p50(floor), bound{}, bound{})
	s.against("1 pair: latency in JSON against MessagePack", p50(sessionJSON), p50(session), atMost(1.25), bound{})
	return err
}
