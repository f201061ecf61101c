//go:build realhosts

package realhost

import (
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"github.com/bedsit-dev/bedsit/host/adapters"
)

// EnvVersions is the variable that, set to "newest", puts the newest hosts on npm in place of the tested ones.
const EnvVersions = "BEDSIT_TEST_HOSTS"

// version returns the version to install of the host with this name. It consists of the npm
// package pkg, and of parts that must have the same version.
func version(t testing.TB, name, pkg string, parts ...string) string {
	t.Helper()
	wanted := os.Getenv(EnvVersions)
	switch wanted {
	case "":
		host, _ := adapters.Find(name)
		return host.Tested
	case "newest":
		return newest(t, pkg, parts)
	default:
		t.Fatalf("%s is %q; set it to newest, or leave it out", EnvVersions, wanted)
		return ""
	}
}

// newest returns the latest version of pkg for which all its parts are published too.
func newest(t testing.TB, pkg string, parts []string) string {
	t.Helper()
	all := published(t, pkg)
	candidates := slices.Clone(all.Versions[:slices.Index(all.Versions, all.Latest)+1])
	for _, part := range parts {
		have := published(t, part).Versions
		candidates = slices.DeleteFunc(candidates, func(v string) bool { return !slices.Contains(have, v) })
	}
	if len(candidates) == 0 {
		t.Fatalf("npm has no version of %s together with %q", pkg, parts)
	}
	chosen := candidates[len(candidates)-1]
	t.Logf("testing %s %s; the latest on npm is %s", pkg, chosen, all.Latest)
	return chosen
}

// releases are a package's versions, oldest first.
type releases struct {
	Latest   string `json:"version"`
	Versions []string
}

// npmViews remembers npm's answer about each package, so that one run uses one version.
var npmViews sync.Map

func published(t testing.TB, pkg string) (found releases) {
	t.Helper()
	view, _ := npmViews.LoadOrStore(pkg, sync.OnceValues(exec.Command("npm", "view", "--json", pkg, "version", "versions").Output))
	out, err := view.(func() ([]byte, error))()
	if err != nil {
		t.Fatalf("npm view %s: %v\n%s", pkg, err, out)
	}
	must(t, json.Unmarshal(out, &found))
	return found
}
