package peer

import (
	"context"
	"os"

	"golang.org/x/sys/unix"
)

// WatchFolders calls look at once, and again whenever a name has been removed from
// one of the folders or a folder has moved. It returns when look returns false or ctx ends.
// Unlike a general file watcher, it is not woken by writes to the files.
func WatchFolders(ctx context.Context, folders []string, look func() bool) error {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return os.NewSyscallError("inotify_init1", err)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	defer events.Close()
	for _, folder := range folders {
		if _, err := unix.InotifyAddWatch(fd, folder, unix.IN_DELETE|unix.IN_MOVE|unix.IN_MOVE_SELF); err != nil {
			return &os.PathError{Op: "watch", Path: folder, Err: err}
		}
	}
	defer context.AfterFunc(ctx, func() { events.Close() })()
	buf := make([]byte, 16<<10)
	for err == nil && look() {
		_, err = events.Read(buf)
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}
