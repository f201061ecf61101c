package fake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strconv"
	"sync"

	"github.com/bedsit-dev/bedsit/frame"
)

// ErrExited is returned once the fake host's process has ended.
var ErrExited = errors.New("the fake host has exited")

// Host drives a fake host, or one of its children. It is safe for concurrent use.
type Host struct {
	*driver
	in []string
}

type driver struct {
	cmd     *exec.Cmd
	writing sync.Mutex
	stdin   io.WriteCloser
	exited  chan struct{}

	mu      sync.Mutex
	lastID  int
	events  []Event       // not yet taken
	arrived chan struct{} // closed at the next event
}

// Start runs cmd, which must be a fake host, such as `bedsit fake-host`.
func Start(cmd *exec.Cmd) (*Host, error) {
	stdin, events, err := startPiped(cmd)
	if err != nil {
		return nil, err
	}
	d := &driver{cmd: cmd, stdin: stdin, exited: make(chan struct{}), arrived: make(chan struct{})}
	go func() {
		defer close(d.exited)
		for e := (Event{}); events.Decode(&e) == nil; e = (Event{}) {
			d.mu.Lock()
			d.events = append(d.events, e)
			close(d.arrived)
			d.arrived = make(chan struct{})
			d.mu.Unlock()
		}
		_ = cmd.Wait() // a kill is as good an end as any
	}()
	return &Host{driver: d}, nil
}

// PID returns the id of the outermost process.
func (h *Host) PID() int { return h.cmd.Process.Pid }

// Kill ends the outermost process with SIGKILL, and returns once it is gone.
func (h *Host) Kill() {
	_ = h.cmd.Process.Kill() // it may have ended already
	<-h.exited
}

// Child starts another fake host below this one.
func (h *Host) Child(ctx context.Context) (*Host, error) {
	name := strconv.Itoa(h.nextID())
	err := h.Do(ctx, Command{Do: DoChild, Next: name, Argv: append([]string{h.cmd.Path}, h.cmd.Args[1:]...)}, nil)
	return &Host{h.driver, append(slices.Clone(h.in), name)}, err
}

func (d *driver) nextID() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.lastID++
	return d.lastID
}

// Do runs a command, and decodes its answer into data, which may be nil. A refusal is a [*frame.Error].
func (h *Host) Do(ctx context.Context, c Command, data any) error {
	c.ID, c.In = h.nextID(), h.in
	h.writing.Lock()
	err := json.NewEncoder(h.stdin).Encode(c)
	h.writing.Unlock()
	if err != nil {
		return fmt.Errorf("%w: %w", ErrExited, err)
	}
	return h.await(ctx, data, func(e Event) bool { return e.ID == c.ID })
}

// Call runs a tool as the session welcomed last, and decodes the [frame.Result] into result.
func (h *Host) Call(ctx context.Context, tool string, args, result any) error {
	return h.with(ctx, Command{Do: DoCall, Tool: tool}, args, result)
}

// Request sends an op as the session welcomed last.
func (h *Host) Request(ctx context.Context, op frame.Op, args, data any) error {
	return h.with(ctx, Command{Do: DoRequest, Op: op}, args, data)
}

func (h *Host) with(ctx context.Context, c Command, args, data any) (err error) {
	if c.Args, err = json.Marshal(args); err != nil {
		return err
	}
	return h.Do(ctx, c, data)
}

// Next waits for the oldest notification with this op that has not been taken, and decodes it into args.
func (h *Host) Next(ctx context.Context, op frame.Op, args any) error {
	return h.await(ctx, args, func(e Event) bool { return e.Push == op && slices.Equal(e.In, h.in) })
}

// await takes a matching event that has arrived even if ctx has ended, so a dead context makes it a poll.
func (d *driver) await(ctx context.Context, data any, match func(Event) bool) error {
	for exited := false; ; {
		d.mu.Lock()
		at, arrived := slices.IndexFunc(d.events, match), d.arrived
		var e Event
		if at >= 0 {
			e = d.events[at]
			d.events = slices.Delete(d.events, at, at+1)
		}
		d.mu.Unlock()
		switch {
		case at >= 0 && e.Error != nil:
			return e.Error
		case at >= 0 && data != nil && e.Data != nil:
			return json.Unmarshal(e.Data, data)
		case at >= 0:
			return nil
		case exited:
			return ErrExited
		}
		select {
		case <-arrived:
		case <-d.exited:
			exited = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
