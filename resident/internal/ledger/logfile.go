package ledger

import (
	"net/url"

	"github.com/ncruces/go-sqlite3/vfs"
)

const (
	// writerFilesName is the name under which SQLite knows [writerFiles].
	writerFilesName = "bedsit"
	logHeaderSize   = 32
	// maxUnwritten bounds what is gathered for one write, and maxPadding the zeros that are written ahead.
	maxUnwritten = 256 << 10
	maxPadding   = 256 << 10
)

var zeros [maxPadding]byte

// writerName is the name by which the writer has SQLite open the ledger at path.
func writerName(path string) string {
	vfs.Register(writerFilesName, writerFiles{vfs.Find("os").(vfs.VFSFilename)})
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "vfs=" + writerFilesName}).String()
}

// writerFiles gives SQLite the system's files, except that its log is a [logFile].
type writerFiles struct{ vfs.VFSFilename }

func (w writerFiles) OpenFilename(name *vfs.Filename, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	file, flags, err := w.VFSFilename.OpenFilename(name, flags)
	if err != nil || flags&vfs.OPEN_WAL == 0 {
		return file, flags, err
	}
	size, err := file.Size()
	if err != nil {
		file.Close()
		return nil, flags, err
	}
	return &logFile{File: file, syncedSize: size, end: size, unsynced: true}, flags, nil
}

// logFile makes a commit cost one write and one sync. Left to itself, SQLite
// writes twice for each page, and syncs twice for the first commit after a rest.
//
// Other connections learn of a commit only after its sync, so they never look
// for what is still unwritten. That holds only with synchronous = FULL.
type logFile struct {
	vfs.File
	// syncedSize is the file's size at the last sync.
	syncedSize int64
	// end is as far as anything was written. The last write may lie before it:
	// in a large transaction, SQLite goes back to pages that it has logged already.
	end int64
	// unwritten belongs at offset.
	unwritten []byte
	offset    int64
	unsynced  bool
}

func (f *logFile) WriteAt(p []byte, offset int64) (int, error) {
	if offset != f.offset+int64(len(f.unwritten)) || len(f.unwritten) >= maxUnwritten {
		if err := f.flush(); err != nil {
			return 0, err
		}
		f.offset = offset
	}
	f.unwritten = append(f.unwritten, p...)
	return len(p), nil
}

// flush writes what was gathered. If that fails it is dropped, since the error fails the whole transaction.
func (f *logFile) flush() error {
	if len(f.unwritten) == 0 {
		return nil
	}
	_, err := f.File.WriteAt(f.unwritten, f.offset)
	f.offset += int64(len(f.unwritten))
	f.end = max(f.end, f.offset)
	f.unwritten, f.unsynced = f.unwritten[:0], true
	return err
}

// pad writes zeros past the end of a growing log, which SQLite takes for its end.
// The next commits then leave the file's size alone, and the disk has only their pages to sync.
func (f *logFile) pad() {
	if f.end > f.syncedSize {
		written, _ := f.File.WriteAt(zeros[:min(f.syncedSize, maxPadding)], f.end) // a full disk just gets less
		f.end += int64(written)
		f.syncedSize = f.end
	}
}

func (f *logFile) Sync(flags vfs.SyncFlag) error {
	// SQLite syncs a new header by itself, so that no crash can leave the old one before new pages.
	// A log that is empty on the disk has no old one.
	if f.end == 0 && !f.unsynced && f.offset == 0 && len(f.unwritten) == logHeaderSize {
		return nil
	}
	if err := f.flush(); err != nil || !f.unsynced {
		return err
	}
	f.pad()
	err := f.File.Sync(flags)
	f.unsynced = err != nil
	return err
}

// Truncate syncs, so that the next commit need not. It follows a rest, when nobody waits.
func (f *logFile) Truncate(size int64) error {
	if err := f.flush(); err != nil {
		return err
	}
	f.unsynced = true
	if err := f.File.Truncate(size); err != nil {
		return err
	}
	f.syncedSize, f.end, f.offset, f.unwritten = size, size, 0, nil
	return f.Sync(vfs.SYNC_FULL)
}

func (f *logFile) ReadAt(p []byte, offset int64) (int, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.ReadAt(p, offset)
}

func (f *logFile) Size() (int64, error) {
	if err := f.flush(); err != nil {
		return 0, err
	}
	return f.File.Size()
}
