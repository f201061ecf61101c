package resident

import (
	"runtime/debug"
	"sync/atomic"
	"time"
)

// restAfter is how long, at least, the sidecar must have had no work before it gives memory back.
const restAfter = 750 * time.Millisecond

// rest gives memory back once after each spell of work. An idle sidecar has no timer running.
type rest struct {
	stirred, armed atomic.Bool
}

func (r *rest) stir() {
	r.stirred.Store(true)
	if r.armed.CompareAndSwap(false, true) {
		r.check()
	}
}

func (r *rest) check() {
	if r.stirred.Swap(false) {
		time.AfterFunc(restAfter, r.check)
		return
	}
	r.armed.Store(false)
	debug.FreeOSMemory()
}
