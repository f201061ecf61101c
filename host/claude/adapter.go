package claude

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// ClientName is how Claude Code introduces itself to an MCP server.
const ClientName = "claude-code"

// Adapter speaks for one Claude Code process.
type Adapter struct {
	process hook.Process
	// beside says that the process holds a forked or background conversation.
	beside  bool
	envFile string
}

// New returns the adapter for the Claude Code process that runs this one.
func New(process hook.Process) *Adapter {
	a := &Adapter{process: process, envFile: os.Getenv("CLAUDE_ENV_FILE")}
	// The variable alone will not do, since a nested claude inherits it.
	if os.Getenv("CLAUDE_JOB_DIR") != "" {
		parent, err := process.Parent()
		a.beside = err == nil && parent.Has("--bg-pty-host")
	}
	return a
}

// Origin implements [hook.Adapter].
func (a *Adapter) Origin(string) frame.Origin { return frame.Origin{Host: Name, Beside: a.beside} }

// Declare implements [hook.Hooked].
func (a *Adapter) Declare(e hook.Event) hook.Declaration {
	d := e.Declare()
	d.Turn, d.EnvFile = e.PromptID, a.envFile
	d.Prompted, d.TakesContext = a.oneShot(), true
	if e.PermissionMode != "" {
		d.Permissions = permissions(e.PermissionMode)
	} else if d.Agent == nil {
		d.Assumed = a.startingPermissions(e)
	}
	switch {
	case d.Moment == hook.ToolCall:
		d.ToolUse = e.ToolUseID
	case d.Moment == hook.Prompt && strings.HasPrefix(e.Prompt, "<task-notification>"):
		// A call that went to the background hands in its result this way.
		d.Moment, d.Text = hook.Notice, e.Prompt
	case e.Name == "StopFailure", e.Name == "Notification":
		d.Moment = hook.Halt
	}
	return d
}

// oneShot reports whether the process runs one prompt and exits.
func (a *Adapter) oneShot() bool {
	return a.process.Has("-p", "--print") && a.process.Option("--input-format") != "stream-json"
}

// Caller implements [hook.Adapter]. Subagents share the main session's MCP
// connection, so a call says nothing of its maker but the id that a hook has seen.
func (a *Adapter) Caller(meta json.RawMessage) (hook.Declaration, error) {
	var call struct {
		ToolUse string `json:"claudecode/toolUseId"`
	}
	err := json.Unmarshal(meta, &call)
	return hook.Declaration{ToolUse: call.ToolUse}, err
}
