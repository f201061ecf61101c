package main

import (
	"os/exec"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// makeRepository makes the rig's folder a git repository with one commit.
func makeRepository(t *testing.T, r *rig.Rig) {
	t.Helper()
	git := exec.Command("sh", "-ec", "git init -q -b main; git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m Start")
	git.Dir, git.Env = r.Dir, r.Env
	rig.Must(t, git.Run())
}
