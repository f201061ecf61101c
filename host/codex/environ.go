package codex

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// shellPolicy is the table shell_environment_policy, by which Codex hides variables from commands.
type shellPolicy struct {
	Inherit               string            `toml:"inherit"`
	IgnoreDefaultExcludes *bool             `toml:"ignore_default_excludes"`
	Exclude               []string          `toml:"exclude"`
	IncludeOnly           []string          `toml:"include_only"`
	Set                   map[string]string `toml:"set"`
}

// Environ implements [hook.Client]. Codex shows its MCP servers only a few
// variables, so this starts from those of its own process, if the kernel tells them.
func (a *Adapter) Environ() []string {
	env := peer.Environ(a.codex.PID)
	if env == nil {
		env = os.Environ()
	}
	var config struct {
		Policy shellPolicy `toml:"shell_environment_policy"`
	}
	text, _ := os.ReadFile(filepath.Join(homeDir(os.Getenv), "config.toml")) // without it, the defaults hold
	_ = setup.DecodeTOML(text, &config)                                      // Codex does not start with a broken one
	return config.Policy.apply(env)
}

// apply takes the steps in Codex's order.
func (p shellPolicy) apply(env []string) []string {
	keep := func(wanted bool, patterns ...string) {
		env = slices.DeleteFunc(env, func(pair string) bool { return matches(pair, patterns) != wanted })
	}
	switch p.Inherit {
	case "none":
		env = nil
	case "core":
		keep(true, "PATH", "SHELL", "TMPDIR", "TEMP", "TMP", "HOME", "LANG", "LC_ALL", "LC_CTYPE", "LOGNAME", "USER")
	}
	if off(p.IgnoreDefaultExcludes) {
		keep(false, "*KEY*", "*SECRET*", "*TOKEN*")
	}
	keep(false, p.Exclude...)
	for name, value := range p.Set {
		env = slices.DeleteFunc(env, func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		env = append(env, name+"="+value)
	}
	if len(p.IncludeOnly) > 0 {
		keep(true, p.IncludeOnly...)
	}
	return env
}

// matches reports whether the name in NAME=value fits a pattern, in any letter case.
func matches(pair string, patterns []string) bool {
	name, _, _ := strings.Cut(pair, "=")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		fits, _ := path.Match(strings.ToUpper(pattern), strings.ToUpper(name)) // a bad pattern fits nothing
		return fits
	})
}
