package socket

import (
	"os"

	"golang.org/x/sys/unix"
)

// WatchFolders starts a [Watch].
func WatchFolders(paths ...string) (*Watch, error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, os.NewSyscallError("inotify_init1", err)
	}
	w := &Watch{events: os.NewFile(uintptr(fd), "inotify")}
	for _, path := range paths {
		if _, err := unix.InotifyAddWatch(fd, path, unix.IN_DELETE|unix.IN_MOVE|unix.IN_MOVE_SELF); err != nil {
			w.Close()
			return nil, &os.PathError{Op: "watch", Path: path, Err: err}
		}
	}
	return w, nil
}

// takeEvents reports whether there were any.
func takeEvents(fd int) bool {
	n, _ := unix.Read(fd, make([]byte, 16<<10))
	return n > 0
}
