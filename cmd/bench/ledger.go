package main

import (
	"fmt"
	"log"
	"os"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// smallLedger is enough messages to fill every page that is read.
const smallLedger = 1000

// filled is a sidecar whose ledger has taken so many messages from its pairs.
type filled struct {
	*sidecar
	traffic *traffic
}

func (s *stage) fill(messages int) (filled, error) {
	c, err := s.newSidecar()
	if err != nil {
		return filled{}, err
	}
	t, err := s.connectPairs(bedsitBroker{c, bedsitClient{}}, manyPairs)
	if err == nil && messages > 0 {
		_, err = t.turn((messages+manyPairs-1)/manyPairs, sectionTime)
	}
	return filled{c, t}, err
}

// onePair leaves the other pairs silent.
func (f filled) onePair() *traffic { return &traffic{f.stage, f.traffic.broker, f.traffic.pairs[:1]} }

// largeLedger compares three ledgers. Sending goes last, since it adds to them, and against one that starts empty.
func largeLedger(s *stage) error {
	log.Print("filling a ledger with ", grouped(s.messages), " messages")
	var ledgers [3]filled
	for i, messages := range []int{0, smallLedger, s.messages} {
		var err error
		if ledgers[i], err = s.fill(messages); err != nil {
			return err
		}
	}
	empty, small, large := ledgers[0], ledgers[1], ledgers[2]
	var rows [][]string
	add := func(what string, base, times time.Duration, limit float64) {
		rows = append(rows, []string{what, micros(base), micros(times)})
		s.record(target{fmt.Sprintf("Ledger of %s: %s", grouped(s.messages), what), ratio(times, base), asRatio, atMost(limit), bound{}})
	}
	for _, use := range ledgerUses() {
		times, err := s.compare(10, use.on(small.sidecar), use.on(large.sidecar))
		if err != nil {
			return fmt.Errorf("%s: %w", use.name, err)
		}
		add(use.name, times[0], times[1], 2)
	}
	single, err := s.race(onePairSends, empty.onePair(), large.onePair())
	if err != nil {
		return err
	}
	add("send, 1 pair", single[0].p50, single[1].p50, 1.25)
	many, err := s.race(manyPairsSend, empty.traffic, large.traffic)
	if err != nil {
		return err
	}
	perRound := func(f flow) time.Duration { return time.Duration(manyPairs / f.perSecond * float64(time.Second)) }
	add("send, a message from each of 64 pairs", perRound(many[0]), perRound(many[1]), 1.25)
	starts, err := s.compare(2, small.restart, large.restart)
	if err != nil {
		return err
	}
	add("start", starts[0], starts[1], 2)
	file, err := os.Stat(large.place.Ledger())
	if err == nil {
		size := fmt.Sprintf("%s messages (%d MiB), µs", grouped(s.messages), file.Size()>>20)
		printTable("A large ledger", []string{"Work", grouped(smallLedger) + " messages (for send, none), µs", size}, rows)
	}
	return err
}

type ledgerUse struct {
	name string
	on   func(*sidecar) action
}

func ledgerUses() []ledgerUse {
	command := func(args ...string) func(*sidecar) action {
		return func(c *sidecar) action { return c.runs("", append([]string{c.binary}, args...)...) }
	}
	return []ledgerUse{
		{"`ls`", command("ls")},
		{"`log`", command("log")},
		{"`log --role`", command("log", "--role", senderOf(0))},
		{"`log --role --with`, of two that never wrote", command("log", "--role", senderOf(0), "--with", senderOf(1))},
		{"`read`", (*sidecar).readPage},
	}
}

func (c *sidecar) readPage() action {
	reader, err := c.mount(seated(senderOf(0)), frame.MessagePack, nil)
	return timed(func() error {
		if err != nil {
			return err
		}
		page, err := host.Call[frame.Page](c.ctx, reader, host.ToolCall{Tool: frame.ToolRead})
		if err == nil && len(page.Data.Entries) == 0 {
			err = fmt.Errorf("read found no history: %s", page.Text)
		}
		return err
	})
}

// restart times a start, from exec to the first welcome.
func (c *sidecar) restart() (time.Duration, error) {
	if err := c.stop(); err != nil {
		return 0, err
	}
	return timed(func() error { return c.serve() })()
}
