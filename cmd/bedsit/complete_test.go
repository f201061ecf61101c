package main

import (
	"os"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// wantOffers asks as the scripts for bash, zsh and fish all do.
func wantOffers(t *testing.T, r *rig.Rig, typed, want string) {
	t.Helper()
	offers, _, _ := strings.Cut(r.OK(append([]string{"__completeNoDesc"}, strings.Split(typed, " ")...)...), ":")
	if got := strings.Join(strings.Fields(offers), " "); got != want {
		t.Errorf("after %q the shell offers %q, want %q", typed, got, want)
	}
}

func TestTheShellCompletesNames(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	wantOffers(t, r, "send ", "")
	if _, err := os.Stat(r.Place.Home); err == nil {
		t.Fatal("completing started a sidecar")
	}

	r.Serve()
	makeRepository(t, r)
	r.OK("worktree", "add", "fix/login")
	r.Resident("reviewer")
	r.Resident("builder")
	for typed, want := range map[string]string{
		"send ":           "builder reviewer",
		"send builder,":   "builder,reviewer",
		"send builder ":   "",
		"stop builder ":   "reviewer",
		"approve r":       "reviewer",
		"allow builder ":  "reviewer",
		"log --with b":    "builder",
		"land ":           "builder fix/login reviewer",
		"worktree diff f": "fix/login",
		"worktree add ":   "",
		"launch cl":       "claude",
	} {
		wantOffers(t, r, typed, want)
	}

	defer r.Freeze(r.SidecarPID())()
	wantOffers(t, r, "send ", "")
}

func TestTheShellCompletesOtherMachinesAndTheirRoles(t *testing.T) {
	t.Parallel()
	hub := rig.NewHub(t, "box")
	laptop := hub.Join("laptop")
	hub.Resident("reviewer")
	laptop.Eventually("the shell offers the address", func() bool {
		return strings.HasPrefix(laptop.OK("__completeNoDesc", "send", "reviewer@"), "reviewer@box\n")
	})
	wantOffers(t, laptop, "launch --machine ", "box")
}
