// Package pi adapts pi and omp, which share an extension interface. The adapter is the JavaScript
// file that [Extension] returns; it runs inside the host and speaks to the sidecar itself.
package pi

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"path/filepath"
	"strings"
)

// A Host is a program that loads the extension.
type Host string

// The hosts, by the names of their commands.
const (
	Pi  Host = "pi"
	Omp Host = "omp"
)

// ToolPrefix starts the name of each tool, since read and others are the hosts' own names.
const ToolPrefix = "bedsit_"

// EnvEditsWithin names a variable that keeps pi's edit and write tools inside a folder, given as an
// absolute path without links. It has no effect on omp.
const EnvEditsWithin = "BEDSIT_EDITS_WITHIN"

//go:generate go run github.com/evanw/esbuild/cmd/esbuild@v0.28.2 extension/index.js --bundle --format=esm --platform=node --target=es2023 --log-level=warning --outfile=extension.bundle.js

//go:embed extension.bundle.js
var bundle string

const header = `// bedsit's extension for pi and omp, bundled from host/pi/extension and host/internal/jsclient.
// "bedsit install" writes this file anew, and "bedsit uninstall" removes it.`

// binaryLine starts the line of the extension that names the bedsit binary.
const binaryLine = "\nexport const BEDSIT_BINARY = "

// Extension returns the extension's file, which reaches the sidecar through the given binary.
func Extension(binary string) []byte {
	quoted, _ := json.Marshal(binary) // a string always encodes
	return []byte(header + binaryLine + string(quoted) + ";\n\n" + bundle)
}

// binaryOf returns the binary that an installed extension names. It reports false for any other file.
func binaryOf(extension []byte) (binary string, ok bool) {
	_, rest, _ := strings.Cut(string(extension), binaryLine)
	err := json.NewDecoder(strings.NewReader(rest)).Decode(&binary)
	return binary, err == nil
}

// ExtensionPath returns the file that h loads the extension from, in the environment that getenv reads.
func (h Host) ExtensionPath(getenv func(string) string) string {
	return filepath.Join(h.agentDir(getenv), "extensions", "bedsit.js")
}

func (h Host) agentDir(getenv func(string) string) string {
	home, moved := getenv("HOME"), getenv("PI_CODING_AGENT_DIR")
	if h == Pi {
		if moved == "~" || strings.HasPrefix(moved, "~/") {
			return filepath.Join(home, moved[1:])
		}
		return cmp.Or(moved, filepath.Join(home, ".pi", "agent"))
	}
	root := filepath.Join(home, cmp.Or(getenv("PI_CONFIG_DIR"), ".omp"))
	if profile := strings.TrimSpace(cmp.Or(getenv("OMP_PROFILE"), getenv("PI_PROFILE"))); profile != "" && profile != "default" {
		return filepath.Join(root, "profiles", profile, "agent")
	}
	return cmp.Or(moved, filepath.Join(root, "agent"))
}
