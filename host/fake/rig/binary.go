package rig

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// Binary returns the real bedsit, built from this checkout: with the race detector if this program has it.
var Binary = sync.OnceValues(func() (string, error) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build("-race")
	}
	return Build()
})

// Build builds bedsit with these flags. The result stays in the user's cache,
// so that each test package need not link it again.
func Build(flags ...string) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("find the module: %w", err)
	}
	dependOnSources(filepath.Dir(string(module)))
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Append(module, flags))
	dir := filepath.Join(cache, "bedsit-tests", fmt.Sprintf("bin-%x", key[:6]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	binary := filepath.Join(dir, "bedsit")
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", binary}, flags, []string{"github.com/bedsit-dev/bedsit/cmd/bedsit"})
	build := exec.Command("go", args...)
	if !slices.Contains(flags, "-race") { // as it is released
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build bedsit: %w\n%s", err, output)
	}
	return binary, nil
}

// dependOnSources lists the checkout's folders. go test keeps a result until
// something that the test read has changed, and knows nothing of the binary.
func dependOnSources(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && path != root && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
}
