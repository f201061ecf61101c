package qwen

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
)

// The variables by which a launch tells its hooks the ceiling.
const (
	envMode = "BEDSIT_QWEN_MODE"
	envRoot = "BEDSIT_QWEN_ROOT"
)

// ceiling is the part of a launch's limits that Qwen Code's modes do not keep by themselves:
// auto-edit edits any file, and a subagent may run in a broader mode than its parent.
type ceiling struct {
	// mode is the approval mode of the launch, or "" if there is nothing to guard.
	mode string
	// root is the checkout.
	root string
}

func launchCeiling() ceiling { return ceiling{os.Getenv(envMode), os.Getenv(envRoot)} }

func (c ceiling) guarded() bool { return c.mode != "" }

// refusal says why one of Qwen Code's own tools must not run, or returns "".
func (c ceiling) refusal(e event) string {
	if !c.guarded() {
		return ""
	}
	var input struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
		Command  string `json:"command"`
		Subagent string `json:"subagent_type"`
	}
	_ = json.Unmarshal(e.Input, &input) // an edit without a path is refused below
	limit, _ := modesOf(c.mode)
	present, _ := modesOf(e.PermissionMode)
	// Only its person can change the main session's mode.
	tooBroad := e.AgentID != "" && present.Escalation(limit) != ""
	switch {
	case tooBroad && (present.Runtime.Rank() > frame.AutoAcceptEdits.Rank() || limit.Interaction == frame.Plan):
		return fmt.Sprintf("this subagent runs in the mode %s, but bedsit launched its parent in %s; return, and let the parent do this", e.PermissionMode, c.mode)
	case e.Tool == "agent" && slices.Contains([]string{"claude-code", "codex"}, strings.ToLower(input.Subagent)):
		return "that subagent is another program, which bedsit cannot hold to your permissions; use the launch tool"
	case present.Runtime != frame.AutoAcceptEdits:
		return ""
	}
	switch {
	case e.Tool == "run_shell_command" && editsInPlace(input.Command):
		return "Qwen Code runs sed -i unasked on any file, so no command with both is run in an agent that bedsit launched; use the edit tool"
	case e.Tool == "skill":
		return "a skill can allow shell commands unasked, so skills are off in an agent that bedsit launched to edit; read its SKILL.md instead"
	case !slices.Contains([]string{"edit", "write_file", "notebook_edit"}, e.Tool):
		return ""
	case tooBroad:
		return "each edit needs approval here, and Qwen Code asks for none in a subagent; return the change, and let the parent make it"
	}
	path := input.File
	if e.Tool == "notebook_edit" {
		path = input.Notebook
	}
	// Qwen Code trims a path and drops its escapes, and the hook may be shown it before or after.
	return cmp.Or(c.pathRefusal(path), c.pathRefusal(strings.ReplaceAll(strings.TrimSpace(path), `\`, "")))
}

// editsInPlace reports whether Qwen Code might take a command for an edit. It errs towards yes.
func editsInPlace(command string) bool {
	unquoted := strings.NewReplacer(`'`, "", `"`, "", `\`, "").Replace(command)
	return regexp.MustCompile(`(?s)\bsed\s(.*\s)?(-[a-zA-Z]*i|--in-place)`).MatchString(unquoted)
}

// pathRefusal says why a file must not be edited unasked, or returns "".
func (c ceiling) pathRefusal(path string) string {
	root, rootErr := filepath.EvalSymlinks(c.root)
	target, ok := followLinks(path)
	if rootErr != nil || !ok || !files.Within(target, root) {
		return fmt.Sprintf("bedsit launched you to edit only inside %s, and %q is not an absolute path that stays there; "+
			"tell whoever gave you the task what else must change", c.root, path)
	}
	for name := range strings.SplitSeq(strings.ToLower(strings.TrimPrefix(target, root)), "/") {
		if slices.Contains([]string{".git", ".qwen", ".mcp.json"}, name) {
			return fmt.Sprintf("%s decides what runs unasked, so an agent that may only edit must leave it alone; "+
				"tell whoever gave you the task what must change there", name)
		}
	}
	return ""
}

// followLinks returns where a write to path would land. It fails for a link that leads
// nowhere, and for "..", whose meaning after a link depends on who resolves it.
func followLinks(path string) (string, bool) {
	if !filepath.IsAbs(path) || slices.Contains(strings.Split(path, "/"), "..") {
		return "", false
	}
	path = filepath.Clean(path)
	existing := path
	for !files.Exists(existing) {
		existing = filepath.Dir(existing)
	}
	resolved, err := filepath.EvalSymlinks(existing)
	return filepath.Join(resolved, strings.TrimPrefix(path, existing)), err == nil
}
