package pi_test

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

// firstExtension returns the file that 0.1.0 installs.
func firstExtension(t testing.TB, binary string) string {
	t.Helper()
	file, err := os.Open("testdata/extension-0.1.0.js.gz")
	rig.Must(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	rig.Must(t, err)
	text, err := io.ReadAll(unzipped)
	rig.Must(t, err)
	return strings.Replace(string(text), `BEDSIT_BINARY = "bedsit"`, "BEDSIT_BINARY = "+strconv.Quote(binary), 1)
}

func TestRefreshReplacesOnlyAnUneditedExtensionOfThisBinary(t *testing.T) {
	running, err := os.Executable()
	rig.Must(t, err)
	link := filepath.Join(t.TempDir(), "bedsit")
	rig.Must(t, os.Symlink(running, link))
	edited, foreign := firstExtension(t, running)+"// mine\n", firstExtension(t, "/bin/sh")
	for name, c := range map[string]struct{ before, want string }{
		"released":       {firstExtension(t, link), string(pi.Extension(link))},
		"edited":         {edited, edited},
		"another binary": {foreign, foreign},
		"not installed":  {"", ""},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			path := filepath.Join(home, ".pi/agent/extensions/bedsit.js")
			if c.before != "" {
				rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
				rig.Must(t, os.WriteFile(path, []byte(c.before), 0o600))
			}
			rig.Must(t, pi.Pi.Refresh([]string{"HOME=" + home}, running))
			if got, _ := os.ReadFile(path); string(got) != c.want {
				t.Errorf("the file has %d bytes, want %d", len(got), len(c.want))
			}
		})
	}
}
