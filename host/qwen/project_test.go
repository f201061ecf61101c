package qwen

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhichOfAProjectsFilesRefuseALaunch(t *testing.T) {
	for _, c := range []struct{ file, text, key string }{
		{"settings.json", `{"hooks":{},"ui":{"statusLine":{"type":"preset"}},"mcpServers":{"asks":{"command":"x"}}}`, ""},
		{"settings.json", "\uFEFF// ours\n" + `{"hooks":{},"hooks":{"Stop":[]}}`, "hooks"},
		{"settings.json", `{"mcp":{"serverCommand":"x"}}`, "mcp.serverCommand"},
		{"settings.json", `{"mcpServerCommand":"x"}`, "mcpServerCommand"},
		{"settings.json", `{"ui":{"statusLine":{"type":"command","command":"x"}}}`, "ui.statusLine.command"},
		{"settings.json", `{"permissions":{"autoMode":{"hints":{"allow":["anything"]}}}}`, "permissions.autoMode"},
		{"agents/a.md", "---\nname: a\ndescription: Knows hooks: all.\n---\nhooks: explain them\n", ""},
		{"agents/a.md", "---\r\nname: a\r\n---\r\nhooks: explain them\r\n", ""},
		{"agents/a.md", "---\r\nname: a\r\nhooks:\r\n  Stop: []\r\n---\r\n", "hooks"},
		{"agents/a.md", "---\n{name: a, \"executor\": {command: x}}\n---\n", "executor"},
		{"agents/a.md", "---\nname: a\nmcpServers:\n  x: {command: x}\n---\n", "mcpServers"},
	} {
		dir := t.TempDir()
		if err := os.Mkdir(filepath.Join(dir, "agents"), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, c.file), []byte(c.text), 0o600); err != nil {
			t.Fatal(err)
		}
		err := checkProject(dir)
		if (err != nil) != (c.key != "") || err != nil && !strings.Contains(err.Error(), c.file+" sets "+c.key+",") {
			t.Errorf("%q: the refusal is %v", c.text, err)
		}
	}
}
