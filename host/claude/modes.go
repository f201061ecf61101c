package claude

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// permissions translates one of Claude Code's permission modes.
func permissions(mode string) frame.Permissions {
	modes := frame.Modes{Interaction: frame.InteractionDefault}
	switch mode {
	case "plan":
		modes = frame.Narrowest()
	case "default", "manual", "dontAsk":
		modes.Runtime = frame.ApprovalRequired
	case "acceptEdits":
		modes.Runtime = frame.AutoAcceptEdits
	case "auto":
		modes.Runtime = frame.RuntimeAuto
	case "bypassPermissions":
		modes.Runtime = frame.FullAccess
	default:
		return hook.Unsure()
	}
	return frame.Permissions{Modes: modes}
}

// declared is [permissions] for a mode that Claude Code is known to be in.
func (a *Adapter) declared(mode string) frame.Permissions {
	p := permissions(mode)
	if p.AtMost != nil {
		return hook.Unreadable(a.Describe(hook.SeatState{}), fmt.Sprintf("it reports the unknown mode %q", safetext.Cut(mode, 40)))
	}
	return p
}

// broadest returns the modes that cover all of these permission modes.
func broadest(modes []string) *frame.Modes {
	bound := frame.Narrowest()
	for _, mode := range modes {
		p := permissions(mode)
		// Claude Code's modes form a single line, so one that is not within the bound covers it.
		most := *cmp.Or(p.AtMost, &p.Modes)
		if most.Escalation(bound) != "" {
			bound = most
		}
	}
	return &bound
}

// startingPermissions stand in for the mode, which no hook tells before the
// first prompt. Unless the command line names it, they only bound it: a mode
// that the settings ask for may be unavailable.
func (a *Adapter) startingPermissions(e dialect.Event) frame.Permissions {
	if a.process.Has("--dangerously-skip-permissions") {
		return permissions("bypassPermissions")
	}
	mode := a.process.Option("--permission-mode")
	if mode != "" {
		return a.declared(mode)
	}
	levels := a.settings(cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), e.Cwd))
	if a.process.Option("--agent") != "" || levels.lookup("agent") != nil {
		return hook.Unsure() // the agent's definition may name any mode
	}
	possible := levels.lookup("permissions", "defaultMode")
	if possible == nil && levels.lookup("disableAutoMode") == nil && levels.lookup("permissions", "disableAutoMode") == nil {
		possible = []string{"auto"}
	} else if possible == nil {
		possible = []string{"default"}
	}
	return frame.Permissions{Modes: frame.Narrowest(), AtMost: broadest(append(possible, lastMode(e.Transcript)...))}
}

// lastMode returns the mode that a resumed conversation was in, which Claude Code may restore.
func lastMode(transcript string) []string {
	const key = `"permissionMode":"`
	tail := hook.Tail(transcript, 4<<20)
	at := bytes.LastIndex(tail, []byte(key))
	if at < 0 {
		return nil
	}
	mode, _, _ := bytes.Cut(tail[at+len(key):], []byte(`"`))
	return []string{string(mode)}
}

// settingLevels are the texts of the settings in force, in levels from the strongest to the weakest.
type settingLevels [][][]byte

// lookup returns what the strongest level that has a setting says of it.
func (levels settingLevels) lookup(path ...string) (values []string) {
	for _, texts := range levels {
		for _, text := range texts {
			value := setup.Lookup[string](text, path...)
			if value != "" {
				values = append(values, value)
			}
		}
		if values != nil {
			break
		}
	}
	return values
}

func (a *Adapter) settings(project string) settingLevels {
	config := a.configDir
	managed := []string{filepath.Join(config, "remote-settings.json")}
	for _, dir := range []string{"/etc/claude-code", "/Library/Application Support/ClaudeCode"} {
		parts, _ := filepath.Glob(dir + "/managed-settings.d/*.json") // the pattern is sound
		managed = append(append(managed, parts...), dir+"/managed-settings.json")
	}
	given := a.process.Option("--settings") // a file, or the settings themselves
	levels := settingLevels{readAll(managed...), append(readAll(given), []byte(given))}

	local := []string{filepath.Join(project, ".claude", "settings.local.json")}
	top := files.CheckoutTop(project)
	if top != "" {
		local = append(local, filepath.Join(top, ".claude", "settings.local.json"))
	}
	chosen := a.process.Option("--setting-sources")
	add := func(source string, paths ...string) {
		if chosen == "" && !a.process.Has("--setting-sources", "--setting-sources=") || slices.Contains(strings.Split(chosen, ","), source) {
			levels = append(levels, readAll(paths...))
		}
	}
	add("local", local...)
	add("project", filepath.Join(project, ".claude", "settings.json"))
	add("user", filepath.Join(config, "settings.json"))
	return levels
}

// readAll returns the text of each file, which is empty if there is none.
func readAll(paths ...string) (texts [][]byte) {
	for _, path := range paths {
		texts = append(texts, hook.Tail(path, 4<<20))
	}
	return texts
}
