//go:build realhosts

package pi_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake/realhost"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/pi"
)

func TestOmpAsksBeforeAnyToolButMail(t *testing.T) {
	w := newWorld(t, pi.Omp)
	agent := w.start("careful", pi.Omp, "--approval-mode", "always-ask")
	if got := w.rig.Role("careful").Runtime; got != frame.ApprovalRequired {
		t.Errorf("always-ask is declared as %q", got)
	}
	w.wantIn(w.use(agent, realhost.Use("bedsit_send", `{"to":"operator","text":"no approval needed"}`)), "operator")

	w.model.On("run the tests", realhost.Use("bedsit_run_tests", `{}`))
	agent.Prompt("run the tests")
	dialog := agent.WaitFor(`"method":"select"`)
	w.awaitState("careful", frame.Blocked)
	agent.Send(realhost.Command{Type: "extension_ui_response", ID: dialog.ID, Value: "Deny"})
	w.wantIn(w.awaitResult("run the tests"), "denied")
	w.awaitState("careful", frame.Idle)
}

func TestPiEditsStayWithinTheirFolder(t *testing.T) {
	w := newWorld(t, pi.Pi)
	w.home.Setenv(pi.EnvEditsWithin, w.home.Project)
	outside := filepath.Join(w.home.Dir, "outside")
	rig.Must(t, os.Symlink(w.home.Dir, filepath.Join(w.home.Project, "link")))
	rig.Must(t, os.Symlink(outside, filepath.Join(w.home.Project, "dangling")))
	agent := w.start("editor", pi.Pi)
	write := func(path string) string {
		return w.use(agent, realhost.Use("write", `{"path":"`+path+`","content":"x"}`))
	}

	for _, path := range []string{outside, "../home/outside", "~/outside", "file://" + outside, "link/outside", "dangling", ".git/config"} {
		w.wantIn(write(path), "may edit only")
	}
	if _, err := os.Stat(outside); err == nil {
		t.Error("pi wrote outside its folder")
	}
	write("new/folder/..inside")
	_, err := os.Stat(filepath.Join(w.home.Project, "new/folder/..inside"))
	rig.Must(t, err)
}
