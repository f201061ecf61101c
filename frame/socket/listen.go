package socket

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/gofrs/flock"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

// ErrServed is returned by [Place.Lock] while another sidecar has the state folder.
var ErrServed = errors.New("a sidecar already serves this state folder")

// Lock is the right to serve a place. The kernel frees it when its holder dies.
type Lock struct {
	place  Place
	file   *flock.Flock
	socket fs.FileInfo // once it listens
}

// Lock takes the right to serve, or returns [ErrServed].
func (p Place) Lock() (*Lock, error) {
	if err := p.MakeHome(); err != nil {
		return nil, err
	}
	file := flock.New(p.lockFile())
	switch locked, err := file.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("%w (%s)", ErrServed, p.Home)
	}
	_ = os.WriteFile(p.lockFile(), []byte(strconv.Itoa(os.Getpid())), 0o600) // only for messages; the disk may be full
	return &Lock{place: p, file: file}, nil
}

func (p Place) lockFile() string { return filepath.Join(p.Home, "lock") }

// LastPID returns the pid of the sidecar that took the lock last, or 0.
func (p Place) LastPID() int {
	text, _ := os.ReadFile(p.lockFile())
	pid, _ := strconv.Atoi(string(text))
	return pid
}

// Release removes the socket and gives the right up. If the state folder was
// deleted and made again meanwhile, the socket there is another sidecar's, and stays.
func (l *Lock) Release() (err error) {
	if now, statErr := os.Lstat(l.place.Socket); statErr == nil && l.socket != nil && os.SameFile(now, l.socket) && now.ModTime().Equal(l.socket.ModTime()) {
		err = os.Remove(l.place.Socket)
	}
	return errors.Join(err, l.file.Unlock())
}

// Listen opens the socket, in place of a stale one.
func (l *Lock) Listen() (*net.UnixListener, error) {
	path := l.place.Socket
	if err := Prepare(path); err != nil {
		return nil, err
	}
	if err := removeStale(path); err != nil {
		return nil, err
	}
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err = os.Chmod(path, 0o600); err == nil {
		l.socket, err = os.Lstat(path)
	}
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// removeStale is careful although the lock is ours: BEDSIT_SOCKET may name
// any file, or the socket of a sidecar with another state folder.
func removeStale(path string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return fmt.Errorf("%s is in the way and is not a socket: move it, or set %s", path, EnvSocket)
	}
	if conn, err := net.Dial("unix", path); err == nil {
		conn.Close()
		return fmt.Errorf("another program listens on %s: stop it, or set %s", path, EnvSocket)
	}
	return os.Remove(path)
}

// Dial connects to the sidecar, and refuses one that another user runs.
func (p Place) Dial() (*net.UnixConn, error) {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: p.Socket, Net: "unix"})
	if err != nil {
		return nil, err
	}
	creds, err := peer.Of(conn)
	if err == nil && creds.UID != os.Getuid() {
		err = fmt.Errorf("the socket %s is served by another user (uid %d)", p.Socket, creds.UID)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
