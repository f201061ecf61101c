package gemini

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

const (
	// toolPrefix starts the name under which Gemini CLI shows each of our tools.
	toolPrefix = "mcp_" + hook.ServerName + "_"
	// agentTool runs a subagent.
	agentTool = "invoke_agent"
	shellTool = "run_shell_command"
	// continuation starts the text with which we put off a turn's end. Gemini CLI submits it as a prompt.
	continuation = frame.Mark + "] This came before your turn ended.\n\n"
)

// event is what Gemini CLI writes to a hook's standard input, as far as we read it.
type event struct {
	dialect.Event
	Server struct {
		Name string `json:"server_name"`
	} `json:"mcp_context"`
	// Details describe a permission prompt.
	Details struct {
		Title, Command, FilePath, FileDiff, Prompt, ServerName, ToolName string
	} `json:"details"`
}

// Declare implements [hook.Adapter].
func (a *Adapter) Declare(input []byte) (hook.Declaration, error) {
	var e event
	if err := json.Unmarshal(input, &e); err != nil {
		return hook.Declaration{}, err
	}
	d := hook.Declaration{
		Name: e.Name, Session: e.Session, Cwd: e.Cwd, Transcript: e.Transcript,
		Unannounced: frame.Resume, // /resume runs no hook
		Permissions: a.permissions(),
	}
	switch e.Name {
	case "SessionStart":
		a.declareStart(&d, e)
	case "BeforeAgent":
		a.declarePrompt(&d, e)
	case "BeforeTool":
		if e.Server.Name == hook.ServerName { // the matcher also fits a server called bedsit_other
			d.Kind = hook.ToolCall
			vouch(&d, e, lastMessage(e.Transcript).running())
		}
	case "AfterTool":
		// A subagent's hooks look like the session's own, and what they say goes to the subagent.
		calls := lastMessage(e.Transcript).running()
		d.Kind, d.Mute = hook.ToolsDone, !hasTool(calls, e.Tool) || hasTool(calls, agentTool) && e.Tool != agentTool
	case "Notification":
		d.Kind, d.Question, d.Call = hook.Approval, e.question(), e.askedCall()
	case "AfterAgent":
		last := lastMessage(e.Transcript)
		d.Kind, d.Model = hook.TurnEnd, last.Model
		if last.unanswered() {
			d.Kind, d.Failure = hook.Halted, failureOf(e.Transcript)
		}
	case "SessionEnd": // headless, a failed turn has no AfterAgent
		last := lastMessage(e.Transcript)
		if a.headless() && last.unanswered() {
			d.Kind, d.Failure = hook.Halted, reportedFailure(last.Timestamp)
		}
	}
	return d, nil
}

func (a *Adapter) declareStart(d *hook.Declaration, e event) {
	start := e.Declare()
	// The hook of a prompt from the command line runs beside this one, and starts the session itself.
	if start.Reason != frame.New && a.process.Has("-i", "--prompt-interactive") {
		return
	}
	d.Kind, d.Reason, d.Prompted = start.Kind, start.Reason, a.headless()
	// What this hook says is dropped after /clear and by a resume. Headless, it becomes part of the prompt.
	d.Mute = d.Reason != frame.Startup || d.Prompted
}

func (a *Adapter) declarePrompt(d *hook.Declaration, e event) {
	if strings.HasPrefix(e.Prompt, continuation) {
		return
	}
	d.Kind = hook.PromptKind(e.Prompt)
	if a.process.Has("-r", "--resume") {
		d.Reason = frame.Resume // if this is the first event
	}
	if d.Reason == frame.Resume && d.Kind == hook.ProgramPrompt && !a.headless() {
		d.Transcript = awaitResume(e.Transcript, e.Session)
	}
	latest := last(d.Transcript, func(r record) bool { return r.removes() || r.isReply() })
	d.Forgot = latest.removes() && !holdsBriefing(d.Transcript)
}

// vouch lets a call of one of our tools through only if it is among the main session's running calls.
func vouch(d *hook.Declaration, e event, running []toolCall) {
	digest := toolCall{Name: e.Tool, Args: e.Input}.digest()
	for _, call := range running {
		if call.Name == e.Tool && call.digest() == digest {
			d.Candidates = append(d.Candidates, call.Timestamp+" "+call.ID)
		}
	}
	switch {
	case len(running) == 0:
		d.Deny = "bedsit cannot find this call in the transcript of Gemini CLI, so it cannot be told from a subagent's. " +
			"A subagent should report to its parent; otherwise ask your user to run `bedsit doctor`"
	case len(d.Candidates) == 0:
		d.Deny = hook.SubagentDenial
	case hasTool(running, agentTool): // the subagent could make the very same call first
		d.Deny = "bedsit cannot tell a call beside " + agentTool + " from the subagent's; make it again by itself"
	default:
		d.Vouch = digest
		if !slices.Contains(frame.MailTools(), strings.TrimPrefix(e.Tool, toolPrefix)) {
			d.Call = digest
		}
	}
}

// question describes a permission prompt, which only its terminal can answer.
func (e event) question() *hook.Question {
	about := e.Details
	ask := frame.Ask{Tool: about.Title, Text: cmp.Or(about.Prompt, about.Title)}
	switch {
	case about.Command != "":
		ask = frame.Ask{Tool: shellTool, Text: about.Command}
	case about.FilePath != "":
		ask = frame.Ask{Tool: "edit", Text: "edit " + about.FilePath + "\n" + about.FileDiff}
	case about.ToolName != "":
		ask = frame.Ask{Tool: about.ToolName, Text: about.ToolName + " of the MCP server " + about.ServerName}
	}
	return &hook.Question{Ask: ask, Route: hook.InTerminal}
}

// askedCall returns the digest of the call of ours that a prompt is about, or "". The prompt names only the tool.
func (e event) askedCall() string {
	if e.Details.ServerName != hook.ServerName || slices.Contains(frame.MailTools(), e.Details.ToolName) {
		return ""
	}
	calls := slices.DeleteFunc(lastMessage(e.Transcript).running(), func(call toolCall) bool { return call.Name != toolPrefix+e.Details.ToolName })
	if len(calls) != 1 {
		return ""
	}
	return calls[0].digest()
}

// Encode implements [hook.Adapter].
func (*Adapter) Encode(d hook.Declaration, a hook.Answer) any {
	out := dialect.Output{SystemMessage: a.Notice}
	switch {
	case a.Deny != "":
		out.Decision, out.Reason = "deny", a.Deny
	case a.Text != "" && d.Kind == hook.TurnEnd:
		// It shows the reason as a warning, unless there is a message.
		out.Decision, out.Reason = "block", continuation+a.Text
		out.SystemMessage = cmp.Or(a.Notice, "bedsit: its task is still open")
	case a.Text != "":
		out.Added.Event, out.Added.Context = d.Name, a.Text
	}
	return out
}
