// Package socket says where a user's sidecar lives, and opens its socket from either end.
package socket

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

// The environment variables that bedsit reads.
const (
	EnvHome   = "BEDSIT_HOME"
	EnvSocket = "BEDSIT_SOCKET"
	EnvRole   = "BEDSIT_ROLE"
	EnvTicket = "BEDSIT_TICKET"
)

// maxPath is the longest socket path on macOS, whose 104 bytes include a NUL.
const maxPath = 103

// Place is a state folder and the socket of the sidecar that serves it.
type Place struct {
	Home   string
	Socket string
}

// Locate returns the place that this process's environment names.
func Locate() (Place, error) {
	home := os.Getenv(EnvHome)
	if home == "" {
		user, err := os.UserHomeDir()
		if err != nil {
			return Place{}, fmt.Errorf("%w; set %s to the state folder", err, EnvHome)
		}
		home = filepath.Join(user, ".bedsit")
	}
	place, err := At(home)
	override := os.Getenv(EnvSocket)
	if err == nil && override != "" {
		place.Socket, err = filepath.Abs(override)
		if len(place.Socket) > maxPath {
			err = fmt.Errorf("%s is %d bytes long, and a socket path may have %d: shorten or unset it", EnvSocket, len(place.Socket), maxPath)
		}
	}
	return place, err
}

// At returns the place whose state folder is home.
func At(home string) (Place, error) {
	home, err := filepath.Abs(home)
	if err != nil {
		return Place{}, err
	}
	home = Canonical(home)
	return Place{Home: home, Socket: Path(home, "sock")}, nil
}

// Canonical resolves links in as much of path as exists, so that every
// spelling of a folder gives one socket, before and after it is made.
func Canonical(path string) string {
	if resolved, err := peer.TruePath(path); err == nil {
		return resolved
	}
	parent := filepath.Dir(path)
	if parent != path {
		return filepath.Join(Canonical(parent), filepath.Base(path))
	}
	return path
}

// Path returns where a socket of this name goes: in home if that fits, or else
// in a short folder of this user's. That is under /tmp, not TMPDIR, which
// differs between one user's processes. [Prepare] makes the folder.
func Path(home, name string) string {
	path := filepath.Join(home, name)
	if len(path) <= maxPath {
		return path
	}
	sum := sha256.Sum256([]byte(home))
	return filepath.Join(shortFolder(), fmt.Sprintf("%x.%s", sum[:8], name))
}

func shortFolder() string { return fmt.Sprintf("/tmp/bedsit-%d", os.Getuid()) }

// Prepare makes the folder for a socket at path.
func Prepare(path string) error {
	dir := filepath.Dir(path)
	if dir == shortFolder() {
		return makePrivate(dir)
	}
	return os.MkdirAll(dir, 0o700)
}

// MakeHome makes the state folder, or checks that it is this user's and closes it to others.
func (p Place) MakeHome() error { return makePrivate(p.Home) }

func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	if !info.IsDir() || owner != os.Getuid() {
		return fmt.Errorf("%s is not a folder of this user's (its owner is uid %d): remove it, or set %s and %s", dir, owner, EnvHome, EnvSocket)
	}
	switch {
	case info.Mode()&fs.ModeSticky != 0:
		return fmt.Errorf("%s is shared between users: set %s to a folder of your own", dir, EnvHome)
	case info.Mode().Perm() != 0o700:
		return os.Chmod(dir, 0o700)
	}
	return nil
}

// Environ returns the variables that lead another process to this place.
func (p Place) Environ() []string {
	env := []string{EnvHome + "=" + p.Home}
	if p.Socket != Path(p.Home, "sock") {
		env = append(env, EnvSocket+"="+p.Socket)
	}
	return env
}

// Ledger returns the path of the SQLite ledger.
func (p Place) Ledger() string { return filepath.Join(p.Home, "ledger.db") }

// Log returns the path of a detached sidecar's log.
func (p Place) Log() string { return filepath.Join(p.Home, "sidecar.log") }

// Config returns the path of the user's settings.
func (p Place) Config() string { return filepath.Join(p.Home, "config.toml") }

func (p Place) downMarker() string { return filepath.Join(p.Home, "down") }

// KeptDown reports whether a person has stopped the sidecar, so that nothing should start it.
func (p Place) KeptDown() bool {
	_, err := os.Stat(p.downMarker())
	return err == nil
}

// KeepDown sets or lifts that order.
func (p Place) KeepDown(down bool) error {
	if down {
		return os.WriteFile(p.downMarker(), nil, 0o600)
	}
	if err := os.Remove(p.downMarker()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
