package resident_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

var (
	killCount = flag.Int("kills", 40, "how often TestKills kills the sidecar or a host")
	killSeed  = flag.Uint64("seed", 1, "the seed of its choices and of those of TestMachineFaults; the scheduler adds chance of its own")
)

// storm is hosts at work on a sidecar, and whatever kills them.
type storm struct {
	rig     *rig.Rig
	ctx     context.Context
	history *history
	// roles are those that players write to. They are addresses if machine is set.
	roles   []string
	machine string
	steps   atomic.Int64
	// calm ends new work, so that what is under way can finish.
	calm atomic.Bool
}

func TestKillsLoseNothingReorderNothingAndSettleNothingTwice(t *testing.T) {
	r := serving(t)
	ctx, cancel := context.WithCancel(t.Context())
	s := &storm{rig: r, ctx: ctx, history: newHistory(), roles: []string{"lead", "coder", "tester", "reviewer"}}
	var running sync.WaitGroup
	defer func() {
		cancel()
		running.Wait()
		t.Logf("seed %d, %d kills: %s", *killSeed, *killCount, s.history)
		s.history.report(t)
	}()
	var players []*player
	for i, role := range s.roles {
		r.Resident(role).Kill() // so that every role can be written to from the start
		players = append(players, &player{storm: s, role: role, dice: rand.New(rand.NewPCG(*killSeed, uint64(2+i)))})
	}
	for _, p := range players {
		running.Go(p.play)
	}
	running.Go(func() { s.covet(rand.New(rand.NewPCG(*killSeed, 1))) })

	dice := rand.New(rand.NewPCG(*killSeed, 0))
	for range *killCount {
		due := s.steps.Load() + dice.Int64N(100)
		s.await("the hosts get on with their work", func() bool { return s.steps.Load() >= due })
		s.strike(dice, players)
	}
	s.calm.Store(true)
	s.await("all mail has arrived and all tasks have ended", func() bool {
		return len(s.history.outstanding()) == 0 && !slices.ContainsFunc(s.roles, s.isBusy)
	})
	s.checkLedger()
}

func (s *storm) isBusy(role string) bool {
	info := s.rig.Role(role)
	return info.Unread > 0 || info.Task != nil
}

func (s *storm) checkLedger() {
	var status frame.Status
	rig.Must(s.rig.T, s.rig.Ask(frame.OpStatus, frame.StatusQuery{Check: true}, &status))
	if len(status.Problems) > 0 {
		s.rig.T.Errorf("the ledger's problems:\n%s", strings.Join(status.Problems, "\n"))
	}
}

// await ends the test at the first broken promise.
func (s *storm) await(what string, holds func() bool) {
	s.rig.Eventually(what, func() bool {
		if len(s.history.violations()) > 0 {
			s.rig.T.FailNow()
		}
		return holds()
	})
}

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// strike kills a host, or the sidecar, or a host during an outage, or a sidecar as it recovers.
func (s *storm) strike(dice *rand.Rand, players []*player) {
	killHost := func() {
		if h := pick(dice, players...).host.Load(); h != nil {
			h.kill()
		}
	}
	roll := dice.IntN(10)
	if roll < 4 {
		killHost()
		return
	}
	s.rig.Signal(syscall.SIGKILL)
	switch roll {
	case 4:
		killHost()
	case 5:
		recovering := s.rig.Command("serve")
		rig.Must(s.rig.T, recovering.Start())
		time.Sleep(time.Duration(dice.Int64N(int64(30 * time.Millisecond))))
		rig.Must(s.rig.T, recovering.Process.Kill())
		_ = recovering.Wait() // it was killed
	}
	s.rig.Serve()
}

func (s *storm) spawn() (*mortal, error) {
	h, err := fake.Start(s.rig.Command("fake-host"))
	return &mortal{Host: h}, err
}

// hello repeats a start until a sidecar has ruled on it.
func (s *storm) hello(h *mortal, start fake.Command) error {
	for start.Do = fake.DoStart; ; time.Sleep(5 * time.Millisecond) {
		var welcome frame.Welcome
		err := h.Do(s.ctx, start, &welcome)
		if err == nil {
			s.history.welcomed(h, welcome)
		}
		if frame.CodeOf(err) != frame.CodeInternal {
			return err
		}
	}
}

// covet runs a rival, which keeps asking for the players' roles, and at once gives back any that it gets.
func (s *storm) covet(dice *rand.Rand) {
	rival, err := s.spawn()
	if err == nil {
		defer rival.kill()
	}
	for ; err == nil && !s.calm.Load(); time.Sleep(2 * time.Millisecond) {
		role := pick(dice, s.roles...)
		if err = s.hello(rival, fake.Command{Role: role, Session: uuid.NewString(), Mail: fake.NoPush}); err != nil {
			err = refusedAs(frame.RoleTaken, err)
			continue
		}
		s.history.leaving(rival, role)
		err = rival.Do(s.ctx, fake.Command{Do: fake.DoDetach}, nil)
	}
	if err != nil && s.ctx.Err() == nil {
		s.history.fail("the rival: %v", err)
	}
}
