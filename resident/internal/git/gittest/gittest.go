// Package gittest makes real, throwaway repositories for tests.
package gittest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// Env finds this machine's git but none of its settings.
func Env() program.Env {
	return program.Env{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// Dir is a temporary folder with symbolic links resolved, as git reports it.
func Dir(t testing.TB) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// Repo makes a repository whose branch main has one commit, of a.txt.
func Repo(t testing.TB) string {
	t.Helper()
	dir := Dir(t)
	Run(t, dir, "init", "--quiet", "--template=", "--initial-branch=main")
	Commit(t, dir, "a.txt", "one\n")
	return dir
}

// Run runs git in dir and returns its output.
func Run(t testing.TB, dir string, args ...string) string {
	t.Helper()
	out, err := git.New(Env(), dir).Run(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// Write writes a file below dir, making its folders.
func Write(t testing.TB, dir, name, text string) {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Commit writes and commits one file, and returns the commit.
func Commit(t testing.TB, dir, name, text string) string {
	t.Helper()
	Write(t, dir, name, text)
	Run(t, dir, "add", "--", name)
	Run(t, dir, "commit", "--quiet", "--message", "Write "+name)
	return Run(t, dir, "rev-parse", "HEAD")
}
