package program

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestAProgramGetsItsCallersUmaskAndLimits(t *testing.T) {
	sent, err := exec.Command("/bin/sh", "-c", "umask 057; ulimit -n 200; ulimit -S -n 100; ulimit -S -t 999; "+frame.LimitsScript).Output()
	if err != nil {
		t.Fatal(err)
	}
	env := Env{"PATH=/usr/bin:/bin", "odd.name=$(a) 'b'", frame.EnvLimits + "=" + string(sent) + "f $(exit)\nf ;exit\n"}
	run := func(argv ...string) string {
		cmd, err := env.Command(t.Context(), "/", argv[0], argv[1:]...)
		if err != nil {
			t.Fatal(err)
		}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatal(err, string(out))
		}
		return string(out)
	}
	if got := run("sh", "-c", frame.LimitsScript); got != string(sent) || env.Umask() != 0o057 {
		t.Errorf("the program has\n%s\nand its caller\n%s", got, sent)
	}
	if got := run("env"); !strings.Contains(got, "odd.name=$(a) 'b'\n") || strings.Contains(got, "BEDSIT_") {
		t.Errorf("its environment is\n%s", got)
	}
}
