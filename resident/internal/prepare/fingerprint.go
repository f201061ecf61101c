package prepare

import (
	"encoding/binary"
	"hash/fnv"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// fingerprintFile lies beside stateFile, and has eight bytes for each file that was copied.
const fingerprintFile = "bedsit-copies"

// fingerprint differs after any write to a file, and after its replacement.
type fingerprint uint64

// fingerprintOf also returns when the file last changed in any way.
func fingerprintOf(path string) (fingerprint, time.Time, error) {
	var stat unix.Stat_t
	if err := unix.Lstat(path, &stat); err != nil {
		return 0, time.Time{}, &fs.PathError{Op: "lstat", Path: path, Err: err}
	}
	return hashOf(stat.Ino, uint64(stat.Size), uint64(stat.Mtim.Nano()), uint64(stat.Ctim.Nano())), time.Unix(stat.Ctim.Unix()), nil
}

// with is the fingerprint of a copy together with its original.
func (f fingerprint) with(original fingerprint) fingerprint {
	return hashOf(uint64(f), uint64(original))
}

func hashOf(numbers ...uint64) fingerprint {
	data := make([]byte, 0, 32)
	for _, n := range numbers {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	sum := fnv.New64a()
	sum.Write(data)
	return fingerprint(sum.Sum64())
}

func addFingerprints(gitDir string, made []fingerprint) error {
	data := readFile(filepath.Join(gitDir, fingerprintFile))
	for _, f := range made {
		data = binary.LittleEndian.AppendUint64(data, uint64(f))
	}
	return os.WriteFile(filepath.Join(gitDir, fingerprintFile), data, 0o600)
}

func readFingerprints(gitDir string) map[fingerprint]bool {
	made := map[fingerprint]bool{}
	for data := readFile(filepath.Join(gitDir, fingerprintFile)); len(data) >= 8; data = data[8:] {
		made[fingerprint(binary.LittleEndian.Uint64(data))] = true
	}
	return made
}
