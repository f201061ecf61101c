package git_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

func TestLocate(t *testing.T) {
	repo, other := gittest.Repo(t), gittest.Dir(t)
	head := gittest.Commit(t, repo, "sub/b.txt", "b")
	linked, detached, link := filepath.Join(other, "new\nline"), filepath.Join(other, "detached"), filepath.Join(other, "link")
	gittest.Run(t, repo, "tag", "main") // makes git's short name heads/main
	gittest.Run(t, repo, "worktree", "add", "-b", "fix/it", linked)
	gittest.Run(t, repo, "worktree", "add", "--detach", detached)
	if err := os.Symlink(repo, link); err != nil {
		t.Fatal(err)
	}
	gittest.Run(t, other, "init", "--initial-branch=first", "empty")
	common, empty := filepath.Join(repo, ".git"), filepath.Join(other, "empty")
	// What a hook in another repository's linked worktree inherits.
	env := gittest.Env().With("GIT_DIR="+filepath.Join(gittest.Repo(t), ".git"), "GIT_INDEX_FILE=/nowhere")
	for dir, want := range map[string]git.Checkout{
		filepath.Join(link, "sub"): {Root: repo, CommonDir: common, Branch: "main", Head: head},
		linked:                     {Root: linked, CommonDir: common, Branch: "fix/it", Head: head},
		detached:                   {Root: detached, CommonDir: common, Head: head},
		empty:                      {Root: empty, CommonDir: filepath.Join(empty, ".git"), Branch: "first"},
	} {
		if got, err := git.New(env, dir).Locate(t.Context()); err != nil || got != want {
			t.Errorf("%q: got %+v, %v; want %+v", dir, got, err, want)
		}
	}

	gittest.Run(t, repo, "worktree", "lock", "--reason", "on a\nstick", linked)
	if err := os.RemoveAll(detached); err != nil {
		t.Fatal(err)
	}
	want := []git.Worktree{
		{Path: repo, Branch: "main", Head: head},
		{Path: detached, Head: head, Prunable: true},
		{Path: linked, Branch: "fix/it", Head: head, Locked: true},
	}
	if got, err := git.New(env, repo).Worktrees(t.Context()); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLocateTellsNoRepositoryFromABrokenOne(t *testing.T) {
	dir := gittest.Dir(t)
	gittest.Run(t, dir, "init", "--bare", "bare.git")
	gittest.Write(t, dir, "hollow/.git/stray", "")
	gittest.Write(t, dir, "broken/.git", "gitdir: /nowhere\n")
	for name, want := range map[string]bool{".": true, "bare.git": true, "hollow": true, "broken": false, "absent": false} {
		_, err := git.New(gittest.Env(), filepath.Join(dir, name)).Locate(t.Context())
		if err == nil || errors.Is(err, git.ErrNotRepository) != want {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := git.New(nil, dir).Locate(t.Context()); !errors.Is(err, git.ErrNotRepository) {
		t.Errorf("without git: %v", err)
	}
}

func TestCleanEnvCoversWhatGitCallsLocal(t *testing.T) {
	var env program.Env
	for name := range strings.FieldsSeq(gittest.Run(t, t.TempDir(), "rev-parse", "--local-env-vars")) {
		env = env.With(name + "=1")
	}
	if left := git.CleanEnv(env); !slices.Equal(left, program.Env{"GIT_CONFIG_COUNT=1"}) {
		t.Errorf("left %v", left)
	}
}

func TestUnknownNamesAreNotMistakenForAnswers(t *testing.T) {
	g := git.New(gittest.Env(), gittest.Repo(t))
	if merge, err := g.Preview(t.Context(), "main", "absent"); err == nil {
		t.Errorf("an unknown ref previewed as %v", merge)
	}
	if path, err := g.Path(t.Context(), "--no-such-option"); err == nil {
		t.Errorf("an unknown option gave the path %q", path)
	}
	if _, err := g.Run(t.Context(), "worktree", "list", "--from-the-future"); err == nil || !strings.Contains(err.Error(), "2.38 or newer") {
		t.Errorf("an option that git lacks gave %v", err)
	}
	if id, err := g.Commit(t.Context(), "--all"); id != "" || err != nil {
		t.Errorf("an option resolved to %q, %v", id, err)
	}
}
