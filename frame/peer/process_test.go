package peer

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestThisProcessIsDescribed(t *testing.T) {
	pid := os.Getpid()
	all, err := List()
	at := slices.IndexFunc(all, func(p Info) bool { return p.PID == pid })
	if err != nil || at < 0 || all[at].Parent != os.Getppid() || !strings.HasPrefix(filepath.Base(os.Args[0]), all[at].Name) {
		t.Fatalf("it is at %d of %v, %v", at, all, err)
	}
	if !slices.Equal(Args(pid), os.Args) || !slices.Contains(Environ(pid), "PATH="+os.Getenv("PATH")) {
		t.Errorf("its arguments are %q, and it has %d variables", Args(pid), len(Environ(pid)))
	}
	if _, err := os.Stat(Executable(pid)); err != nil {
		t.Error(err)
	}
	here, _ := os.Getwd()
	if want, err := TruePath(here); err != nil || Cwd(pid) != want {
		t.Errorf("its folder is %q, not %q: %v", Cwd(pid), want, err)
	}
}

func TestProcargsAreReadWithOrWithoutAnEnvironment(t *testing.T) {
	hidden := string(binary.NativeEndian.AppendUint32(nil, 3)) + "/bin/sh\x00\x00\x00sh\x00\x00x\x00"
	for data, wantEnv := range map[string][]string{hidden: nil, hidden + "A=1\x00B=\x00\x00ptr_munge=\x00": {"A=1", "B="}} {
		path, args, env := parseProcargs([]byte(data))
		if path != "/bin/sh" || !slices.Equal(args, []string{"sh", "", "x"}) || !slices.Equal(env, wantEnv) {
			t.Errorf("%q gave %q, %q, %q", data, path, args, env)
		}
	}
}
