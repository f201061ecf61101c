package rig

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

// Hub is a hub on loopback, and the rig of the machine on which it runs.
type Hub struct {
	*Rig
	// Address is the HOST:PORT on which it listens. It stays the same when the hub starts again.
	Address string
	process *exec.Cmd
}

// NewHub starts a sidecar and a hub, and joins that machine under this name.
func NewHub(t testing.TB, name string) *Hub {
	t.Helper()
	return Serving(t).ServeHub(name, "--listen", "127.0.0.1:0")
}

// FindHub puts bedsit-hub on the rig's PATH.
func (r *Rig) FindHub() {
	r.T.Helper()
	binary, err := HubBinary()
	Must(r.T, err)
	r.Env = append(r.Env, "PATH="+filepath.Dir(binary)+string(filepath.ListSeparator)+os.Getenv("PATH"))
}

// ServeHub starts a hub with these flags of `bedsit hub serve`, and joins the rig's machine under this name.
func (r *Rig) ServeHub(name string, flags ...string) *Hub {
	r.T.Helper()
	r.FindHub()
	h := &Hub{Rig: r}
	r.T.Cleanup(func() { h.StopHub(syscall.SIGKILL) })
	h.start(append(flags, "--name", name)...)
	r.Eventually("the hub's machine has joined", func() bool { return r.Machines().Connected })
	h.Address = r.Machines().Hub
	return h
}

func (h *Hub) start(flags ...string) {
	h.T.Helper()
	log := h.logFile()
	defer log.Close()
	const ready = `"address":`
	before := strings.Count(h.Log(), ready)
	h.process = h.Command(append([]string{"hub", "serve"}, flags...)...)
	h.process.Stderr = log
	Must(h.T, h.process.Start())
	h.Eventually("the hub serves", func() bool { return strings.Count(h.Log(), ready) > before })
}

// StartHub starts the hub again after [Hub.StopHub], with these flags or else its last, and waits until it serves.
func (h *Hub) StartHub(flags ...string) {
	h.T.Helper()
	h.start(flags...)
}

// StopHub sends the hub a signal, and waits for its end. It does nothing if the hub is not running.
func (h *Hub) StopHub(signal syscall.Signal) {
	if h.process != nil {
		_ = h.process.Process.Signal(signal) // it may have ended already
		_ = h.process.Wait()
		h.process = nil
	}
}

// HubPID returns the hub's process id, which [Rig.Freeze] takes.
func (h *Hub) HubPID() int { return h.process.Process.Pid }

// Store returns the folder that holds the mailboxes.
func (h *Hub) Store() string { return filepath.Join(h.Place.Home, "hub", "store") }

// Invite returns a token from `bedsit invite` with these flags.
func (h *Hub) Invite(name string, flags ...string) string {
	h.T.Helper()
	var invitation frame.Invitation
	Must(h.T, json.Unmarshal([]byte(h.OK(append([]string{"invite", "--json", name}, flags...)...)), &invitation))
	return invitation.Token
}

// Join returns a new machine whose sidecar runs, and which has joined with these flags of `bedsit join`.
func (h *Hub) Join(name string, flags ...string) *Rig {
	h.T.Helper()
	r := Serving(h.T)
	r.OK(append([]string{"join", h.Invite(name)}, flags...)...)
	r.Eventually(name+" is connected", func() bool { return r.Machines().Connected })
	return r
}

// Machines returns what `bedsit machines --all` shows.
func (r *Rig) Machines() (list frame.Machines) {
	r.T.Helper()
	Must(r.T, r.Ask(frame.OpMachines, frame.MachinesQuery{All: true}, &list))
	return list
}

// Machine returns another machine's line of that list, or a zero one.
func (r *Rig) Machine(name string) frame.MachineInfo {
	r.T.Helper()
	for _, machine := range r.Machines().Machines {
		if machine.Name == name {
			return machine
		}
	}
	return frame.MachineInfo{}
}

// AwaitMachine waits until this rig's machine sees another in this state.
func (r *Rig) AwaitMachine(name string, state frame.MachineState) {
	r.T.Helper()
	r.Eventually(name+" is "+string(state), func() bool { return r.Machine(name).State == state })
}
