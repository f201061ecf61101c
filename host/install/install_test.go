package install

import (
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/bedsit-dev/bedsit/host/claude"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/gemini"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
	"github.com/bedsit-dev/bedsit/host/pi"
)

const (
	claudeSettings = ".claude/settings.json"
	claudeState    = ".claude.json"
	codexHooks     = ".codex/hooks.json"
	codexConfig    = ".codex/config.toml"
	piExtension    = ".pi/agent/extensions/bedsit.js"
)

// A home is a temporary home folder with a stand-in for the binary outside it.
type home struct {
	*testing.T
	dir, binary string
	hosts       map[string]Host
}

func newHome(t *testing.T, files map[string]string) home {
	h := home{T: t, dir: t.TempDir(), binary: program(t, "bedsit"), hosts: map[string]Host{}}
	env := []string{"HOME=" + h.dir}
	for _, host := range []Host{pi.Pi.Setup(env), pi.Omp.Setup(env), claude.Setup(env), codex.Setup(env)} {
		h.hosts[host.Name] = host
	}
	for name, text := range files {
		h.write(name, text)
	}
	return h
}

// program makes an executable that prints its arguments.
func program(t *testing.T, name string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte("#!/bin/sh\necho \"$@\"\n"), 0o700))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (h home) path(name string) string { return filepath.Join(h.dir, name) }

func (h home) write(name, text string) {
	check(h.T, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	check(h.T, os.WriteFile(h.path(name), []byte(text), 0o600))
}

func (h home) files() map[string]string {
	files := map[string]string{}
	check(h.T, fs.WalkDir(os.DirFS(h.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var text []byte
			text, err = os.ReadFile(h.path(name))
			files[name] = string(text)
		}
		return err
	}))
	return files
}

// apply runs a plan for every host, and returns how many files it changed.
func (h home) apply(plan func(Host, string) ([]Change, error)) (changed int) {
	h.Helper()
	for _, host := range h.hosts {
		changes, err := plan(host, h.binary)
		check(h.T, err)
		for _, change := range changes {
			check(h.T, change.Apply())
			changed++
		}
	}
	return changed
}

func (h home) wantFiles(want map[string]string) {
	h.Helper()
	got := h.files()
	for name := range maps.Keys(got) {
		if text, ok := want[name]; !ok || text != got[name] {
			h.Errorf("%s is\n%s\nwant (present: %v)\n%s", name, got[name], ok, text)
		}
	}
	if len(got) != len(want) {
		h.Errorf("%d files, want %d", len(got), len(want))
	}
}

var livedIn = map[string]string{
	claudeSettings: `{
    "model": "opus",
    "permissions": {
        "allow": ["Bash(go test:*)"],
        "deny": []
    },
    "hooks": {
        "Stop": [
            {"hooks": [{"type": "command", "command": "other-tool hook claude <&- && say 'done'"}]}
        ]
    },
    "zebra": "caf\u00e9"
}
`,
	claudeState: `{
  "userID": 12345678901234567890123,
  "ratio": 1.50,
  "mcpServers": {
    "db": {
      "command": "db-mcp"
    }
  },
  "projects": {}
}`,
	codexHooks: "{\n\t\"hooks\": {\n\t\t\"Stop\": [{\"hooks\": [{\"type\": \"command\", \"command\": \"notify\"}]}]\n\t}\n}\n",
	codexConfig: `# my settings
model   = "o9"  # the big one
notes = """
[mcp_servers.bedsit]
command = "only text"
"""

[mcp_servers.db]
command = "db-mcp"

[projects."/src/app"]
trust_level = "trusted"
`,
}

func each(files map[string]string, change func(string) string) map[string]string {
	changed := map[string]string{}
	for name, text := range files {
		changed[name] = change(text)
	}
	return changed
}

// isSubsequence reports whether all of part's bytes are in whole, in order.
func isSubsequence(part, whole string) bool {
	for i := range len(whole) {
		if part != "" && part[0] == whole[i] {
			part = part[1:]
		}
	}
	return part == ""
}

func TestInstallOnlyAddsAndUninstallRestoresEveryByte(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"no files":         {},
		"lived in":         livedIn,
		"CRLF":             each(livedIn, strings.NewReplacer("\n", "\r\n").Replace),
		"no final newline": each(livedIn, strings.TrimSpace),
		"empty":            each(livedIn, func(string) string { return "" }),
		"byte order mark":  {claudeSettings: "\uFEFF" + livedIn[claudeSettings], codexConfig: "\uFEFF" + livedIn[codexConfig]},
		"one line":         {claudeSettings: `{"hooks":{},"permissions":{"allow":[]}}`, claudeState: `{}`, codexHooks: `{"hooks":{"Stop":[]}}`},
		"dotted keys":      {codexConfig: "mcp_servers.db = { command = \"db-mcp\" }\nfeatures.apps = false\n"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHome(t, files)
			h.apply(Plan)
			installed := h.files()
			for name, text := range files {
				if !isSubsequence(text, installed[name]) {
					t.Errorf("%s lost some of its text:\n%s", name, installed[name])
				}
				if backup, ok := installed[name+".bedsit-backup"]; !ok || backup != text {
					t.Errorf("the backup of %s is %q", name, backup)
				}
				if crlf := strings.Count(installed[name], "\r\n"); crlf > 0 && crlf != strings.Count(installed[name], "\n") {
					t.Errorf("%s has mixed line endings", name)
				}
			}
			for _, name := range []string{claudeSettings, claudeState, codexHooks} {
				if !json.Valid([]byte(strings.TrimPrefix(installed[name], "\uFEFF"))) {
					t.Errorf("%s is not JSON:\n%s", name, installed[name])
				}
			}
			for _, host := range h.hosts {
				if state := host.Inspect(h.binary); state.Binary != h.binary || state.Stale != nil {
					t.Errorf("%s: %+v", host.Name, state)
				}
			}
			if n := h.apply(Plan); n != 0 {
				t.Errorf("a second install changed %d files", n)
			}
			h.apply(PlanRemoval)
			h.wantFiles(files)
			if n := h.apply(PlanRemoval); n != 0 {
				t.Errorf("a second uninstall changed %d files", n)
			}
		})
	}
}

func TestCommentsOutliveAnInstallAndLaterEdits(t *testing.T) {
	const name, text = ".gemini/settings.json", "{\n  // mine\n  \"hooks\": {\n    /* none yet */\n  },\n  \"theme\": \"dark\" // at night\n}\n"
	h := newHome(t, map[string]string{name: text})
	host := gemini.Setup([]string{"HOME=" + h.dir})
	h.hosts = map[string]Host{host.Name: host}
	h.apply(Plan)
	if state := host.Inspect(h.binary); state.Binary != h.binary || state.Stale != nil || state.Problems != nil {
		t.Errorf("%+v", state)
	}
	edit := strings.NewReplacer("dark", "light").Replace
	h.write(name, edit(h.files()[name]))
	h.apply(PlanRemoval)
	h.wantFiles(map[string]string{name: edit(text), name + ".bedsit-backup": text})
}

func TestUninstallKeepsLaterEdits(t *testing.T) {
	h := newHome(t, livedIn)
	h.apply(Plan)
	edit := strings.NewReplacer("opus", "haiku", "db-mcp", "db2", "notify", "beep").Replace
	want := each(livedIn, edit)
	for name := range livedIn {
		h.write(name, edit(h.files()[name]))
		want[name+".bedsit-backup"] = livedIn[name]
	}
	const trust = "\n[hooks.state.\"x:stop:0:0\"]\ntrusted_hash = \"sha256:0\"\n"
	h.write(codexConfig, h.files()[codexConfig]+trust)
	want[codexConfig] += trust

	h.apply(PlanRemoval)
	h.wantFiles(want)
}

func TestReinstallMovesOurEntriesAndKeepsThePersonsAdditions(t *testing.T) {
	h := newHome(t, livedIn)
	h.apply(Plan)
	const approval = "\n[mcp_servers.bedsit.tools.launch]\napproval_mode = \"approve\"\n"
	h.write(codexConfig, strings.Replace(h.files()[codexConfig], "send.approval_mode = 'approve'", "send.approval_mode = 'prompt'", 1)+approval)
	h.write(claudeState, strings.Replace(h.files()[claudeState], `"type": "stdio",`, `"type": "stdio", "env": {"A": "b"},`, 1))
	before := h.files()

	old := h.binary
	h.binary = program(t, "bedsit")
	h.apply(Plan)
	h.wantFiles(each(before, strings.NewReplacer(old, h.binary).Replace))
}

func TestAnOddPathStaysText(t *testing.T) {
	h := newHome(t, nil)
	h.binary = program(t, "it's \"é\" $(false) `false` \\ &/tool")
	h.apply(Plan)
	files := h.files()

	hooks := setup.FindHooks([]byte(files[codexHooks]), h.binary)
	out, err := exec.Command("/bin/sh", "-c", hooks[0].Handler.Command).CombinedOutput()
	if err != nil || string(out) != "hook codex\n" {
		t.Errorf("the hook printed %q, %v", out, err)
	}
	var config struct {
		Servers map[string]struct{ Command string } `toml:"mcp_servers"`
	}
	if err := toml.Unmarshal([]byte(files[codexConfig]), &config); err != nil || config.Servers["bedsit"].Command != h.binary {
		t.Errorf("%v\n%s", err, files[codexConfig])
	}
	h.apply(PlanRemoval)
	h.wantFiles(nil)
}

func TestLinksAndModesSurvive(t *testing.T) {
	const target = "dotfiles/claude.json"
	h := newHome(t, map[string]string{target: "{}\n", codexConfig: ""})
	check(t, os.Chmod(h.path(target), 0o664))
	check(t, os.Mkdir(h.path(".claude"), 0o700))
	check(t, os.Symlink("../"+target, h.path(claudeSettings)))

	for _, plan := range []func(Host, string) ([]Change, error){Plan, PlanRemoval} {
		before := h.files()[target]
		h.apply(plan)
		_, err := os.Readlink(h.path(claudeSettings))
		check(t, err)
		info, err := os.Stat(h.path(target))
		check(t, err)
		if info.Mode().Perm() != 0o664 || h.files()[target] == before {
			t.Errorf("the link's target has mode %v and text %s", info.Mode(), h.files()[target])
		}
	}
}

func TestFilesThatCannotBeEditedAreRefused(t *testing.T) {
	for _, c := range []struct{ host, file, text, want string }{
		{"claude", claudeState, "{\n  \"a\": 1\n  \"b\": 2\n}", "not valid JSON: line 3"},
		{"claude", claudeSettings, "// mine\n{}", "a comment or a trailing comma"},
		{"codex", codexHooks, "\uFEFF{}", "byte order mark"},
		{"claude", claudeSettings, "[]", "not a JSON object"},
		{"claude", claudeSettings, `{"hooks": []}`, `"hooks" is not an object`},
		{"claude", claudeSettings, `{"permissions": {"allow": "Read"}}`, `"permissions.allow" is not a list`},
		{"claude", claudeSettings, "\xff\xfe{\x00}\x00", "not saved as UTF-8"},
		{"codex", codexConfig, "a = 1\nb = \n", "not valid TOML: line 2"},
		{"codex", codexConfig, "mcp_servers = { db = { command = 'x' } }\n", "under its own [heading]"},
		{"pi", piExtension, "export default () => {}\n", "not written by bedsit"},
	} {
		h := newHome(t, map[string]string{c.file: c.text})
		_, err := Plan(h.hosts[c.host], h.binary)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), h.path(c.file)) {
			t.Errorf("%q: got %v, want %s", c.text, err, c.want)
		}
		if n := h.apply(PlanRemoval); n != 0 {
			t.Errorf("%q: uninstall changed %d files", c.text, n)
		}
	}

	h := newHome(t, nil)
	check(t, os.Symlink("nowhere", h.path(claudeState)))
	if _, err := Plan(h.hosts["claude"], h.binary); err == nil || !strings.Contains(err.Error(), "link to nowhere") {
		t.Errorf("a dangling link: %v", err)
	}
}

func TestAHostsOwnSaveIsNotOverwritten(t *testing.T) {
	h := newHome(t, livedIn)
	changes, err := Plan(h.hosts["claude"], h.binary)
	check(t, err)
	h.write(claudeSettings, "{}")
	if err := changes[0].Apply(); err == nil || h.files()[claudeSettings] != "{}" {
		t.Errorf("got %v, and %s", err, h.files()[claudeSettings])
	}
}

func TestGoRunBinariesAreKnown(t *testing.T) {
	for path, want := range map[string]bool{
		"/tmp/go-build123/b001/exe/bedsit":                                     true,
		"/home/a/.cache/go-build/ab/" + strings.Repeat("ab", 32) + "-d/bedsit": true,
		"/home/a/go/bin/bedsit":                                                false,
		"/home/a/go-builds/exe/bedsit":                                         false,
	} {
		if builtByGoRun(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
