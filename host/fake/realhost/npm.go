//go:build realhosts

package realhost

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"

	"github.com/bedsit-dev/bedsit/host/adapters"
)

// A Prefix is a folder that holds a node_modules. Tests share it and must not write to it.
type Prefix string

// Modules returns the node_modules folder.
func (p Prefix) Modules() string { return filepath.Join(string(p), "node_modules") }

// Bin returns the folder of the installed commands.
func (p Prefix) Bin() string { return filepath.Join(p.Modules(), ".bin") }

// EnvVersions is the variable that, set to "newest", puts the newest hosts on npm in place of the tested ones.
const EnvVersions = "BEDSIT_TEST_HOSTS"

// newest remembers npm's answer for each package, so that one run uses one version.
var newest sync.Map

// version returns the version to install of the host with this name, whose npm package is pkg.
func version(t testing.TB, name, pkg string) string {
	t.Helper()
	switch wanted := os.Getenv(EnvVersions); wanted {
	case "":
		host, _ := adapters.Find(name)
		return host.Tested
	case "newest":
		ask, _ := newest.LoadOrStore(pkg, sync.OnceValues(exec.Command("npm", "view", pkg, "version").Output))
		out, err := ask.(func() ([]byte, error))()
		must(t, err)
		t.Logf("the newest %s is %s", name, out)
		return strings.TrimSpace(string(out))
	default:
		t.Fatalf("%s is %q; set it to newest, or leave it out", EnvVersions, wanted)
		return ""
	}
}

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
