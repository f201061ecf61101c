//go:build realhosts

package pi_test

import (
	"os"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
	"github.com/bedsit-dev/bedsit/host/pi"
)

func TestExtensionOfTheFirstReleaseWorksAndIsReplaced(t *testing.T) {
	onBothHosts(t, func(w world, host pi.Host) {
		path := host.ExtensionPath(setup.Getenv(w.home.Environ()))
		rig.Must(w, os.WriteFile(path, []byte(firstExtension(w, w.rig.Binary)), 0o600))
		agent := w.start("worker", host)
		w.mailDuring(agent, realhost.Use("bedsit_wait", `{}`), "to the old extension")

		installed, err := os.ReadFile(path)
		rig.Must(w, err)
		if string(installed) != string(pi.Extension(w.rig.Binary)) {
			w.Error("the old extension is still installed")
		}
	})
}
