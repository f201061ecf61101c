package codex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// request has the parameters of an app-server's messages about prompts.
type request struct {
	ThreadID, TurnID, ItemID string
	RequestID                json.RawMessage
	Item                     item

	Kind, Command, Cwd, GrantRoot                 string
	NetworkApprovalContext, AdditionalPermissions json.RawMessage
	AvailableDecisions                            []json.RawMessage
	Permissions                                   json.RawMessage
	Questions                                     []struct{ Question string }

	ServerName, Message string
	Meta                struct {
		Kind    string          `json:"codex_approval_kind"`
		Persist json.RawMessage `json:"persist"`
		Params  json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
}

// item is a step of a turn. Only an edit has changes.
type item struct {
	ID, Status string
	Changes    []change
}

type change struct {
	Path, Diff string
	Kind       struct {
		Type     string
		MovePath string `json:"move_path"`
	}
}

// prompt is a question with the replies that the app-server takes for it, as JSON.
type prompt struct {
	frame.Ask
	no, yes, always string
}

func (p prompt) reply(answer frame.Answer) json.RawMessage {
	switch {
	case !answer.Allow:
		return json.RawMessage(p.no)
	case answer.Always && p.Always != "":
		return json.RawMessage(p.always)
	}
	return json.RawMessage(p.yes)
}

// prompt reports false for a request that asks nothing of the person, or asks what the sidecar has in its queue already.
func (r request) prompt(method string, changes []change) (p prompt, ok bool) {
	p = prompt{no: `{"decision":"decline"}`, yes: `{"decision":"accept"}`, always: `{"decision":"acceptForSession"}`}
	switch method {
	case "item/commandExecution/requestApproval":
		p.Ask = r.commandAsk()
	case "item/fileChange/requestApproval":
		p.Ask = r.editAsk(changes)
	case "item/permissions/requestApproval":
		p.Ask = frame.Ask{Tool: "request_permissions", Text: dialect.DescribeCall("request_permissions", r.Permissions), Always: "these permissions for this session"}
		const grant = `{"permissions":%s,"scope":%q}`
		p.no, p.yes, p.always = fmt.Sprintf(grant, "{}", "turn"), fmt.Sprintf(grant, r.Permissions, "turn"), fmt.Sprintf(grant, r.Permissions, "session")
	case "mcpServer/elicitation/request":
		p.Ask = r.serverAsk()
		p.no, p.yes, p.always = `{"action":"decline"}`, `{"action":"accept"}`, `{"action":"accept","_meta":{"persist":"session"}}`
		return p, !p.TerminalOnly || r.ServerName != hook.ServerName
	case "item/tool/requestUserInput":
		p.Ask = frame.Ask{Tool: "request_user_input", Text: "request_user_input", TerminalOnly: true}
		for _, q := range r.Questions {
			p.Text += "\n" + q.Question
		}
	default:
		return p, false
	}
	return p, true
}

func (r request) commandAsk() frame.Ask {
	ask := frame.Ask{Tool: "Bash", Text: r.Command, TerminalOnly: r.Kind != "" && r.Kind != "command"}
	add := func(name, value string) {
		if value != "" && value != "null" {
			ask.Text += "\n" + name + ": " + value
		}
	}
	words, _ := shellquote.Split(r.Command)
	if len(words) == 3 && (words[1] == "-c" || words[1] == "-lc") {
		ask.Text = words[2]
		add("shell", words[0])
	}
	add("folder", r.Cwd)
	add("network", string(r.NetworkApprovalContext))
	add("permissions", string(r.AdditionalPermissions))
	forSession := func(decision json.RawMessage) bool { return string(decision) == `"acceptForSession"` }
	if slices.ContainsFunc(r.AvailableDecisions, forSession) {
		ask.Always = "the same again for this session"
	}
	return ask
}

func (r request) editAsk(changes []change) frame.Ask {
	var names, diffs []string
	for _, c := range changes {
		name := c.Kind.Type + " " + c.Path
		if c.Kind.MovePath != "" {
			name += " and move it to " + c.Kind.MovePath
		}
		names, diffs = append(names, name), append(diffs, c.Path+":\n"+c.Diff)
	}
	if r.GrantRoot != "" {
		names = append(names, "write anywhere in "+r.GrantRoot)
	}
	return frame.Ask{
		Tool: "apply_patch", Text: strings.Join(slices.Concat([]string{"apply_patch"}, names, diffs), "\n"),
		Always: "edits of these files for this session", TerminalOnly: changes == nil, // nobody may approve what they cannot see
	}
}

// serverAsk is the approval of an MCP server's tool, or else a form of that server's own.
func (r request) serverAsk() frame.Ask {
	ask := frame.Ask{Tool: "mcp__" + r.ServerName, Text: r.Message, TerminalOnly: r.Meta.Kind != "mcp_tool_call"}
	if !ask.TerminalOnly {
		ask.Text = dialect.DescribeCall(r.Message, r.Meta.Params)
	}
	if bytes.Contains(r.Meta.Persist, []byte(`"session"`)) {
		ask.Always = "this tool for this session"
	}
	return ask
}
