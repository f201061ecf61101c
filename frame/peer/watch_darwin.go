package peer

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// WatchFolders calls look at once, and again whenever the names in one of the
// folders have changed or a folder has moved. It returns when look returns false or ctx ends.
func WatchFolders(ctx context.Context, folders []string, look func() bool) error {
	var events []unix.Kevent_t
	for _, folder := range folders {
		fd, err := unix.Open(folder, unix.O_EVTONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return &os.PathError{Op: "watch", Path: folder, Err: err}
		}
		defer unix.Close(fd)
		events = append(events, unix.Kevent_t{
			Ident: uint64(fd), Filter: unix.EVFILT_VNODE, Flags: unix.EV_ADD | unix.EV_CLEAR,
			Fflags: unix.NOTE_WRITE | unix.NOTE_DELETE | unix.NOTE_RENAME,
		})
	}
	return watchEvents(ctx, events, look)
}

// awaitExit never reports an end as seen, because NOTE_EXIT comes a moment before the process is a zombie.
func awaitExit(ctx context.Context, p Process) bool {
	exit := unix.Kevent_t{Ident: uint64(p.PID), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT}
	looks := 0
	_ = watchEvents(ctx, []unix.Kevent_t{exit}, func() bool { // after an error, Wait polls
		looks++
		return looks == 1 && p.Alive() // the pid may have gone to another process
	})
	return false
}

// watchEvents calls look once the events are registered and after each of them, until look
// returns false or ctx ends. It blocks in kevent, since Go's poller cannot wait for a kqueue.
func watchEvents(ctx context.Context, events []unix.Kevent_t, look func() bool) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return os.NewSyscallError("kqueue", err)
	}
	defer unix.Close(queue)
	cancel := unix.Kevent_t{Filter: unix.EVFILT_USER, Flags: unix.EV_ADD}
	if _, err := unix.Kevent(queue, append(events, cancel), nil, nil); err != nil {
		return os.NewSyscallError("kevent", err)
	}
	triggered := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_, _ = unix.Kevent(queue, []unix.Kevent_t{{Filter: unix.EVFILT_USER, Fflags: unix.NOTE_TRIGGER}}, nil, nil)
		close(triggered)
	})
	defer func() {
		if !stop() {
			<-triggered // before the descriptor can go to another file
		}
	}()
	for ctx.Err() == nil && look() {
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			_, err = unix.Kevent(queue, nil, make([]unix.Kevent_t, len(events)), nil)
		}
		if err != nil {
			return os.NewSyscallError("kevent", err)
		}
	}
	return nil
}
