package copilot

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestALaunchGetsTheModeThatCanBeEnforced(t *testing.T) {
	for asked, want := range map[frame.Modes]struct{ modes, flag string }{
		frame.Broadest(): {"full-access", "--allow-all"},
		{Runtime: frame.RuntimeAuto, Interaction: frame.InteractionDefault}: {"auto-accept-edits", "--allow-tool=write"},
		{Runtime: frame.FullAccess, Interaction: frame.Plan}:                {"approval-required, plan", "--deny-tool=shell"},
	} {
		got := command(launcher.Spec{Modes: asked, Session: "new", Resume: "old"})
		if got.Modes.String() != want.modes || !slices.Contains(got.Args, want.flag) || got.Session != "old" {
			t.Errorf("%s: got %q", asked, got)
		}
		if slices.Contains(got.Args, "--allow-all") != (asked == frame.Broadest()) {
			t.Errorf("%s: got %q", asked, got.Args)
		}
	}
}

func TestACheckoutInAHostsFolderCanBeEdited(t *testing.T) {
	rules := editRules("/app/.claude/worktrees/fix")
	if slices.Contains(rules, "--deny-tool=write(.claude/**)") || !slices.Contains(rules, "--deny-tool=write(.git/**)") {
		t.Errorf("got %q", rules)
	}
}

// install installs into a folder of Copilot's that has these settings, and returns the binary.
func install(t *testing.T, settings string) (host setup.Host, binary string) {
	dir := t.TempDir()
	binary = filepath.Join(dir, `it's "my" $bedsit`)
	check(t, os.WriteFile(binary, nil, 0o700))
	check(t, os.WriteFile(filepath.Join(dir, "settings.json"), []byte(settings), 0o600))
	host = describeSetup([]string{"HOME=/nowhere", "COPILOT_HOME=" + dir})
	for _, file := range host.Files {
		change, err := file.Install(binary)
		check(t, err)
		check(t, change.Apply())
	}
	return host, binary
}

func TestUninstallSwitchesOffOnlyWhatInstallSwitchedOn(t *testing.T) {
	for _, before := range []string{
		"{\n  // mine\n  \"theme\": \"dim\",\n}\n",
		`{"enabledFeatureFlags": {"EXTENSIONS": false}}`,
		`{"enabledFeatureFlags": {"EXTENSIONS": true}}`,
	} {
		host, binary := install(t, before)
		check(t, host.Ready(binary))
		for _, file := range host.Files {
			change, err := file.Uninstall(binary)
			check(t, err)
			check(t, change.Apply())
		}
		after, err := os.ReadFile(filepath.Join(host.Dir, "settings.json"))
		check(t, err)
		if string(after) != before || host.Inspect(binary).Binary != "" {
			t.Errorf("%s became %s, with %+v", before, after, host.Inspect(binary))
		}
	}
}

func TestSettingsThatSwitchBedsitOffRefuseALaunch(t *testing.T) {
	for settings, cause := range map[string]string{
		`{/* off */ "disableAllHooks": true}`:                     "disableAllHooks",
		`{"extensions": {"mode": "disabled"}}`:                    "/extensions",
		`{"extensions": {"disabledExtensions": ["user:bedsit"]}}`: "/extensions",
	} {
		host, binary := install(t, settings)
		if err := host.Ready(binary); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}
