package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// loadTime is how long a crowded hub is watched, idle and under each load.
const loadTime = 4 * time.Second

// crowdedHub is a real bedsit-hub, whose machines are connections of this process. They
// do on the hub what a sidecar does, but keep no ledger and seal nothing.
type crowdedHub struct {
	*stage
	pid      int
	token    hubwire.Token
	machines []simulated
	// received counts the packets that machines have taken.
	received atomic.Int64
}

type simulated struct {
	*hubwire.Conn
	name string
}

// manyMachines measures a hub with 200 machines, and again with 1,000.
func manyMachines(s *stage) error {
	h, err := s.newCrowdedHub()
	if err != nil {
		return err
	}
	var rows [][]string
	for _, count := range []int{200, 1000} {
		row, err := h.measure(count)
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	printTable("One hub that syncs every write, with simulated machines and packets of 512 bytes", []string{
		"Machines", "RSS MiB, idle", "RSS MiB, most", "Descriptors", "Idle, % of a core",
		"CPU µs a stored packet", "Stored packets/s", "CPU µs a cast packet", "CPU ms to list all cards",
	}, rows)
	return nil
}

func (s *stage) newCrowdedHub() (*crowdedHub, error) {
	binary, err := s.build(s.ctx, "bedsit-hub", s.checkout, "./cmd/bedsit-hub")
	if err != nil {
		return nil, err
	}
	home, err := s.folder()
	if err != nil {
		return nil, err
	}
	cmd := s.command(binary, "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "BEDSIT_HOME="+home)
	h := &crowdedHub{stage: s, token: hubwire.Token{Secret: hubwire.NewSecret()}}
	return h, s.launch(cmd, func() error {
		setup, found, err := hubwire.FolderIn(home).ReadSetup()
		if !found {
			return cmp.Or(err, errors.New("the hub has no setup yet"))
		}
		h.pid, h.token.Hub = cmd.Process.Pid, setup.Local()
		invite := hubwire.Invite{Key: h.token.Secret.Signer().Key, Name: "machine", Uses: 1000, Lifetime: time.Hour}
		return h.askAs(setup.Secret.Signer(), hubwire.OpInvite, invite, nil)
	})
}

func (h *crowdedHub) askAs(signer hubwire.Signer, op hubwire.Op, args, answer any) error {
	conn, err := hubwire.Dial(h.ctx, h.token.Hub, "", signer)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Ask(h.ctx, op, args, answer)
}

// join enrols a machine, which then takes its packets until the section ends.
func (h *crowdedHub) join() (machine simulated, err error) {
	signer := hubwire.NewSecret().Signer()
	var member hubwire.Member
	if err := h.askAs(h.token.Secret.Signer(), hubwire.OpJoin, hubwire.Member{Key: signer.Key, Box: make([]byte, 32)}, &member); err != nil {
		return machine, err
	}
	conn, err := hubwire.Dial(h.ctx, h.token.Hub, member.Name, signer)
	if err != nil {
		return machine, err
	}
	mailbox, err := conn.Open(h.ctx)
	if err != nil {
		return machine, err
	}
	go func() {
		for {
			packets, err := mailbox.Next()
			if err != nil || mailbox.Ack(packets) != nil {
				return // its packets are then missed, which ends the section
			}
			h.received.Add(int64(len(packets)))
		}
	}()
	machine = simulated{conn, member.Name}
	return machine, machine.report(h.ctx)
}

// report does what an idle sidecar does once a minute, for a machine with ten roles.
func (m simulated) report(ctx context.Context) error {
	card := frame.Card{Version: frame.Version}
	for i := range 10 {
		card.Roles = append(card.Roles, frame.RoleInfo{Role: "worker-" + strconv.Itoa(i), State: frame.Idle, Host: "claude", Project: "/home/me/shop", Modes: frame.Broadest()})
	}
	return errors.Join(m.Ask(ctx, hubwire.OpCard, card, nil), m.Ask(ctx, hubwire.OpRoster, hubwire.RosterQuery{After: 1 << 62}, nil))
}

// cpuDuring returns the hub's processor time while work runs.
func (h *crowdedHub) cpuDuring(work func() error) (time.Duration, error) {
	before, beforeErr := cpuTime(h.pid)
	err := work()
	after, afterErr := cpuTime(h.pid)
	return after - before, errors.Join(beforeErr, err, afterErr)
}

// together runs work for each number below count, several at a time.
func together(count int, work func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error { return work(i) })
	}
	return group.Wait()
}

func (h *crowdedHub) measure(count int) ([]string, error) {
	present := len(h.machines)
	h.machines = append(h.machines, make([]simulated, count-present)...)
	err := together(count-present, func(i int) (err error) { h.machines[present+i], err = h.join(); return err })
	if err = errors.Join(err, h.sleep(settleTime)); err != nil {
		return nil, err
	}
	resting, restErr := h.cpuDuring(func() error { return h.sleep(loadTime) })
	idleMemory, idleErr := mebibytes(h.pid, "VmRSS")
	reports, reportErr := h.cpuDuring(func() error { return together(count, func(i int) error { return h.machines[i].report(h.ctx) }) })
	listing, listErr := h.cpuDuring(h.listCards)
	if err := errors.Join(restErr, idleErr, reportErr, listErr); err != nil {
		return nil, err
	}
	stored, rate, storeErr := h.load(func(from simulated, to string, packet []byte) error { return from.Publish(h.ctx, to, packet) })
	cast, _, castErr := h.load(func(from simulated, to string, packet []byte) error {
		time.Sleep(time.Millisecond) // nothing else holds a cast back
		return from.Cast(to, packet)
	})
	mostMemory, mostErr := mebibytes(h.pid, "VmHWM")
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", h.pid))
	idleShare := 100 * (ratio(resting, loadTime) + ratio(reports, hubwire.CardEvery))
	return []string{
		grouped(count), grouped(idleMemory), grouped(mostMemory), grouped(len(descriptors)), fmt.Sprintf("%.1f", idleShare),
		micros(stored), grouped(rate), micros(cast), millis(listing),
	}, errors.Join(storeErr, castErr, mostErr, err)
}

func (h *crowdedHub) listCards() error {
	var query hubwire.CardsQuery
	seen := 0
	for page := (hubwire.Cards{More: true}); page.More; query.After = page.Sightings[len(page.Sightings)-1].Name {
		page = hubwire.Cards{}
		if err := h.machines[0].Ask(h.ctx, hubwire.OpCards, query, &page); err != nil {
			return err
		}
		for _, sighting := range page.Sightings {
			if sighting.Online && json.Valid(sighting.Card) {
				seen++
			}
		}
	}
	if seen != len(h.machines) {
		return fmt.Errorf("%d of %d machines are online with a card", seen, len(h.machines))
	}
	return nil
}

// load sends packets between random machines, eight at a time, and waits until all have been taken.
func (h *crowdedHub) load(send func(from simulated, to string, packet []byte) error) (cpuEach time.Duration, perSecond float64, err error) {
	packet := []byte(strings.Repeat("x", 512))
	var sent atomic.Int64
	h.received.Store(0)
	began := time.Now()
	cpu, err := h.cpuDuring(func() error {
		err := together(8, func(int) error {
			for time.Since(began) < loadTime {
				from := rand.N(len(h.machines))
				to := (from + 1 + rand.N(len(h.machines)-1)) % len(h.machines)
				if err := send(h.machines[from], h.machines[to].name, packet); err != nil {
					return err
				}
				sent.Add(1)
			}
			return nil
		})
		if err == nil {
			err = h.until(func() error {
				if h.received.Load() != sent.Load() {
					return fmt.Errorf("%d of %d packets were received", h.received.Load(), sent.Load())
				}
				return nil
			})
		}
		perSecond = float64(sent.Load()) / time.Since(began).Seconds()
		return errors.Join(err, h.sleep(time.Second)) // the hub still has the last acknowledgements to store
	})
	return cpu / time.Duration(max(sent.Load(), 1)), perSecond, err
}
