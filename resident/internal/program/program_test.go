package program

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestOnlyTheCallersEnvironmentCounts(t *testing.T) {
	t.Setenv("SIDECAR_SECRET", "leaked")
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "show"), []byte("#!/bin/sh\necho \"$WHO/$GONE/$SIDECAR_SECRET\"\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	env := Env{"PATH=/nowhere", "WHO=first", "GONE=1"}.With("PATH="+dir, "WHO=caller").Without("GONE")
	for _, name := range []string{"show", "./show"} {
		cmd, err := env.Command(t.Context(), dir, name)
		if err != nil {
			t.Fatal(err)
		}
		if out, err := cmd.Output(); err != nil || string(out) != "caller//\n" {
			t.Errorf("%s printed %q, %v", name, out, err)
		}
	}
	t.Chdir(dir)
	for _, env := range []Env{nil, {"PATH=.:"}} {
		for _, name := range []string{"sh", "show"} {
			if path, err := env.Find(dir, name); !errors.Is(err, exec.ErrNotFound) {
				t.Errorf("%v found %q, %v", env, path, err)
			}
		}
	}
}
