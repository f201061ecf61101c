package core

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

const (
	// highWater is the backlog past which a connection gets no more mail, and its requests wait.
	highWater = 1 << 20
	// maxBacklog is the backlog at which it is dropped. Only notifications can take it that far.
	maxBacklog   = 64 << 20
	keptBuffer   = 16 << 10
	closeTimeout = 2 * time.Second
)

// Outbox is a connection's way out. Adding to it never blocks, so a slow reader delays only itself.
type Outbox struct {
	socket *net.UnixConn
	// drained is called, on no job's goroutine, when a backlog has been written.
	drained func()

	mu      sync.Mutex
	pending []byte
	writing int // bytes that the drain goroutine has taken
	// idle is closed when the drain goroutine ends; it is nil while there is none.
	idle   chan struct{}
	broken bool
}

// add appends frames for the next flush. It reports whether they are the first since the last.
func (o *Outbox) add(encode func(dst []byte) ([]byte, error)) (first bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken {
		return false, nil
	}
	first = len(o.pending) == 0
	o.pending, err = encode(o.pending)
	if len(o.pending) > maxBacklog {
		o.fail()
	}
	return first, err
}

// fail also ends the reader, which cleans up. The lock is held.
func (o *Outbox) fail() {
	o.broken, o.pending = true, nil
	_ = o.socket.CloseRead() // fails only if it is closed already
}

// flush writes what the socket takes at once, and leaves the rest to a goroutine.
func (o *Outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.idle != nil || len(o.pending) == 0 {
		return
	}
	written := socket.Offer(o.socket, o.pending)
	switch {
	case written < len(o.pending):
		o.pending, o.idle = o.pending[written:], make(chan struct{})
		go o.drain()
	case cap(o.pending) > keptBuffer:
		o.pending = nil
	default:
		o.pending = o.pending[:0]
	}
}

func (o *Outbox) drain() {
	o.mu.Lock()
	for len(o.pending) > 0 {
		chunk := o.pending
		o.pending, o.writing = nil, len(chunk)
		o.mu.Unlock()
		_, err := o.socket.Write(chunk)
		o.mu.Lock()
		o.writing = 0
		if err != nil {
			o.fail()
		}
	}
	close(o.idle)
	o.idle = nil
	o.mu.Unlock()
	o.drained()
}

// Room returns how many bytes may be added before the high-water mark.
func (o *Outbox) Room() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.broken {
		return 0
	}
	return highWater - len(o.pending) - o.writing
}

// backlog returns a channel that is closed once more than limit unwritten bytes are out, or nil if there are fewer.
func (o *Outbox) backlog(limit int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.pending)+o.writing <= limit {
		return nil
	}
	return o.idle
}

// AwaitRoom holds up a peer that asks faster than it reads.
func (o *Outbox) AwaitRoom(ctx context.Context) {
	written := o.backlog(highWater)
	if written != nil {
		select {
		case <-written:
		case <-ctx.Done():
		}
	}
}

// Close writes what is owed, if the peer reads it soon, and closes the socket.
func (o *Outbox) Close() {
	o.flush()
	written := o.backlog(0)
	if written != nil {
		_ = o.socket.SetWriteDeadline(time.Now().Add(closeTimeout))
		<-written
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.broken, o.pending = true, nil
	o.socket.Close()
}

// hasCaughtUp reports whether everything is written and more can be, so that drained will not be called.
func (o *Outbox) hasCaughtUp() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.idle == nil && !o.broken
}
