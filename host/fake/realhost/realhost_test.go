//go:build realhosts

package realhost

import (
	"strings"
	"testing"
)

func TestHomeHidesTheTestsEnvironment(t *testing.T) {
	t.Setenv("REALHOST_SECRET", "1")
	home := NewHome(t)
	env := home.Run("EXTRA=1", "env")
	if strings.Contains(env, "REALHOST_SECRET") || !strings.Contains(env, "HOME="+home.Dir) || !strings.Contains(env, "EXTRA=1") {
		t.Errorf("environment:\n%s", env)
	}
}

func TestTerminalTypesAndReads(t *testing.T) {
	term := NewHome(t).Terminal("sh", "-c", `read -r line; echo "got $line"; read -r line`)
	term.Submit("hello")
	term.WaitFor("got hello")
	term.Press("Enter")
	Eventually(t, "the shell's exit", term.Exited)
}
