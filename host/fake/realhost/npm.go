//go:build realhosts

package realhost

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// A Prefix is a folder that holds a node_modules. Tests share it and must not write to it.
type Prefix string

// Modules returns the node_modules folder.
func (p Prefix) Modules() string { return filepath.Join(string(p), "node_modules") }

// Bin returns the folder of the installed commands.
func (p Prefix) Bin() string { return filepath.Join(p.Modules(), ".bin") }

// Install runs `npm install args...` once per machine and returns where the result is cached.
// Give exact versions: the arguments are the cache key. Parallel tests and test binaries wait for
// whichever of them came first.
func Install(t testing.TB, args ...string) Prefix {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err)
	key := sha256.Sum256([]byte(strings.Join(args, "\x00")))
	dir := filepath.Join(cache, "bedsit-realhosts", fmt.Sprintf("%x", key[:8]))
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755))

	lock := flock.New(dir + ".lock")
	must(t, lock.Lock())
	defer lock.Close()

	// The marker is written last, so an interrupted install starts over.
	marker := filepath.Join(dir, "installed")
	if _, err := os.Stat(marker); err == nil {
		return Prefix(dir)
	}
	must(t, os.RemoveAll(dir))
	must(t, os.Mkdir(dir, 0o755))
	npm := exec.Command("npm", append([]string{"install", "--prefix", dir, "--no-audit", "--no-fund"}, args...)...)
	if out, err := npm.CombinedOutput(); err != nil {
		t.Fatalf("npm install %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	must(t, os.WriteFile(marker, []byte(strings.Join(args, "\n")+"\n"), 0o644))
	return Prefix(dir)
}

// SharedCache returns a folder that outlives the home, for what a host would otherwise unpack or compile at each start.
func (h *Home) SharedCache(name string) string {
	h.t.Helper()
	cache, err := os.UserCacheDir()
	must(h.t, err)
	dir := filepath.Join(cache, "bedsit-realhosts", "cache-"+name)
	must(h.t, os.MkdirAll(dir, 0o755))
	return dir
}
