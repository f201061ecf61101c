//go:build realhosts

package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/realhost"
)

func (s *stage) awaitListed(text string) {
	s.t.Helper()
	s.await("bedsit ls to tell of "+text, func() bool { return strings.Contains(s.bedsit("ls", "--all", "--json"), text) })
}

func TestAFailedTurnIsListedWithTheProvidersMessage(t *testing.T) {
	onEveryRoute(t, func(t *testing.T, r route) {
		a := newStage(t, r).start()
		a.begin(realhost.Fail(http.StatusForbidden, "This key has been revoked."))
		a.awaitListed("This key has been revoked.")
		a.awaitIdle()
		a.begin(realhost.Fail(http.StatusTooManyRequests, "Quota exceeded."))
		a.awaitListed("Quota exceeded.")
		a.awaitIdle()
		a.turn()
		a.await("a good turn to clear the failure", func() bool { return !strings.Contains(a.bedsit("ls", "--json"), "Quota exceeded.") })
	})
}

func TestAHeadlessAgentTellsOfItsFailureBeforeItExits(t *testing.T) {
	onEveryHost(t, func(t *testing.T, r route) {
		s := newStage(t, r)
		s.firstRun()
		task := s.unique("task-")
		s.model.On(task, realhost.Fail(http.StatusTooManyRequests, "Quota exceeded."))
		s.bedsit("launch", r.host, "--headless", task)
		s.awaitListed("Quota exceeded.")
	})
}
