package claude

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// route says how a prompt is answered. Claude Code shows its own dialog while the hook waits, and takes the first answer.
func (a *Adapter) route(q *hook.Question, suggestions json.RawMessage) {
	q.Route = hook.ByHook
	q.Headless = a.process.Has("-p", "--print") && a.process.Option("--permission-prompt-tool") == ""
	// These dialogs want more than a yes or a no.
	q.TerminalOnly = q.Tool == "AskUserQuestion" || q.Tool == "ExitPlanMode"
	q.Always, q.Offer = forThisSession(suggestions)
}

// onlyPlanModeAsks reports whether a prompt is about a mail tool that the person's rules allow. Plan mode
// ignores those rules, yet a planner must be able to ask its lead. The sidecar still guards each message.
func (a *Adapter) onlyPlanModeAsks(e dialect.Event) bool {
	tool, ours := strings.CutPrefix(e.Tool, dialect.ToolPrefix)
	if e.PermissionMode != "plan" || !ours || !slices.Contains(frame.MailTools(), tool) {
		return false
	}
	allowed := false
	mayCover := func(rule string) bool {
		start, _, _ := strings.Cut(rule, "*")
		return strings.HasPrefix(e.Tool, start)
	}
	for _, text := range slices.Concat(a.settings(cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), e.Cwd))...) {
		if slices.ContainsFunc(setup.Lookup[[]string](text, "permissions", "ask"), mayCover) {
			return false
		}
		allowed = allowed || slices.Contains(setup.Lookup[[]string](text, "permissions", "allow"), e.Tool)
	}
	return allowed
}

// HasDialog implements [hook.Dialogs].
func (a *Adapter) HasDialog() bool {
	published := a.status().Status
	return published == "" || published == "waiting"
}

// suggestion is a change of permissions that Claude Code offers with a prompt.
type suggestion struct {
	Type  string `json:"type"`
	Rules []struct {
		Tool    string `json:"toolName"`
		Content string `json:"ruleContent,omitempty"`
	} `json:"rules,omitempty"`
	Behavior    string   `json:"behavior,omitempty"`
	Mode        string   `json:"mode,omitempty"`
	Directories []string `json:"directories,omitempty"`
	Destination string   `json:"destination"`
}

// describe returns nothing for a change that it does not know.
func (s suggestion) describe() (parts []string) {
	switch {
	case s.Type == "addRules" && s.Behavior == "allow":
		for _, rule := range s.Rules {
			if rule.Content != "" {
				rule.Tool += "(" + rule.Content + ")"
			}
			parts = append(parts, rule.Tool)
		}
	case s.Type == "setMode" && s.Mode == "acceptEdits":
		parts = []string{"all edits"}
	case s.Type == "addDirectories":
		for _, dir := range s.Directories {
			parts = append(parts, "the folder "+dir)
		}
	}
	return parts
}

// forThisSession returns the suggestions in words, and as changes that reach no settings file.
func forThisSession(suggestions json.RawMessage) (words string, offer json.RawMessage) {
	var all, known []suggestion
	if json.Unmarshal(suggestions, &all) != nil {
		return "", nil
	}
	var parts []string
	for _, s := range all {
		described := s.describe()
		if described != nil {
			s.Destination = "session"
			known, parts = append(known, s), append(parts, described...)
		}
	}
	if known == nil {
		return "", nil
	}
	offer, _ = json.Marshal(known) // it has just been decoded
	return strings.Join(parts, ", ") + " for this session", offer
}
