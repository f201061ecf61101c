package machines

import (
	"crypto/ecdh"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// identity is a machine's keys, and the hub that has enrolled them.
type identity struct {
	Name      string          `json:"name,omitempty"`
	Secret    hubwire.Secret  `json:"secret"`
	BoxSecret hubwire.Secret  `json:"box_secret"`
	Hub       hubwire.Address `json:"hub"`
	// Token is the public key of the token with which it joined.
	Token string `json:"token"`
}

func (id *identity) self() Self {
	if id == nil {
		return Self{}
	}
	private, _ := ecdh.X25519().NewPrivateKey(id.BoxSecret[:]) // any 32 bytes are a key
	return Self{Name: id.Name, Key: id.Secret.Signer().Key, Box: [32]byte(private.PublicKey().Bytes()), BoxSecret: id.BoxSecret}
}

// keyFile is kept apart from the ledger, so that no backup holds a key.
type keyFile struct {
	Joined *identity `json:"joined,omitempty"`
	// Joining is stored before the hub is asked, so that a join whose answer was lost can be retried.
	Joining *identity `json:"joining,omitempty"`
}

func (f *Feature) keyPath() string { return filepath.Join(f.Place.Home, hubwire.MachineFile) }

func (f *Feature) currentKeys() keyFile {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.keys
}

// storeKeys replaces the file. The ledger follows at [Feature.adoptKeys].
func (f *Feature) storeKeys(keys keyFile) (err error) {
	if keys == (keyFile{}) {
		err = os.Remove(f.keyPath())
	} else {
		err = hubwire.WriteFile(f.keyPath(), keys)
	}
	if err != nil && (keys != keyFile{} || !errors.Is(err, fs.ErrNotExist)) {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.keys, f.keysErr = keys, nil
	return nil
}

func (f *Feature) load(tx *ledger.Tx) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byKey == nil { // at the start
		_, f.keysErr = hubwire.ReadFile(f.keyPath(), &f.keys)
	}
	if f.keysErr != nil {
		f.keys = keyFile{}
	}
	f.self, f.forked = f.keys.Joined.self(), tx.Text("SELECT forked FROM machine_self")
	if f.self.Key != tx.Text("SELECT key FROM machine_self") {
		f.self = Self{}
	}
	f.byKey, f.byName = map[string]Member{}, map[string]Member{}
	for row := range tx.Rows("SELECT key, name, box, gone FROM machines ORDER BY gone = '', rowid") {
		member := Member{Key: row.Text(0), Name: row.Text(1), Gone: frame.MachineState(row.Text(3))}
		copy(member.Box[:], row.Blob(2))
		f.byKey[member.Key], f.byName[member.Name] = member, member
	}
}

// start finishes a join or a leave that a crash cut short, and connects.
func (f *Feature) start() error {
	if f.keysErr != nil {
		// Local work goes on, and nothing ends while the file may yet be mended.
		f.Log.Error().Err(f.keysErr).Msg("this machine's keys cannot be read")
		return nil //nolint:nilerr // `bedsit machines` and `bedsit doctor` report it
	}
	if err := f.Ledger.Do(func(tx *ledger.Tx) error { f.adoptKeys(tx); return nil }); err != nil {
		return err
	}
	f.Ledger.Always(f.startDialer)
	return nil
}

// adoptKeys brings the ledger into line with the file. No dialer may be running.
func (f *Feature) adoptKeys(tx *ledger.Tx) {
	id := f.currentKeys().Joined
	self := id.self()
	if self.Key != tx.Text("SELECT key FROM machine_self") {
		why := "this machine has joined again with new keys"
		if id == nil {
			why = "this machine has left the hub"
		}
		for _, member := range f.Members() {
			f.markGone(tx, member, frame.MachineRemoved, why)
		}
		tx.Exec("DELETE FROM machines")
		tx.Exec("DELETE FROM machine_self")
		if id != nil {
			tx.Exec("INSERT INTO machine_self (key) VALUES (?)", self.Key)
		}
		f.load(tx)
		f.SelfChanged.Emit(tx, self)
		f.MarkChanged()
	}
}

// DeclareForked records that this ledger is behind what a peer has seen. The
// machine disconnects, and stays out until it joins again, which gives it new keys.
func (f *Feature) DeclareForked(tx *ledger.Tx, why string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.forked != "" {
		return
	}
	f.forked = why
	tx.Exec("UPDATE machine_self SET forked = ?", why)
	f.MarkChanged()
	f.Sidecar.Publish(tx, frame.Event{Kind: frame.EventMachine, ID: f.self.Name, Outcome: string(frame.MachineForked), Text: f.whyOffline().Message, NeedsYou: true})
	dialer := f.dialer
	if dialer != nil {
		tx.AfterCommit(dialer.stop)
	}
}

// whyOffline is called with mu held.
func (f *Feature) whyOffline() *frame.Error {
	switch {
	case f.keysErr != nil:
		return frame.Errorf(frame.NotJoined, "this machine's keys cannot be read: %v", f.keysErr).
			WithFix("a person can mend that and restart the sidecar, or run `bedsit join` with a new token")
	case f.self.Key == "":
		return frame.Errorf(frame.NotJoined, "this machine has not joined a hub").
			WithFix("a person can start one with `bedsit hub up`, or join one with `bedsit join`")
	case f.forked != "":
		return frame.Errorf(frame.MachineForked, "this machine's ledger is a copy or was restored, so it has stopped talking to the others (%s)", f.forked).
			WithFix("a person can run `bedsit invite %s` on the hub's machine, and `bedsit join` here", f.self.Name)
	case f.problem != nil:
		return f.problem
	}
	return frame.Errorf(frame.CodeMachineUnreachable, "this machine is still connecting to the hub")
}
