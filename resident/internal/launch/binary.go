package launch

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/google/renameio/v2"
)

// Binary is the sidecar's own program. It is held open, so that it can still
// be run after an upgrade or a clean-up has moved, replaced or deleted its file.
type Binary struct {
	file *os.File
	home string

	mu    sync.Mutex
	saved os.FileInfo // the copy in home, once there is one
}

// HoldBinary opens the program at path. home is the state folder.
func HoldBinary(path, home string) (*Binary, error) {
	file, err := os.Open(path)
	return &Binary{file: file, home: home}, err
}

// Close lets go of the program.
func (b *Binary) Close() { b.file.Close() }

// Path returns where the program is or, if it is there no longer, a copy in the state folder.
func (b *Binary) Path() (string, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	held, err := b.file.Stat()
	if err != nil {
		return "", err
	}
	if isAt(b.file.Name(), held) {
		return b.file.Name(), nil
	}
	path := filepath.Join(b.home, "bin", "bedsit")
	if !isAt(path, b.saved) {
		if err := b.copyTo(path, held.Size()); err != nil {
			return "", fmt.Errorf("%s is gone, and no copy could be made: %w; run `bedsit down` and `bedsit up`", b.file.Name(), err)
		}
		b.saved, err = os.Stat(path)
	}
	return path, err
}

func isAt(path string, file os.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, file)
}

func (b *Binary) copyTo(path string, size int64) error {
	// A child that is forked meanwhile would hold the copy open for writing, and it could not be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o700), renameio.WithTempDir(filepath.Dir(path)))
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // there is nothing to clean up after success
	if _, err := io.Copy(pending, io.NewSectionReader(b.file, 0, size)); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}
