//go:build realhosts

package launch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame/socket"
)

func inTerminal(spec Spec) Spec {
	spec.Socket = socket.Path(spec.Dir, "tmux")
	spec.Env = spec.Env.With("PATH=" + os.Getenv("PATH"))
	return spec
}

func TestTerminalTakesTextLiterallyAndKeepsTheLastScreen(t *testing.T) {
	words := []string{"a;", ";", `b\;`, "#(touch made)", "#{pid}", "$HOME", "-x", "", "{", "it's"}
	spec := inTerminal(shellOrders(t, `test -t 0 && printf '<%s>' "$@" "${PWD##*/}"; exit 3`, words...))
	top := spec.Dir
	spec.Dir = filepath.Join(top, "#(touch made) #H;")
	if err := os.Mkdir(spec.Dir, 0o700); err != nil {
		t.Fatal(err)
	}
	want := "<" + strings.Join(words, "><") + "><#(touch made) #H;>\n[sh: exit status 3]"
	if got := tail(keep(t.Context(), t, spec), maxTail); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if _, err := os.Stat(spec.Socket); err == nil {
		t.Error("the socket is left behind")
	}
}

func TestAPersonsWindowIsNotTheAgentAndOutlivesIt(t *testing.T) {
	spec := inTerminal(shellOrders(t, `echo "$BEDSIT_TICKET"; : >up; sleep 600`))
	spec.Env = spec.Env.With("BEDSIT_TICKET=ticket", "BEDSIT_ROLE=worker")
	ctx, stop := context.WithCancel(t.Context())
	log := make(chan string)
	go func() { log <- keep(ctx, t, spec) }()
	<-onceMade(t, filepath.Join(spec.Dir, "up")).Done()

	person := terminal{spec.Env.Without("BEDSIT_TICKET", "BEDSIT_ROLE"), spec.Dir, spec.Socket}
	defer person.tmux([]string{"kill-server"}) //nolint:errcheck // it is gone if the test has failed
	if _, err := person.tmux([]string{"new-window", `env >part; mv part env; sleep 600`}); err != nil {
		t.Fatal(err)
	}
	<-onceMade(t, filepath.Join(spec.Dir, "env")).Done()
	if env, _ := os.ReadFile(filepath.Join(spec.Dir, "env")); strings.Contains(string(env), "BEDSIT_TICKET") || strings.Contains(string(env), "BEDSIT_ROLE") {
		t.Errorf("the person's window has\n%s", env)
	}

	stop()
	if got, want := tail(<-log, maxTail), "ticket\n[sh: stopped on request]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if panes, err := person.tmux([]string{"list-panes", "-a", "-F", "#{pane_id}"}); panes != "%1" {
		t.Errorf("the panes left are %q, %v", panes, err)
	}
}
