package runner

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tailscale/hujson"
)

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// textOf returns a project's source file or manifest, or "" if it cannot be one.
func textOf(dir, name string) string {
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 8<<20 {
		return ""
	}
	data, _ := os.ReadFile(path) // the runner reports a file that cannot be read
	return strings.TrimPrefix(string(data), "\uFEFF")
}

// readJSONC decodes a file of JSON that may have comments.
func readJSONC(dir, name string, value any) error {
	text, err := hujson.Standardize([]byte(textOf(dir, name)))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}

func mentions(dir, name, text string) bool { return strings.Contains(textOf(dir, name), text) }

// glob returns the matches as paths from dir, whose own name is not read as a pattern.
func glob(dir, pattern string) []string {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // a pattern from the settings was checked with the plan
	return names
}

func matches(dir, pattern string) bool { return len(glob(dir, pattern)) > 0 }
