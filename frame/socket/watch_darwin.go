package socket

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// WatchFolders starts a [Watch].
func WatchFolders(paths ...string) (*Watch, error) {
	queue, err := unix.Kqueue()
	if err != nil {
		return nil, os.NewSyscallError("kqueue", err)
	}
	unix.CloseOnExec(queue)
	_ = unix.SetNonblock(queue, true) // a kqueue may refuse the flag yet keep it, which is all that os.NewFile needs
	w := &Watch{events: os.NewFile(uintptr(queue), "kqueue")}
	for _, path := range paths {
		folder, err := os.OpenFile(path, unix.O_EVTONLY, 0)
		if err == nil {
			w.folders = append(w.folders, folder)
			// A folder is written to when its list of names changes.
			_, err = unix.Kevent(queue, []unix.Kevent_t{{
				Ident: uint64(folder.Fd()), Filter: unix.EVFILT_VNODE, Flags: unix.EV_ADD | unix.EV_CLEAR,
				Fflags: unix.NOTE_WRITE | unix.NOTE_DELETE | unix.NOTE_RENAME,
			}}, nil, nil)
		}
		if err != nil {
			w.Close()
			return nil, err
		}
	}
	return w, nil
}

// takeEvents reports whether there were any.
func takeEvents(queue int) bool {
	n, err := unix.Kevent(queue, nil, make([]unix.Kevent_t, 2), &unix.Timespec{})
	return n > 0 || errors.Is(err, unix.EINTR)
}
