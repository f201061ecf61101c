package opencode

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// filesIn returns the text of each file below dir.
func filesIn(t *testing.T, dir string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	rig.Must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(dir, path))
		texts[path] = string(text)
		return err
	}))
	return texts
}

func TestInstallAddsAStandInOnlyWhereNothingNeedsThePackageAndUninstallUndoesAll(t *testing.T) {
	const settings = ".config/opencode/"
	for name, c := range map[string]struct {
		before   map[string]string
		standIns []string
	}{
		"never started":    {map[string]string{}, []string{settings}},
		"its own folder":   {map[string]string{".opencode/bin/opencode": ""}, []string{settings, ".opencode/"}},
		"comments":         {map[string]string{settings + "tui.json": "{\n  // mine\n  \"plugin\": [\"a\", [\"b\", {}],],\n}\n"}, []string{settings}},
		"package is there": {map[string]string{settings + "package-lock.json": "{}"}, nil},
		"a tool":           {map[string]string{settings + "tools/mine.ts": ""}, nil},
		"a plugin":         {map[string]string{settings + "plugins/mine.js": ""}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for path, text := range c.before {
				write(t, filepath.Join(home, path), text)
			}
			host := Setup([]string{"HOME=" + home})
			apply := func(edit func(setup.File, string) (setup.Change, error)) {
				for _, file := range host.Files {
					change, err := edit(file, "/bin/sh")
					rig.Must(t, err)
					rig.Must(t, change.Apply())
				}
			}
			apply(setup.File.Install)
			rig.Must(t, host.Ready("/bin/sh"))
			installed := filesIn(t, home)
			for _, dir := range []string{settings, ".opencode/"} {
				got := installed[dir+"package-lock.json"] == standInLock
				if got != slices.Contains(c.standIns, dir) {
					t.Errorf("%s has a stand-in: %t", dir, got)
				}
			}
			apply(setup.File.Uninstall)
			after := filesIn(t, home)
			if !maps.Equal(after, c.before) {
				t.Errorf("uninstall left %q", after)
			}
		})
	}
}

func TestThePluginKnowsTheNamesThatGoUses(t *testing.T) {
	for _, word := range append(frame.MailTools(), frame.ToolLaunch, frame.ToolWorktree, frame.ToolRunTests, standInMark, "/"+serverPath) {
		if !strings.Contains(serverBundle, `"`+word+`"`) {
			t.Errorf("the plugin lacks %q", word)
		}
	}
}

func TestEveryLaunchBelowFullAccessHasACeiling(t *testing.T) {
	for _, c := range []struct {
		runtime     frame.RuntimeMode
		interaction frame.InteractionMode
		want        frame.RuntimeMode
	}{
		{frame.FullAccess, frame.InteractionDefault, frame.FullAccess},
		{frame.FullAccess, frame.Plan, frame.ApprovalRequired},
		{frame.RuntimeAuto, frame.InteractionDefault, frame.AutoAcceptEdits},
		{frame.ApprovalRequired, frame.InteractionDefault, frame.ApprovalRequired},
	} {
		got := command(launcher.Spec{Modes: frame.Modes{Runtime: c.runtime, Interaction: c.interaction}, Root: "/app"})
		limited := strings.Contains(setup.Getenv(got.Env)(envCeiling), string(c.want))
		if got.Modes.Runtime != c.want || limited != (c.want != frame.FullAccess) {
			t.Errorf("%s, %s gives %+v", c.runtime, c.interaction, got)
		}
	}
}

func TestAProjectsPluginsAreFoundFromAnyOfItsFolders(t *testing.T) {
	for _, c := range []struct {
		path, text string
		refused    bool
	}{
		{"app/.opencode/plugin/.a.ts", "", true},
		{"app/sub/.opencode/plugins/a.js", "", true},
		{"app/opencode.json", `{"plugin": ["a"], "PLUGIN": []}`, true},
		{"app/.opencode/opencode.jsonc", `{"plugins": [{"package": "./a.js"}], /* mine */}`, true},
		{"app/opencode.json", `{"plugin": ["a"]`, true},
		{"app/opencode.jsonc", `{"plugin": [], "model": "a/b"} // "plugin": ["a"]`, false},
		{"app/.opencode/commands/a.md", "", false},
		{".opencode/plugins/above.js", "", false},
	} {
		top := t.TempDir()
		write(t, filepath.Join(top, "app/sub/README"), "")
		write(t, filepath.Join(top, c.path), c.text)
		err := refusePlugins(filepath.Join(top, "app"), filepath.Join(top, "app", "sub"))
		if (err != nil) != c.refused {
			t.Errorf("%s with %q: %v", c.path, c.text, err)
		}
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
}
