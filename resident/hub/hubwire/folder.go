package hubwire

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Folder is the hub's own folder.
type Folder string

// FolderIn returns the hub's folder within a state folder.
func FolderIn(home string) Folder { return Folder(filepath.Join(home, "hub")) }

// Path returns that of a file in the folder.
func (f Folder) Path(name string) string { return filepath.Join(string(f), name) }

// Options are what a person says about a hub. They are kept, so that it starts again without them.
type Options struct {
	// Listen and Advertise are for the embedded server.
	Listen    string `json:"listen,omitempty"`
	Advertise string `json:"advertise,omitempty"`
	// NATS and Creds are for an existing cluster.
	NATS  string `json:"nats,omitempty"`
	Creds string `json:"creds,omitempty"`
}

// Setup is a hub's options and its key.
type Setup struct {
	Options
	Secret Secret `json:"secret"`
}

// The files that hold keys.
const (
	// SetupFile is in the hub's folder.
	SetupFile = "hub.json"
	// MachineFile is in the state folder of a machine that has joined.
	MachineFile = "machine.json"
)

// ReadSetup returns false if no hub has run in the folder.
func (f Folder) ReadSetup() (s Setup, found bool, err error) {
	found, err = ReadFile(f.Path(SetupFile), &s)
	return s, found, err
}

// WriteSetup replaces the setup.
func (f Folder) WriteSetup(s Setup) error { return WriteFile(f.Path(SetupFile), s) }

// Public returns the address that goes into tokens.
func (s Setup) Public() Address {
	address := s.Local()
	address.Creds = ""
	if s.Advertise != "" {
		address.URL = s.Advertise
	}
	return address
}

// Local returns the address by which the hub's own machine reaches it.
func (s Setup) Local() Address {
	key := s.Secret.Signer().Key
	if s.NATS != "" {
		return Address{URL: s.NATS, Key: key, Cluster: true, Creds: s.Creds}
	}
	host, port, _ := net.SplitHostPort(s.Listen) // the hub has listened there
	if IsWildcard(host) {
		host = "127.0.0.1"
	}
	return Address{URL: net.JoinHostPort(host, port), Key: key}
}

// IsWildcard reports whether a host stands for every address of a machine.
func IsWildcard(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "" || err == nil && address.IsUnspecified()
}

// ReadFile decodes a JSON file, and returns false if there is none.
func ReadFile(path string, content any) (found bool, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if json.Unmarshal(data, content) != nil { // its error might quote a key
		return false, fmt.Errorf("%s is damaged", path)
	}
	return true, nil
}

// WriteFile replaces a JSON file that only its owner can read, and returns once a power cut would not undo that.
func WriteFile(path string, content any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, append(data, '\n'), 0o600, renameio.WithTempDir(dir), renameio.WithStaticPermissions(0o600)); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
