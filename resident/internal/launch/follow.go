package launch

import (
	"bytes"
	"io"
	"os"

	"github.com/bedsit-dev/bedsit/frame/files"
)

// LogFollower reads each byte of a launch's log once, also when the log drops its older half.
type LogFollower struct {
	Path string
	file *os.File
}

// Close ends the following.
func (f *LogFollower) Close() {
	if f.file != nil {
		f.file.Close()
	}
}

// Next returns what has been added since the last call.
func (f *LogFollower) Next() (added []byte, err error) {
	if f.file == nil {
		if f.file, err = os.Open(f.Path); err != nil {
			return nil, err
		}
	}
	followed, err := f.file.Stat()
	if err != nil {
		return nil, err
	}
	replaced := !isAt(f.Path, followed) // asked first, since a file that has been replaced grows no more
	added, err = io.ReadAll(f.file)
	if err != nil || !replaced {
		return added, err
	}
	seen, err := files.ReadEnd(f.file, maxLog/2)
	if err != nil {
		return added, err
	}
	f.file.Close()
	f.file = nil
	next, err := f.Next()
	// The new file starts with the end of the old one, unless yet more has been dropped since.
	return append(added, bytes.TrimPrefix(next, append([]byte(droppedNotice), seen...))...), err
}
