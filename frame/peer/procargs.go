package peer

import (
	"bytes"
	"encoding/binary"
)

// parseProcargs reads macOS's kern.procargs2: a count, the program's path and
// padding, that many arguments, and the environment up to an empty string.
// For a restricted program, such as /bin/sh, it ends after the arguments.
func parseProcargs(data []byte) (path string, args, env []string) {
	if len(data) < 4 {
		return "", nil, nil
	}
	program, rest, _ := bytes.Cut(data[4:], []byte{0})
	rest = bytes.TrimLeft(rest, "\x00")
	for count := binary.NativeEndian.Uint32(data); count > 0 && len(rest) > 0; count-- {
		var arg []byte
		arg, rest, _ = bytes.Cut(rest, []byte{0})
		args = append(args, string(arg))
	}
	rest, _, _ = bytes.Cut(bytes.TrimLeft(rest, "\x00"), []byte{0, 0})
	return string(program), args, splitWords(rest)
}
