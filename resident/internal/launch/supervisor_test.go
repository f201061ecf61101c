package launch

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

func shellOrders(t *testing.T, script string, args ...string) Spec {
	dir := gittest.Dir(t)
	return Spec{
		Role: "worker", Argv: append([]string{"/bin/sh", "-c", script, "sh"}, args...),
		Dir: dir, Env: program.Env{"PATH=/usr/bin:/bin"}, Log: filepath.Join(dir, "files", "output.log"),
	}
}

// keep carries out spec as a supervisor would, and returns the log.
func keep(ctx context.Context, t *testing.T, spec Spec) string {
	t.Helper()
	data, err := frame.MessagePack.Marshal(spec)
	if err == nil {
		err = runSpec(ctx, strings.NewReader(string(data)))
	}
	if err != nil {
		t.Error(err)
	}
	log, _ := os.ReadFile(spec.Log)
	return string(log)
}

// onceMade returns a context that ends once the file exists.
func onceMade(t *testing.T, path string) context.Context {
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for _, err := os.Stat(path); err != nil && ctx.Err() == nil; _, err = os.Stat(path) {
			time.Sleep(5 * time.Millisecond)
		}
	}()
	return ctx
}

func TestHeadlessLogsOutputAndEnding(t *testing.T) {
	t.Setenv("SUPERVISORS_OWN", "leaked")
	spec := shellOrders(t, `cat; echo "$SUPERVISORS_OWN$ODD"; printf oops >&2; exit 3`)
	spec.Env = spec.Env.With("ODD=caf\xe9")
	if got, want := keep(t.Context(), t, spec), "caf\xe9\noops\n[sh: exit status 3]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAProgramThatCannotRunSaysWhy(t *testing.T) {
	spec := shellOrders(t, "")
	spec.Argv = []string{filepath.Join(spec.Dir, "gone")}
	if got := keep(t.Context(), t, spec); !strings.Contains(got, "no such file") {
		t.Errorf("got %q", got)
	}
}

func TestTheLogIsBoundedAndKeepsItsEnd(t *testing.T) {
	got := keep(t.Context(), t, shellOrders(t, `yes 0123456789abcde | head -n 700000; echo last`))
	if len(got) > maxLog || len(got) < maxLog/2 {
		t.Errorf("the log has %d bytes", len(got))
	}
	if !strings.HasPrefix(got, "[earlier output dropped]\n") || !strings.HasSuffix(got, "abcde\nlast\n[sh: exit status 0]\n") {
		t.Errorf("the log goes from %q to %q", got[:40], got[len(got)-40:])
	}
}

func TestStopEndsTheWholeGroup(t *testing.T) {
	spec := shellOrders(t, `(trap 'echo child ended; exit' TERM; : >up; sleep 600 & wait) & wait`)
	got := keep(onceMade(t, filepath.Join(spec.Dir, "up")), t, spec)
	if want := "child ended\n[sh: stopped on request]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTailIsShortAndPrintable(t *testing.T) {
	got := tail(strings.Repeat("é", 5000)+"\r\n\n   \n\x1b]0;title\a end  \n\n", maxTail)
	if !strings.HasPrefix(got, "…é") || !strings.HasSuffix(got, "é\n"+`\x1b]0;title\a end`) || len(got) > maxTail+20 {
		t.Errorf("got %q", got)
	}
}
