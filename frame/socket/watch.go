package socket

import "os"

// Watch hears from the kernel when a name is removed from some folders, or one
// of them is moved. Unlike a general file watcher, it is not woken by each write to the ledger.
type Watch struct {
	events  *os.File
	folders []*os.File // kept open where the kernel needs that
}

// Wait returns after a change, or with an error once the watch is closed.
func (w *Watch) Wait() error {
	raw, err := w.events.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Read(func(fd uintptr) bool { return takeEvents(int(fd)) })
}

// Close ends the watch.
func (w *Watch) Close() {
	w.events.Close()
	for _, folder := range w.folders {
		folder.Close()
	}
}
