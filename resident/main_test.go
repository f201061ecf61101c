package resident_test

import (
	"flag"
	"runtime"
	"strconv"
	"testing"
)

// TestMain runs more tests at once than there are processors, since they mostly wait for other processes.
// The command line's -parallel still wins.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), 6))); err != nil {
		panic(err)
	}
	m.Run()
}
