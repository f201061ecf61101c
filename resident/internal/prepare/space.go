package prepare

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const (
	// plenty is so much free space that measuring what is to be written is not worth its time.
	plenty = 32 << 30
	// reserve is left free for the ledger and for git.
	reserve = 32 << 20
)

// CheckSpace refuses to fill the disk of the folder dir with as many bytes as measure returns.
func CheckSpace(dir string, measure func() (int64, error)) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil || disk.Blocks == 0 {
		return nil //nolint:nilerr // some file systems do not tell, and a full one still fails the write
	}
	return checkSpace(int64(disk.Bavail)*int64(disk.Bsize), measure) //nolint:unconvert // the types differ on macOS
}

func checkSpace(free int64, measure func() (int64, error)) error {
	if free >= plenty {
		return nil
	}
	size, err := measure()
	if err == nil && size+reserve > free {
		err = fmt.Errorf("it needs %d MiB, and the disk of the state folder has %d MiB free; make room, as with `bedsit trash empty`", (size+reserve)>>20, free>>20)
	}
	return err
}

// OnDisk is the space that a file of this size takes, in whole blocks.
func OnDisk(size int64) int64 {
	const block = 4096
	return (size + block - 1) / block * block
}
