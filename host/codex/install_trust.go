package codex

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// userSettings is the part of config.toml that decides whether our entries run.
type userSettings struct {
	Features struct {
		Hooks *bool `toml:"hooks"`
	} `toml:"features"`
	Projects map[string]struct {
		TrustLevel string `toml:"trust_level"`
	} `toml:"projects"`
	Servers map[string]struct {
		Command string `toml:"command"`
		Enabled *bool  `toml:"enabled"`
	} `toml:"mcp_servers"`
	Hooks struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool  `toml:"enabled"`
		} `toml:"state"`
	} `toml:"hooks"`
}

func readSettings(text []byte) (settings userSettings) {
	_ = setup.DecodeTOML(text, &settings) // a broken file is reported as such already
	return settings
}

func off(setting *bool) bool { return setting != nil && !*setting }

// obstacles finds the switches and the missing trust that make Codex skip our
// entries, which it does without a word.
func obstacles(hooksPath, configPath, running string) (problems []setup.Problem) {
	config, _ := os.ReadFile(configPath) // an unreadable file is reported as such already
	hooks, _ := os.ReadFile(hooksPath)
	settings := readSettings(config)
	if off(settings.Features.Hooks) {
		problems = append(problems, setup.Problem{What: "hooks are switched off", Fix: "remove `hooks = false` from [features] in " + configPath})
	}
	if off(settings.Servers[hook.ServerName].Enabled) {
		problems = append(problems, setup.Problem{What: "bedsit's MCP server is switched off", Fix: "remove `enabled = false` from [mcp_servers.bedsit] in " + configPath})
	}

	var untrusted, disabled int
	for _, placed := range setup.FindHooks(hooks, running) {
		key := fmt.Sprintf(":%s:%d:%d", snakeCase(placed.Event), placed.Group, placed.Index)
		state, ok := settings.Hooks.State[hooksPath+key]
		// Codex resolves the links in $CODEX_HOME.
		if dir, err := filepath.EvalSymlinks(filepath.Dir(hooksPath)); !ok && err == nil {
			state = settings.Hooks.State[filepath.Join(dir, filepath.Base(hooksPath))+key]
		}
		if state.TrustedHash != trustHash(placed) {
			untrusted++
		} else if off(state.Enabled) {
			disabled++
		}
	}
	if untrusted > 0 {
		problems = append(problems, setup.Problem{
			What: "Codex does not trust bedsit's hooks yet, and skips them",
			Fix:  "start `codex` and trust the hooks when it asks (or with /hooks)",
		})
	}
	if disabled > 0 {
		problems = append(problems, setup.Problem{What: "some of bedsit's hooks are switched off", Fix: "start `codex` and switch them on with /hooks"})
	}
	return problems
}

// trustHash is the digest under which Codex records that a person trusts a
// hook: that of its definition as compact JSON with sorted keys. bedsit only
// ever compares it.
func trustHash(placed setup.PlacedHook) string {
	type handler struct {
		Async   bool   `json:"async"`
		Command string `json:"command"`
		Timeout int    `json:"timeout"`
		Type    string `json:"type"`
	}
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	_ = enc.Encode(struct { // strings and numbers always encode
		Event    string    `json:"event_name"`
		Handlers []handler `json:"hooks"`
		Matcher  string    `json:"matcher,omitempty"`
	}{
		Event:    snakeCase(placed.Event),
		Handlers: []handler{{Command: placed.Handler.Command, Timeout: placed.Handler.Timeout, Type: placed.Handler.Type}},
		Matcher:  placed.Matcher,
	})
	return fmt.Sprintf("sha256:%x", sha256.Sum256(bytes.TrimSpace(text.Bytes())))
}

func snakeCase(event string) string {
	var name strings.Builder
	for i, r := range event {
		if i > 0 && unicode.IsUpper(r) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}
