package resident

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram lets go of the program's own pages. The kernel maps far more
// of them than are used, and most were needed only to start. They stay in the
// page cache, and come back when touched.
func unmapProgram() {
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is let go
	var from, to uintptr
	var clean [][2]uintptr
	for line := range strings.Lines(string(maps)) {
		fields := strings.Fields(line)
		switch {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"): // a mapping: range, access, offset, device, inode, path
			if from, to = 0, 0; len(fields) > 5 && fields[4] != "0" && (fields[1] == "r-xp" || fields[1] == "r--p") {
				_, _ = fmt.Sscanf(fields[0], "%x-%x", &from, &to)
			}
		// A page that the loader or a debugger has changed could not be read back from the file.
		case fields[0] == "Anonymous:" && fields[1] != "0", fields[0] == "Swap:" && fields[1] != "0":
			to = 0
		case fields[0] == "VmFlags:" && to > from:
			clean = append(clean, [2]uintptr{from, to})
		}
	}
	for _, span := range clean {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, span[0], span[1]-span[0], unix.MADV_DONTNEED)
	}
}
