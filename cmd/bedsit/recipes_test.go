//go:build realhosts

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

// TestTheRecipeForAScriptWorksAsPrinted needs python3.
func TestTheRecipeForAScriptWorksAsPrinted(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/recipes.md")
	rig.Must(t, err)
	recipe := regexp.MustCompile("(?s)```python\n(.*?)```\n\nWhile it runs, `(.*?)` prints `(.*?)`").FindStringSubmatch(string(page))
	if recipe == nil {
		t.Fatal("the recipes lack a Python script with its command and its output")
	}
	r := rig.Serving(t)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Stderr = r.Dir, t.Output()
		cmd.Env = slices.Concat(r.Place.Environ(), r.Env, []string{"PATH=" + filepath.Dir(r.Binary) + ":" + os.Getenv("PATH")})
		return cmd
	}
	script := command("python3", "-c", recipe[1])
	rig.Must(t, script.Start())
	t.Cleanup(func() { _ = script.Wait() }) // it is killed as the test ends
	r.Eventually("the script holds its role", func() bool { return strings.Contains(r.OK("ls"), "idle") })

	output, err := command("sh", "-c", recipe[2]+" --timeout "+rig.Patience.String()).Output()
	rig.Must(t, err)
	if got := strings.TrimSpace(string(output)); got != recipe[3] {
		t.Errorf("%s prints %q, want %q", recipe[2], got, recipe[3])
	}
}
