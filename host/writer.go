package host

import (
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// gatherTime is how long a frame that is in no hurry may wait for others.
const gatherTime = 10 * time.Millisecond

// writer puts a connection's frames on the wire, whole and in order.
type writer struct {
	stream *socket.Stream
	codec  frame.Codec

	mu     sync.Mutex
	buffer []byte // frames that writeSoon is holding back
	// lastSoon is when such frames last left.
	lastSoon time.Time
	timer    *time.Timer
}

func (w *writer) write(body *frame.Request) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buffer, err = w.codec.Append(w.buffer, body); err != nil {
		return err
	}
	return w.flush()
}

// writeSoon writes at once after a pause, and otherwise gathers frames.
func (w *writer) writeSoon(body *frame.Request) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gathering := len(w.buffer) > 0
	if w.buffer, err = w.codec.Append(w.buffer, body); err != nil || gathering {
		return err
	}
	switch now := time.Now(); {
	case now.Sub(w.lastSoon) >= gatherTime:
		w.lastSoon = now
		return w.flush()
	case w.timer == nil:
		w.timer = time.AfterFunc(gatherTime, w.gathered)
	default:
		w.timer.Reset(gatherTime)
	}
	return nil
}

func (w *writer) gathered() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastSoon = time.Now()
	_ = w.flush() // the reader notices a lost connection
}

// flush needs the lock.
func (w *writer) flush() error {
	_, err := w.stream.Write(w.buffer)
	if w.buffer = w.buffer[:0]; cap(w.buffer) > 64<<10 {
		w.buffer = nil
	}
	if err != nil {
		return ErrLost
	}
	return nil
}

// close sends what was held back, if that needs no waiting: closing is also how a stuck write is ended.
func (w *writer) close() {
	if w.mu.TryLock() {
		defer w.mu.Unlock()
		w.stream.Offer(w.buffer)
		w.buffer = nil
	}
}
