//go:build realhosts

package realhost

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An RPC is a pi or omp that runs with --mode rpc.
type RPC struct {
	home   *Home
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stderr string // a file's path
	exited chan struct{}

	mu     sync.Mutex
	lastID int
	events []Event
}

// A Command is a request to an [RPC].
type Command struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	Message     string `json:"message,omitempty"`
	Behavior    string `json:"streamingBehavior,omitempty"`
	SessionPath string `json:"sessionPath,omitempty"`
	EntryID     string `json:"entryId,omitempty"`
	Value       string `json:"value,omitempty"` // answers a dialog
}

// An Event is a line of an [RPC]'s output.
type Event struct {
	ID, Type, Method string
	Success          bool
	Data             json.RawMessage
	Line             string `json:"-"`
}

// RPC starts argv, read as by Command, in RPC mode. It is killed when the test ends.
func (h *Home) RPC(argv ...string) *RPC {
	h.t.Helper()
	stderr, err := os.CreateTemp(h.env["TMPDIR"], "stderr")
	must(h.t, err)
	defer stderr.Close()
	r := &RPC{home: h, cmd: h.Command(append(slices.Clone(argv), "--mode", "rpc")...), stderr: stderr.Name(), exited: make(chan struct{})}
	r.cmd.Stderr = stderr
	r.stdin, err = r.cmd.StdinPipe()
	must(h.t, err)
	stdout, err := r.cmd.StdoutPipe()
	must(h.t, err)
	must(h.t, r.cmd.Start())
	go r.read(stdout)
	h.t.Cleanup(func() {
		stdout.Close()
		<-r.exited
		if h.t.Failed() {
			h.t.Logf("standard error of %s:\n%s", strings.Join(argv, " "), r.Stderr())
		}
	})
	return r
}

func (r *RPC) read(stdout io.Reader) {
	defer close(r.exited)
	for lines := json.NewDecoder(stdout); ; {
		var line json.RawMessage
		if lines.Decode(&line) != nil {
			break
		}
		event := Event{Line: string(line)}
		_ = json.Unmarshal(line, &event) // a field of another type stays empty
		r.mu.Lock()
		r.events = append(r.events, event)
		r.mu.Unlock()
	}
	_ = r.cmd.Wait() // tests kill their hosts
}

// Pid returns the host's process id.
func (r *RPC) Pid() int { return r.cmd.Process.Pid }

// Stderr returns what the host has written to standard error.
func (r *RPC) Stderr() string {
	text, err := os.ReadFile(r.stderr)
	must(r.home.t, err)
	return string(text)
}

// Events returns the events so far whose line contains text.
func (r *RPC) Events(text string) []Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.events), func(e Event) bool { return !strings.Contains(e.Line, text) })
}

// WaitFor returns the first event, past or future, whose line contains text.
func (r *RPC) WaitFor(text string) Event {
	r.home.t.Helper()
	Eventually(r.home.t, "an event with "+text, func() bool { return r.Exited() || len(r.Events(text)) > 0 })
	events := r.Events(text)
	if len(events) == 0 {
		r.home.t.Fatalf("the host exited with no event with %s", text)
	}
	return events[0]
}

// Send writes a command as it is, and waits for nothing.
func (r *RPC) Send(command Command) {
	r.home.t.Helper()
	must(r.home.t, json.NewEncoder(r.stdin).Encode(command))
}

// Do runs a command that must succeed, and returns the data of the response.
func (r *RPC) Do(command Command) json.RawMessage {
	r.home.t.Helper()
	r.mu.Lock()
	r.lastID++
	command.ID = "command-" + strconv.Itoa(r.lastID)
	r.mu.Unlock()
	r.Send(command)
	response := r.WaitFor(strconv.Quote(command.ID))
	if !response.Success {
		r.home.t.Fatalf("%s failed: %s", command.Type, response.Line)
	}
	return response.Data
}

// Prompt sends a person's prompt, which follows the running turn if there is one.
func (r *RPC) Prompt(text string) {
	r.home.t.Helper()
	r.Do(Command{Type: "prompt", Message: text, Behavior: "followUp"})
}

// A Session is the host's own account of its conversation.
type Session struct {
	ID        string `json:"sessionId"`
	File      string `json:"sessionFile"`
	Streaming bool   `json:"isStreaming"`
}

// Session asks the host for its present session.
func (r *RPC) Session() Session {
	r.home.t.Helper()
	var session Session
	must(r.home.t, json.Unmarshal(r.Do(Command{Type: "get_state"}), &session))
	return session
}

// Exited reports whether the host has ended.
func (r *RPC) Exited() bool {
	select {
	case <-r.exited:
		return true
	default:
		return false
	}
}

// Quit closes the host's input, which ends it as /quit does, and waits for the end.
func (r *RPC) Quit() {
	r.home.t.Helper()
	must(r.home.t, r.stdin.Close())
	Eventually(r.home.t, "the host's exit", r.Exited)
}
