package rig

import (
	"cmp"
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

	"github.com/bedsit-dev/bedsit/host/fake"
)

// EnvBinary names a variable that makes tests run an installed bedsit: a path, or a name on PATH.
const EnvBinary = "BEDSIT_TEST_BINARY"

const module = "github.com/bedsit-dev/bedsit"

// Binary returns the bedsit that tests run: the one that [EnvBinary] names, or else
// one from [Build], with the race detector if this program has it.
var Binary = sync.OnceValues(func() (string, error) {
	installed := os.Getenv(EnvBinary)
	if installed != "" {
		path, err := exec.LookPath(installed)
		if err != nil {
			return "", fmt.Errorf("%s: %w", EnvBinary, err)
		}
		return filepath.Abs(path) // commands run in another folder
	}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return Build("-race")
	}
	return Build()
})

// Build builds bedsit with these flags, from the source that this package came from.
// The result stays in the user's cache, so that each test package need not link it again.
func Build(flags ...string) (string, error) { return build("bedsit", flags...) }

// HubBinary returns the bedsit-hub that tests run: the one beside the bedsit that [EnvBinary] names, or else one that it builds.
var HubBinary = sync.OnceValues(func() (string, error) {
	if os.Getenv(EnvBinary) == "" {
		return build("bedsit-hub")
	}
	bedsit, err := Binary()
	if err != nil {
		return "", err
	}
	return exec.LookPath(bedsit + "-hub")
})

func build(program string, flags ...string) (string, error) {
	source, err := sourceDir()
	if err != nil {
		return "", err
	}
	dependOnSources(source)
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256(fmt.Append(nil, source, program, flags))
	dir := filepath.Join(cache, "bedsit-tests", fmt.Sprintf("bin-%x", key[:6]))
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	binary := filepath.Join(dir, program)
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", binary}, flags, []string{"./cmd/" + program})
	build := exec.Command("go", args...)
	// Only bedsit's own go.mod and go.sum list all that the binary needs, so the caller's play no part.
	build.Dir, build.Env = source, append(os.Environ(), "GOWORK=off")
	if !slices.Contains(flags, "-race") { // as it is released
		build.Env = append(build.Env, "CGO_ENABLED=0")
	}
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", program, err, output)
	}
	return binary, nil
}

// sourceDir returns the folder of bedsit's module, as the module under test resolves it.
func sourceDir() (string, error) {
	listed, err := fake.Capture(exec.Command("go", "list", "-m", "-f", "{{.Dir}}", module))
	if err != nil {
		return "", fmt.Errorf("find bedsit's source: %w; or set %s to an installed bedsit", err, EnvBinary)
	}
	dir := strings.TrimSuffix(listed.Stdout, "\n")
	if dir == "" {
		cause := cmp.Or(strings.TrimSpace(listed.Stderr), "a vendored copy holds only part of it")
		return "", fmt.Errorf("find bedsit's source: %s; set %s to an installed bedsit", cause, EnvBinary)
	}
	return dir, nil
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
