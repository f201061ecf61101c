package claude

import (
	"encoding/json"
	"strings"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// route says how a prompt is answered. Claude Code shows its own dialog while the hook waits, and takes the first answer.
func (a *Adapter) route(q *hook.Question, suggestions json.RawMessage) {
	q.Route = hook.ByHook
	q.Headless = a.process.Has("-p", "--print") && a.process.Option("--permission-prompt-tool") == ""
	// These dialogs want more than a yes or a no.
	q.TerminalOnly = q.Tool == "AskUserQuestion" || q.Tool == "ExitPlanMode"
	q.Always, q.Offer = forThisSession(suggestions)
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
