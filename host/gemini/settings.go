package gemini

import (
	"cmp"
	"os"
	"path/filepath"
)

func configDir(getenv func(string) string) string {
	return filepath.Join(cmp.Or(getenv("GEMINI_CLI_HOME"), getenv("HOME")), ".gemini")
}

func userSettings(getenv func(string) string) string {
	return filepath.Join(configDir(getenv), "settings.json")
}

func userPolicies(getenv func(string) string) string {
	return filepath.Join(configDir(getenv), "policies")
}

func projectSettings(dir string) string { return filepath.Join(dir, ".gemini", "settings.json") }

// readSettings returns a file's text, or none: Gemini CLI reports a file that it cannot read.
func readSettings(path string) []byte {
	text, _ := os.ReadFile(path)
	return text
}
