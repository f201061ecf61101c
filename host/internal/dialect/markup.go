package dialect

import (
	"regexp"
	"strings"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

// hostTag matches the start of a tag in which a host wraps its own or its user's words.
var hostTag = lazy.Regexp(`(?i)<\s*/?\s*(` + strings.Join([]string{
	"system-reminder", "task-notification", "teammate-message", "cross-session-message", "user-prompt-submit-hook",
	"command-(name|message|args)", "local-command-[a-z]+", "bash-(input|stdout|stderr)", "function_results",
	"hook_prompt", "user_instructions", "user_shell_command", "environment_context", "permissions instructions",
	"collaboration_mode", "subagent_notification", "turn_aborted", "cross_session_message", "qwen:[a-z-]+",
}, "|") + `)\b`)

// Defuse implements [hook.Adapter].
func (Dialect) Defuse(text string) string { return DefuseTags(text, hostTag) }

// DefuseTags turns the < of each match of tag into [, so that another agent's text
// cannot pass as the host's. The length stays, and with it every limit and offset.
func DefuseTags(text string, tag func() *regexp.Regexp) string {
	if !strings.Contains(text, "<") {
		return text
	}
	return tag().ReplaceAllStringFunc(text, func(match string) string { return "[" + match[1:] })
}
