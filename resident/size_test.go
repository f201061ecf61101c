package resident_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func TestFeaturesStayOutOfTheRootPackage(t *testing.T) {
	t.Parallel()
	const limit = 1500
	names, err := filepath.Glob("*.go")
	rig.Must(t, err)
	lines := 0
	for _, name := range names {
		if strings.HasSuffix(name, "_test.go") {
			continue
		}
		source, err := os.ReadFile(name)
		rig.Must(t, err)
		lines += bytes.Count(source, []byte("\n"))
	}
	if lines == 0 || lines > limit {
		t.Errorf("package resident has %d lines, and may have from 1 to %d; give a feature a package of its own", lines, limit)
	}
}
