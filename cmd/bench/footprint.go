package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// settleTime lets a sidecar finish what starting and mounting have set off.
const settleTime = 2 * time.Second

func (s *stage) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// memory returns the sidecar's resident set, and the part of it that is not the binary's shared pages.
func (c *sidecar) memory() (whole, private float64, err error) {
	whole, wholeErr := mebibytes(c.pid(), "VmRSS")
	private, privateErr := mebibytes(c.pid(), "RssAnon")
	return whole, private, errors.Join(wholeErr, privateErr)
}

func idle(s *stage) error {
	alone, err := s.newSidecar()
	if err != nil {
		return err
	}
	inUse, err := s.newCrowded(10)
	if err != nil {
		return err
	}
	var rows [][]string
	for _, idler := range []struct {
		*sidecar
		name string
	}{{alone, "no residents"}, {inUse, "10 residents"}} {
		woken, err := idler.watch()
		whole, private, memoryErr := idler.memory()
		if err := errors.Join(err, memoryErr); err != nil {
			return err
		}
		rows = append(rows, []string{idler.name, fmt.Sprintf("%.1f", private), fmt.Sprintf("%.1f", whole), grouped(woken)})
		s.record(target{"Idle, " + idler.name + ": private memory", private, asMiB, atMost(6), bound{}},
			target{fmt.Sprintf("Idle, %s: wake-ups in %s", idler.name, s.idle), float64(woken), asCount, atMost(0), bound{}})
	}
	printTable("An idle sidecar", []string{"With", "Private MiB", "RSS MiB", "Wake-ups in " + s.idle.String()}, rows)
	return nil
}

// watch counts the wake-ups of a sidecar that is left alone.
func (c *sidecar) watch() (int64, error) {
	if err := c.sleep(settleTime); err != nil {
		return 0, err
	}
	before, err := wakeUps(c.pid())
	if err = errors.Join(err, c.sleep(c.idle)); err != nil {
		return 0, err
	}
	after, err := wakeUps(c.pid())
	return after - before, err
}

func manyResidents(s *stage) error {
	one, err := s.newCrowded(1)
	if err != nil {
		return err
	}
	many, err := s.newCrowded(1000)
	if err != nil {
		return err
	}
	claims, err := s.compare(40, one.hello(true), many.hello(true))
	if err != nil {
		return err
	}
	returns, err := s.compare(40, one.hello(false), many.hello(false))
	small, _, smallErr := one.memory()
	large, _, largeErr := many.memory()
	if err := errors.Join(err, smallErr, largeErr); err != nil {
		return err
	}
	printTable("Mounted residents, as seats of one process", []string{"Residents", "RSS MiB", "Hello that takes a claim, µs", "Hello of the holder, µs"}, [][]string{
		{"1", grouped(small), micros(claims[0]), micros(returns[0])}, {"1,000", grouped(large), micros(claims[1]), micros(returns[1])},
	})
	s.record(target{"1,000 residents: memory", large, asMiB, atMost(80), bound{}},
		target{"1,000 residents: hello that takes a claim, against 1 resident", ratio(claims[1], claims[0]), asRatio, atMost(2), bound{}},
		target{"1,000 residents: hello of the holder, against 1 resident", ratio(returns[1], returns[0]), asRatio, atMost(2), bound{}})
	return nil
}

// hello times connecting until the welcome. After quitting, the next one takes the claim afresh.
func (c *sidecar) hello(quit bool) action {
	return func() (time.Duration, error) {
		began := time.Now()
		conn, err := c.dial(frame.Hello{Mount: frame.Mount{Role: "newcomer", Session: "newcomer"}})
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		defer conn.Close()
		if quit {
			err = conn.Request(c.ctx, frame.OpDetach, frame.Detach{Reason: frame.Quit}, nil)
		}
		return took, err
	}
}
