package launch

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFollowerGetsEachByteOnceWhileTheLogDropsItsOlderHalf(t *testing.T) {
	follower := LogFollower{Path: filepath.Join(t.TempDir(), "output.log")}
	defer follower.Close()
	log, err := createLog(follower.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	var written, read strings.Builder
	for i := range 300 {
		line := fmt.Sprintln(i, strings.Repeat("x", 30_000))
		written.WriteString(line)
		_, _ = log.Write([]byte(line))
		if i%7 == 5 { // which includes the last
			added, err := follower.Next()
			if err != nil {
				t.Fatal(err)
			}
			read.Write(added)
		}
	}
	if read.String() != written.String() || log.size > maxLog {
		t.Errorf("%d bytes were written, %d read and %d kept", written.Len(), read.Len(), log.size)
	}
}
