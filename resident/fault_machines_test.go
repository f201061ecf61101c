package resident_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

var machineFaultCount = flag.Int("machine-faults", 12, "how many faults TestMachineFaults causes; each run of twelve has every kind")

// machineStorm is two machines with hosts at work, their hub on a third, and whatever strikes them.
type machineStorm struct {
	t      *testing.T
	dice   *rand.Rand
	hub    *rig.Hub
	storms []*storm
	cables []*cable
	// players are those of each machine, and dismiss stops them.
	players [2][]*player
	dismiss [2]func()
	// earlier is a copy of the hub's store.
	earlier string
}

func TestMachineFaultsLoseNothingReorderNothingAndSettleNothingTwice(t *testing.T) {
	t.Parallel()
	m := &machineStorm{t: t, dice: rand.New(rand.NewPCG(*killSeed, 0)), hub: rig.NewHub(t, "hub"), earlier: filepath.Join(t.TempDir(), "store")}
	history, struck := newHistory(), map[string]int{}
	m.dismiss = [2]func(){func() {}, func() {}}
	defer func() {
		m.dismiss[0]()
		m.dismiss[1]()
		t.Logf("seed %d, faults %v: %s", *killSeed, struck, history)
		history.report(t)
	}()
	addresses := []string{"lead@laptop", "tester@laptop", "coder@box", "reviewer@box"}
	for _, name := range []string{"laptop", "box"} {
		m.storms = append(m.storms, &storm{rig: m.join(name), history: history, roles: addresses, machine: name})
	}
	for i, address := range addresses {
		role, _ := frame.SplitAddress(address)
		m.storms[i/2].rig.Resident(role).Kill()
		m.players[i/2] = append(m.players[i/2], &player{storm: m.storms[i/2], role: role, dice: rand.New(rand.NewPCG(*killSeed, uint64(2+i)))})
	}
	for _, s := range m.storms { // so that every role can be written to from the start
		s.awaitRoles()
	}
	m.play(0)
	m.play(1)

	faults := m.faults()
	m.hub.StopHub(syscall.SIGKILL)
	m.copyStore()
	m.hub.StartHub()
	m.awaitCrossings(5, "")
	for n := range *machineFaultCount {
		if n%len(faults) == 0 {
			m.dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		fault := faults[n%len(faults)]
		struck[fault.name]++
		began := time.Now()
		fault.strike(m.dice.IntN(2))
		over := time.Now()
		m.awaitCrossings(1+m.dice.IntN(10), "")
		t.Logf("%s: it lasted %.1f s, and new mail crossed %.1f s later", fault.name, over.Sub(began).Seconds(), time.Since(over).Seconds())
	}
	for _, s := range m.storms {
		s.calm.Store(true)
	}
	for i, s := range m.storms {
		s.await("all mail has arrived and all tasks have ended", func() bool {
			return len(history.outstanding()) == 0 && s.rig.Machine([]string{"box", "laptop"}[i]).Waiting == 0 &&
				!slices.ContainsFunc(m.players[i], func(p *player) bool { return s.isBusy(p.role) })
		})
		s.checkLedger()
	}
}

func (s *storm) awaitRoles() {
	s.rig.Eventually("every role is known", func() bool {
		listed := s.rig.OK("ls", "--all")
		return !slices.ContainsFunc(s.roles, func(address string) bool {
			return !strings.Contains(listed, strings.TrimSuffix(address, "@"+s.machine))
		})
	})
}

// play starts a machine's hosts, which know of no task yet.
func (m *machineStorm) play(machine int) {
	ctx, cancel := context.WithCancel(m.t.Context())
	m.storms[machine].ctx = ctx
	var running sync.WaitGroup
	for _, p := range m.players[machine] {
		p.open, p.ended = nil, ""
		running.Go(p.play)
	}
	m.dismiss[machine] = func() { cancel(); running.Wait() }
}

// join returns a new machine, which reaches the hub by a cable of its own.
func (m *machineStorm) join(name string) *rig.Rig {
	c := newCable(m.t, m.hub.Address)
	m.cables = append(m.cables, c)
	return m.hub.Join(name, "--allow", "*", "--hub", c.address())
}

type machineFault struct {
	name string
	// strike causes it and ends it. victim is one of the two machines.
	strike func(victim int)
}

func (m *machineStorm) faults() []machineFault {
	// With one machine away, the hub has mail to lose.
	damageStore := func(damage func()) func(int) {
		return func(victim int) {
			m.cables[victim].cut(true, true)
			m.awaitMailbox(victim)
			m.hub.StopHub(syscall.SIGKILL)
			damage()
			m.hub.StartHub()
			m.letWork(victim)
			m.cables[victim].mend()
		}
	}
	return []machineFault{
		{"kill the hub", func(victim int) {
			m.hub.StopHub(syscall.SIGKILL)
			m.letWork(victim)
			m.hub.StartHub()
		}},
		{"kill a sidecar", func(victim int) {
			m.storms[victim].rig.Signal(syscall.SIGKILL)
			m.letWork(1 - victim)
			m.storms[victim].rig.Serve()
		}},
		{"kill a host", func(victim int) {
			h := m.players[victim][0].host.Load()
			if h != nil {
				h.kill()
			}
		}},
		{"partition", func(victim int) {
			m.cables[victim].cut(true, true)
			m.letWork(victim)
			m.cables[victim].mend()
		}},
		{"partition one way", func(victim int) {
			toHub := m.dice.IntN(2) == 0
			m.cables[victim].cut(toHub, !toHub)
			m.letWork(victim)
			m.cables[victim].mend()
		}},
		{"freeze the hub", func(victim int) {
			thaw := m.hub.Freeze(m.hub.HubPID())
			m.awaitMailbox(victim)
			thaw()
		}},
		{"freeze a sidecar", func(victim int) {
			r := m.storms[victim].rig
			thaw := r.Freeze(r.SidecarPID())
			m.awaitMailbox(victim)
			thaw()
		}},
		{"wipe the store", damageStore(func() { rig.Must(m.t, os.RemoveAll(m.hub.Store())) })},
		{"rewind the store", damageStore(m.swapStores)},
		{"cut the store short", damageStore(m.truncateStore)},
		{"restore a machine", m.restore},
		{"clone a machine", m.clone},
	}
}

// letWork waits until a machine's hosts have done some more work.
func (m *machineStorm) letWork(machine int) {
	s := m.storms[machine]
	due := s.steps.Load() + 1 + m.dice.Int64N(40)
	s.await("the hosts get on with their work", func() bool { return s.steps.Load() >= due })
}

// awaitMailbox waits until mail for a machine that is away has gone to its mailbox, which it does once the direct route has failed.
func (m *machineStorm) awaitMailbox(away int) {
	m.letWork(1 - away)
	time.Sleep(300 * time.Millisecond)
	m.letWork(1 - away)
}

// awaitCrossings waits until some more mail has arrived that was sent from now on to another machine, so that the link is at work.
// With from, only that machine's mail counts.
func (m *machineStorm) awaitCrossings(count int, from string) {
	s := m.storms[0]
	since := s.history.now()
	s.await("mail crosses between the machines", func() bool { return s.history.crossedSince(since, from) >= count })
}

func (m *machineStorm) copyStore() { rig.Must(m.t, os.CopyFS(m.earlier, os.DirFS(m.hub.Store()))) }

// swapStores puts an earlier store in place, and keeps the present one for the next time.
func (m *machineStorm) swapStores() {
	present := m.hub.Store() + ".present"
	rig.Must(m.t, os.Rename(m.hub.Store(), present))
	rig.Must(m.t, os.CopyFS(m.hub.Store(), os.DirFS(m.earlier)))
	rig.Must(m.t, os.RemoveAll(m.earlier))
	rig.Must(m.t, os.CopyFS(m.earlier, os.DirFS(present)))
	rig.Must(m.t, os.RemoveAll(present))
}

// truncateStore cuts each file of packets short, as a power cut might.
func (m *machineStorm) truncateStore() {
	blocks, _ := filepath.Glob(filepath.Join(m.hub.Store(), "jetstream", "*", "streams", "*", "msgs", "*.blk"))
	if len(blocks) == 0 {
		m.t.Fatal("the hub's store has no files of packets")
	}
	for _, block := range blocks {
		info, err := os.Stat(block)
		rig.Must(m.t, err)
		rig.Must(m.t, os.Truncate(block, m.dice.Int64N(info.Size()+1)))
	}
}
