package qwen

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/host/internal/dialect"
)

func TestWhatALaunchsGuardRefuses(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	for name, target := range map[string]string{"out": outside, "a b": outside, "in": root, "nowhere": outside + "/new", "config": ".git"} {
		if err := os.Symlink(target, filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct {
		launched, mode, agent, tool, arg string
		refused                          bool
	}{
		{"auto-edit", "auto_edit", "", "write_file", root + "/new/folder/file", false},
		{"auto-edit", "auto-edit", "child", "edit", root + "/in/file", false},
		{"auto-edit", "auto-edit", "", "edit", root + "x/file", true},
		{"auto-edit", "auto-edit", "", "edit", root + "/out/file", true},
		{"auto-edit", "auto-edit", "", "edit", root + `/a\ b/file`, true},
		{"auto-edit", "auto-edit", "", "edit", root + "/nowhere ", true},
		{"auto-edit", "auto-edit", "", "edit", root + "/out/../file", true},
		{"auto-edit", "auto-edit", "", "edit", "file", true},
		{"auto-edit", "auto-edit", "", "edit", root + "/.GIT/hooks/pre-commit", true},
		{"auto-edit", "auto-edit", "", "edit", root + "/config/config", true},
		{"auto-edit", "auto-edit", "", "notebook_edit", outside + "/a.ipynb", true},
		{"auto-edit", "auto-edit", "", "run_shell_command", `sed 's/a|b/c;/' '-Ei' file`, true},
		{"auto-edit", "auto-edit", "", "run_shell_command", `bash -c "sed --in-place s/a/b/ file"`, true},
		{"auto-edit", "auto-edit", "", "run_shell_command", "grep -i x file | sed -n 1p", false},
		{"auto-edit", "yolo", "", "edit", outside + "/file", false}, // its person has switched the mode
		{"default", "default", "", "edit", outside + "/file", false},
		{"default", "auto-edit", "child", "edit", root + "/file", true},
		{"default", "auto-edit", "child", "run_shell_command", "make", false}, // it asks
		{"default", "new-mode", "child", "run_shell_command", "make", true},
		{"plan", "default", "child", "run_shell_command", "make", true},
		{"", "auto-edit", "", "edit", outside + "/file", false},
	} {
		input, _ := json.Marshal(map[string]string{"file_path": c.arg, "notebook_path": c.arg, "command": c.arg})
		why := ceiling{c.launched, root}.refusal(event{Event: dialect.Event{PermissionMode: c.mode, AgentID: c.agent, Tool: c.tool, Input: input}})
		if (why != "") != c.refused {
			t.Errorf("%+v: the refusal is %q", c, why)
		}
	}
}
