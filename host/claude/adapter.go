package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strconv"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
	"github.com/bedsit-dev/bedsit/host/version"
)

// Adapter speaks for one Claude Code process.
type Adapter struct {
	dialect.Dialect
	process   hook.Process
	configDir string
	// beside is true if the process holds a forked or background conversation.
	beside bool
}

// forHook goes by CLAUDE_PID, since a wrapper from CLAUDE_CODE_SHELL_PREFIX may stand between.
func forHook(parent hook.Process) hook.Adapter {
	named, _ := strconv.Atoi(os.Getenv("CLAUDE_PID")) // without it, the parent is the host
	if named != 0 && named != parent.PID {
		if host, ok := parent.Ancestor(func(pid int) bool { return pid == named }); ok {
			parent = host
		}
	}
	return newAdapter(parent, os.Getenv)
}

// forMCP cannot use CLAUDE_PID, which in a server is missing or names an outer
// Claude Code. It knows a wrapper by our own command at the end of its command line.
func forMCP(parent hook.Process) hook.Adapter {
	plain := strings.NewReplacer(`'`, "", `"`, "", `\`, "")
	ours := plain.Replace(strings.Join(os.Args, " "))
	for strings.HasSuffix(plain.Replace(strings.Join(parent.Args, " ")), ours) {
		above, err := parent.Parent()
		if err != nil {
			break
		}
		parent = above
	}
	// CLAUDE_CODE_MCP_ALLOWLIST_ENV hides most variables from a server.
	hostEnv := setup.Getenv(peer.Environ(parent.PID))
	return newAdapter(parent, func(name string) string { return cmp.Or(os.Getenv(name), hostEnv(name)) })
}

func newAdapter(process hook.Process, getenv func(string) string) *Adapter {
	a := &Adapter{process: process, configDir: configDir(getenv)}
	// The variable alone will not do, since a nested claude inherits it.
	if getenv("CLAUDE_JOB_DIR") != "" {
		parent, err := process.Parent()
		a.beside = err == nil && parent.Has("--bg-pty-host")
	}
	return a
}

// Process implements [hook.Client].
func (a *Adapter) Process() hook.Process { return a.process }

// Origin implements [hook.Client].
func (a *Adapter) Origin(string) frame.Origin { return frame.Origin{Host: Name, Beside: a.beside} }

// Environ implements [hook.Client]. Claude Code gives a server what it gives
// its shell: with the variables of its settings, and without the keys that it hides.
func (*Adapter) Environ() []string { return os.Environ() }

// Describe implements [hook.Adapter].
func (a *Adapter) Describe(hook.SeatState) string {
	number := version.Find(a.status().Version)
	if number == "" {
		number = version.Of(context.Background(), peer.Executable(a.process.PID))
	}
	return version.Describe(title, number)
}

// Declare implements [hook.Adapter].
func (a *Adapter) Declare(event []byte) (hook.Declaration, error) {
	var e struct {
		dialect.Event
		Suggestions json.RawMessage `json:"permission_suggestions"`
		Error       string          `json:"error"`
		LastMessage string          `json:"last_assistant_message"`
	}
	if err := json.Unmarshal(event, &e); err != nil {
		return hook.Declaration{}, err
	}
	d := e.Declare()
	d.Turn, d.Prompted = e.PromptID, a.oneShot()
	d.EnvFile = os.Getenv("CLAUDE_ENV_FILE")
	d.Inbox = hook.Inbox{Path: os.Getenv("CLAUDE_CODE_MESSAGING_SOCKET"), Token: os.Getenv("CLAUDE_CODE_MESSAGING_TOKEN")}
	switch {
	case d.Agent != nil: // a subagent's mode is not the session's
	case e.PermissionMode != "":
		d.Permissions = a.declared(e.PermissionMode)
	case d.Kind == hook.Prompt:
		d.Permissions = hook.Unreadable(a.Describe(hook.SeatState{}), "its hooks no longer report one")
	default:
		d.Assumed = a.startingPermissions(e.Event)
	}
	switch {
	case d.Kind == hook.ToolCall:
		d.ToolUse = e.ToolUseID
	case d.Kind == hook.Prompt && strings.HasPrefix(e.Prompt, "<task-notification>"):
		// A call that went to the background hands in its result this way.
		d.Kind, d.Text = hook.ProgramPrompt, e.Prompt
	case d.Kind == hook.Approval && a.onlyPlanModeAsks(e.Event):
		d.Allowed = true
	case a.process.Option("--permission-prompts") == "none" && d.Kind == hook.Approval: // it was told never to wait
		d.Question = nil
	case d.Question != nil:
		a.route(d.Question, e.Suggestions)
	case e.Name == "StopFailure":
		d.Model = "" // it may name a fallback that was tried
		d.Kind, d.Turn, d.Failure = hook.Halted, "", cmp.Or(e.LastMessage, e.Error, "its turn failed")
	case e.Name == "Notification":
		d.Kind, d.Turn = hook.Halted, ""
	}
	return d, nil
}

// oneShot reports whether the process runs one prompt and exits.
func (a *Adapter) oneShot() bool {
	return a.process.Has("-p", "--print") && a.process.Option("--input-format") != "stream-json"
}

// Caller implements [hook.Client]. Subagents share the main session's MCP
// connection, so a call says nothing of its maker but the id that a hook has seen.
func (a *Adapter) Caller(meta json.RawMessage) (hook.Declaration, error) {
	var call struct {
		ToolUse string `json:"claudecode/toolUseId"`
	}
	err := json.Unmarshal(meta, &call)
	return hook.Declaration{ToolUse: call.ToolUse}, err
}
