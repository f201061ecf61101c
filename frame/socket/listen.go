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
	place Place
	// The folder is locked as well as the file, since the file can be deleted while the ledger stays.
	folder, file *flock.Flock
	lockFile     fs.FileInfo
	socket       fs.FileInfo // once it listens
}

// Lock takes the right to serve, or returns [ErrServed].
func (p Place) Lock() (*Lock, error) {
	if err := p.MakeHome(); err != nil {
		return nil, err
	}
	l := &Lock{place: p, folder: flock.New(p.Home, flock.SetFlag(os.O_RDONLY)), file: flock.New(p.lockFile())}
	locked, err := l.folder.TryLock()
	if locked {
		locked, err = l.file.TryLock()
	}
	if err == nil && !locked {
		err = fmt.Errorf("%w (%s)", ErrServed, p.Home)
	}
	if err == nil {
		l.lockFile, err = l.file.Stat()
	}
	if err != nil {
		return nil, errors.Join(err, l.Release())
	}
	_ = os.WriteFile(p.lockFile(), []byte(strconv.Itoa(os.Getpid())), 0o600) // only for messages; the disk may be full
	return l, nil
}

// Check returns an error if the lock file, or the folder with it, was deleted or replaced.
func (l *Lock) Check() error {
	now, _ := os.Stat(l.place.lockFile())
	if !os.SameFile(now, l.lockFile) {
		return fmt.Errorf("the state folder %s or its lock was deleted or replaced", l.place.Home)
	}
	return nil
}

// CheckSocket returns an error if clients can no longer reach the socket that Listen opened.
func (l *Lock) CheckSocket() error {
	// A new socket may get the number of the deleted one, so the time is compared too.
	now, _ := os.Lstat(l.place.Socket)
	if !os.SameFile(now, l.socket) || !now.ModTime().Equal(l.socket.ModTime()) {
		return fmt.Errorf("the socket %s was deleted or replaced", l.place.Socket)
	}
	return nil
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
	if l.CheckSocket() == nil {
		err = os.Remove(l.place.Socket)
	}
	return errors.Join(err, l.file.Unlock(), l.folder.Unlock())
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
