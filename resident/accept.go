package resident

import (
	"context"
	"errors"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/evidence"
)

// gate counts connections, so that one process cannot use up the sidecar's descriptors.
type gate struct {
	mu     sync.Mutex
	byPeer map[int]int
	total  int
	share  int
}

func (g *gate) enter(pid int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.byPeer == nil {
		limit := syscall.Rlimit{Cur: 1024}
		_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // the usual limit stands in
		g.byPeer, g.share = map[int]int{}, int(min(limit.Cur/2, 4096))
	}
	if g.byPeer[pid] >= g.share {
		return frame.Errorf(frame.CodeInternal, "process %d has reached the limit of %d connections", pid, g.share).
			WithFix("close some")
	}
	g.byPeer[pid]++
	g.total++
	return nil
}

func (g *gate) leave(pid int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.byPeer[pid]--
	if g.byPeer[pid] == 0 {
		delete(g.byPeer, pid)
	}
	g.total--
}

func (g *gate) count() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.total
}

func (s *sidecar) accept(listener *net.UnixListener) error {
	complained := false
	for id := core.ClientID(1); ; id++ {
		socket, err := listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil { // out of descriptors, most likely, and that passes
			if !complained {
				s.Log.Warn().Err(err).Msg("cannot accept connections for now")
			}
			complained = true
			pause.For(s.Ctx, 50*time.Millisecond)
			continue
		}
		complained = false
		creds, err := s.admit(socket)
		if err != nil {
			turnAway(socket, err)
			continue
		}
		s.Workers.Go(func() {
			defer s.gate.leave(creds.PID)
			ctx, cancel := context.WithCancel(s.Ctx)
			defer cancel()
			newConn(ctx, s, socket, id, creds.PID).serve(cancel)
		})
	}
}

func (s *sidecar) admit(socket *net.UnixConn) (peer.Credentials, error) {
	creds, err := peer.Of(socket)
	if err != nil {
		return creds, err
	}
	if creds.UID != os.Getuid() {
		s.Log.Warn().Int("uid", creds.UID).Int("pid", creds.PID).Msg("refused another user")
		return creds, frame.Errorf(frame.Unauthorized, "this sidecar serves uid %d, not uid %d", os.Getuid(), creds.UID).
			WithFix("run your own")
	}
	if creds.PID == 0 { // it is outside the sidecar's pid namespace
		return creds, evidence.RefuseForeign()
	}
	return creds, s.gate.enter(creds.PID)
}

// turnAway answers the hello that it does not read: in JSON, to the usual first id.
func turnAway(socket *net.UnixConn, why error) {
	refusal, _ := frame.JSON.Append(nil, frame.Reply{ReplyTo: 1, Error: frame.AsError(why)})
	_, _ = socket.Write(refusal) // a new socket has room for it
	socket.Close()
}
