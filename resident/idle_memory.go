package resident

import (
	"runtime/debug"
	"sync/atomic"
	"time"
)

// idleAfter is how long, at least, the sidecar must have had no work before it gives memory back.
const idleAfter = 750 * time.Millisecond

// idleMemory gives memory back once after each spell of work. An idle sidecar has no timer running.
type idleMemory struct {
	worked, armed atomic.Bool
}

func (r *idleMemory) noteWork() {
	r.worked.Store(true)
	if r.armed.CompareAndSwap(false, true) {
		r.check()
	}
}

func (r *idleMemory) check() {
	if r.worked.Swap(false) {
		time.AfterFunc(idleAfter, r.check)
		return
	}
	r.armed.Store(false)
	debug.FreeOSMemory()
}
