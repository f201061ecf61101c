//go:build realhosts

package conformance

import (
	"cmp"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func (s *stage) awaitListed(text string) {
	s.t.Helper()
	s.await("bedsit ls to tell of "+text, func() bool { return strings.Contains(s.bedsit("ls", "--all", "--json"), text) })
}

// quotaMessage names a reset, without which some hosts try again for many minutes.
const quotaMessage = "Quota exceeded. It will reset at noon."

func aFailedTurnIsListedWithTheProvidersMessage(a *agent) {
	a.begin(realhost.Fail(http.StatusForbidden, "This key has been revoked."))
	a.awaitListed(cmp.Or(a.badLogin, "This key has been revoked."))
	a.awaitIdle()
	a.begin(realhost.Fail(http.StatusTooManyRequests, quotaMessage))
	a.awaitListed("Quota exceeded.")
	a.awaitIdle()
	a.turn()
	a.await("a good turn to clear the failure", func() bool { return !strings.Contains(a.bedsit("ls", "--json"), "Quota exceeded.") })
}

func aBrokenBedsitDoesNotBlockTheHostsOwnTools(a *agent) {
	shellWorks := func() {
		a.t.Helper()
		wantIn(a.t, a.prompt(a.shell("echo ran $((6*7))")).News().Text(realhost.Tool), "ran 42")
		a.awaitGone(a.working)
	}
	a.bedsit("down")
	shellWorks()

	installed := filepath.Join(a.home.Dir, "bin", "bedsit")
	rig.Must(a.t, os.Remove(installed))
	shellWorks()

	rig.Must(a.t, os.Chmod(a.home.WriteFile(installed, "#!/bin/sh\necho broken >&2\nexit 1\n"), 0o700))
	shellWorks()

	rig.Must(a.t, errors.Join(os.Remove(installed), os.Symlink(a.rig.Binary, installed)))
	a.bedsit("up")
}

func TestAHeadlessAgentTellsOfItsFailureBeforeItExits(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		s.firstRun()
		task := s.unique("task-")
		s.model.On(task, realhost.Fail(http.StatusTooManyRequests, quotaMessage))
		s.bedsit("launch", r.host, "--headless", task)
		s.awaitListed("Quota exceeded.")
	})
}
