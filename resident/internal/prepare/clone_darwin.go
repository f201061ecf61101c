package prepare

import "golang.org/x/sys/unix"

// clone copies a file or a whole folder in one call, sharing its blocks until either side writes.
func clone(from, to string) error { return unix.Clonefile(from, to, unix.CLONE_NOFOLLOW) }
