package codex

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// The shared daemon lists no subscribers. But it does name the loopback port on
// which each thread's terminal serves its own tools, and this file goes by that.

// checkAttached returns nil if a terminal shows the session's thread. The terminal
// must still listen, and must have opened no other thread since its person last used this one.
func checkAttached(ctx context.Context, daemon *appServer, s hook.SeatState) error {
	var loaded struct{ Data []string }
	if err := daemon.call(ctx, "thread/loaded/list", struct{}{}, &loaded); err != nil {
		return err
	}
	if !slices.Contains(loaded.Data, s.Session) {
		return errors.New("the Codex daemon does not have the thread")
	}
	terminal, err := terminalOf(ctx, daemon, s.Session)
	if err != nil {
		return err
	}
	if probe(ctx, terminal) != nil {
		return errors.New("no terminal is attached to the thread")
	}
	for _, other := range loaded.Data {
		if other == s.Session || !openedSince(other, s.Attended) {
			continue
		}
		shown, err := shows(ctx, daemon, terminal, other)
		if err != nil {
			return err
		}
		if shown {
			return errLeft
		}
	}
	return nil
}

// knownTerminal is the terminal of a thread, as the daemon named it after the person's latest prompt.
type knownTerminal struct {
	address  netip.AddrPort
	attended int64
}

// terminalHasClosed reports whether the port of the session's terminal refuses connections.
func (a *Adapter) terminalHasClosed(ctx context.Context, s hook.SeatState) bool {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	stored, _ := a.terminals.Load(s.Session)
	known, ok := stored.(knownTerminal)
	if !ok || known.attended != s.Attended {
		daemon, err := dialServer(ctx, a.socket)
		if err != nil {
			return false
		}
		defer daemon.close()
		known.attended = s.Attended
		known.address, _ = terminalOf(ctx, daemon, s.Session) // without an address, nothing is known
		a.terminals.Store(s.Session, known)
	}
	return errors.Is(probe(ctx, known.address), syscall.ECONNREFUSED)
}

// terminalOf returns the address of the terminal that opened a thread, which is not valid if none did.
func terminalOf(ctx context.Context, daemon *appServer, thread string) (netip.AddrPort, error) {
	var servers struct{ Data []struct{ HTTPOrigin string } }
	err := daemon.call(ctx, "mcpServerStatus/list", threadParams{Thread: thread, Server: "codex_tui", Detail: "toolsAndAuthOnly"}, &servers)
	if err != nil || len(servers.Data) == 0 {
		return netip.AddrPort{}, err
	}
	address, _ := netip.ParseAddrPort(strings.TrimPrefix(servers.Data[0].HTTPOrigin, "http://"))
	return address, nil
}

// probe returns nil if a terminal listens.
func probe(ctx context.Context, terminal netip.AddrPort) error {
	if !terminal.Addr().IsLoopback() {
		return errors.New("not an address on this machine")
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", terminal.String())
	if err != nil {
		return err
	}
	return conn.Close()
}

// openedSince goes by the lock that the daemon takes when it loads a thread.
func openedSince(thread string, unixMilli int64) bool {
	lock, err := os.Stat(filepath.Join(homeDir(os.Getenv), "thread-writer-locks", thread+".lock"))
	return err == nil && lock.ModTime().UnixMilli() >= unixMilli
}

// shows reports whether a thread is a main one that terminal opened.
func shows(ctx context.Context, daemon *appServer, terminal netip.AddrPort, id string) (bool, error) {
	var read struct{ Thread thread }
	if err := daemon.call(ctx, "thread/read", threadParams{Thread: id}, &read); err != nil || !read.Thread.isMain() {
		return false, err
	}
	opener, err := terminalOf(ctx, daemon, id)
	return opener == terminal, err
}
