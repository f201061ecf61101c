package frame

import (
	"strings"

	"github.com/vmihailenco/msgpack/v5"
)

// Tools lists the model's tools.
type Tools struct {
	Tools []Tool `json:"tools"`
}

// Tool describes one tool to a host.
type Tool struct {
	Name        string  `json:"name"`
	Description string  `json:"description"`
	InputSchema *Schema `json:"input_schema"`
	// Mail is true of the tools that only read and write mail. They are safe to
	// approve in advance and to repeat, and are always loaded. The others need the
	// host's approval, and the caller's environment in the [Call].
	Mail bool `json:"mail,omitempty"`
}

// The names of the tools, each with its arguments and the data of its result.
const (
	ToolSend      = "send"      // [SendArgs] → [SendResult]
	ToolComplete  = "complete"  // [CompleteArgs] → [Completed]
	ToolHandoff   = "handoff"   // [HandoffArgs] → [Sent]
	ToolWho       = "who"       // [WhoArgs] → [Who]
	ToolRead      = "read"      // [ReadArgs] → [Page]
	ToolWait      = "wait"      // [WaitArgs] → [Waited]
	ToolInterrupt = "interrupt" // [InterruptArgs] → [Interrupted]
	ToolLaunch    = "launch"
	ToolWorktree  = "worktree"
	ToolRunTests  = "run_tests"
)

// MailTools returns the names of the tools whose [Tool.Mail] is set.
func MailTools() []string {
	return []string{ToolSend, ToolComplete, ToolHandoff, ToolWho, ToolRead, ToolWait}
}

// Call runs a tool. Unknown arguments are refused.
type Call struct {
	Tool string `json:"tool"`
	Args Raw    `json:"args,omitempty"`
	// OpID makes it safe to repeat a send, handoff or complete whose answer was lost.
	OpID string `json:"op_id,omitempty"`
	// Cwd is the caller's present folder; without it, the last one declared counts.
	Cwd string `json:"cwd,omitempty"`
	// Env is the caller's environment as NAME=value, for what the tool runs.
	Env []string `json:"env,omitempty"`
	// Approved is true if the host put this very call to its own approval. It never comes from a model.
	Approved bool `json:"approved,omitempty"`
}

// Result answers a [Call].
type Result[Data any] struct {
	// Text is for the model.
	Text string `json:"text"`
	// Data is the same for a program.
	Data Data `json:"data"`
	// Receipts are the messages that Text delivers. The host acknowledges
	// each with an [Ack] once the result has reached the conversation.
	Receipts []string `json:"receipts,omitempty"`
}

// Abort ends a request in progress on this connection, such as a wait or a test run.
type Abort struct {
	ID int64 `json:"id"`
}

// Progress is news of a [Call] in progress.
type Progress struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
}

// Names is one or several roles. On the wire it is a comma-separated string, or a list.
type Names string

// List returns each name once, in order.
func (n Names) List() []string {
	var list []string
	seen := map[string]bool{}
	for name := range strings.SplitSeq(string(n), ",") {
		name = strings.TrimSpace(name)
		if name != "" && !seen[name] {
			seen[name] = true
			list = append(list, name)
		}
	}
	return list
}

// UnmarshalJSON takes a string or a list of them.
func (n *Names) UnmarshalJSON(data []byte) error { return n.decode(JSON, data) }

// DecodeMsgpack takes a string or a list of them.
func (n *Names) DecodeMsgpack(dec *msgpack.Decoder) error { return decodeWith(dec, n.decode) }

func (n *Names) decode(c Codec, raw Raw) error {
	var list []string
	if c.Unmarshal(raw, &list) != nil {
		return c.Unmarshal(raw, (*string)(n))
	}
	*n = Names(strings.Join(list, ","))
	return nil
}

// SendArgs are the arguments of the send tool.
type SendArgs struct {
	To      Names    `json:"to" desc:"Role, or several with commas"`
	Text    string   `json:"text"`
	Kind    MailKind `json:"kind,omitempty" enum:"note,task" desc:"A task owes you a result"`
	Deliver Deliver  `json:"deliver,omitempty" enum:"steer,queue,interrupt" desc:"If busy: between tool calls (default), after its turn, or stop its turn"`
	Image   string   `json:"image,omitempty" desc:"File path"`
}

// SendResult has one answer for each recipient. All were sent, or none.
type SendResult struct {
	Sent []Sent `json:"sent"`
}

// CompleteArgs are the arguments of the complete tool.
type CompleteArgs struct {
	Outcome Outcome  `json:"outcome" enum:"done,failed,cancelled,blocked"`
	Summary string   `json:"summary" desc:"One line"`
	Details string   `json:"details,omitempty"`
	Files   []string `json:"files,omitempty" desc:"Absolute paths"`
	TaskID  string   `json:"task_id,omitempty"`
}

// HandoffArgs are the arguments of the handoff tool.
type HandoffArgs struct {
	To    string `json:"to"`
	Text  string `json:"text"`
	Image string `json:"image,omitempty"`
}

// WhoArgs are the arguments of the who tool.
type WhoArgs struct {
	Project string `json:"project,omitempty"`
}

// Who is the caller's own role and tasks, and the roster.
type Who struct {
	Role     string     `json:"role"`
	Task     *TaskInfo  `json:"task,omitempty"`
	Awaiting []TaskInfo `json:"awaiting,omitempty"`
	Roles    []RoleInfo `json:"roles"`
	Projects []string   `json:"projects"`
	Hosts    []string   `json:"hosts"`
}

// ReadArgs are the arguments of the read tool.
type ReadArgs struct {
	ID      string `json:"id,omitempty" desc:"One message or task, whole"`
	Offset  int    `json:"offset,omitempty" desc:"Bytes into its text"`
	Role    string `json:"role,omitempty" desc:"Only mail with this role"`
	Project string `json:"project,omitempty"`
	Before  int64  `json:"before,omitempty" desc:"Page cursor"`
	Limit   int    `json:"limit,omitempty"`
}

// WaitArgs are the arguments of the wait tool. With no filter, any mail ends the wait.
type WaitArgs struct {
	ID string `json:"id,omitempty" desc:"Your task, or note for its reply"`
	// IDs and All wait until several tasks have ended: these, or all that the caller has given.
	IDs     []string `json:"ids,omitempty"`
	All     bool     `json:"all,omitempty" desc:"Every task you gave"`
	From    string   `json:"from,omitempty"`
	Project string   `json:"project,omitempty"`
	Timeout float64  `json:"timeout,omitempty" desc:"Seconds, default 600"`
}

// WaitAll is the id that stands for [WaitArgs.All].
const WaitAll = "all"

// MaxWait is the longest timeout of a wait, in seconds.
const MaxWait = 3600

// WaitEnd is why a wait ended.
type WaitEnd string

// The ends of a wait. Only the first ends a task.
const (
	WaitSettled  WaitEnd = "settled"
	WaitMail     WaitEnd = "mail"
	WaitTimeout  WaitEnd = "timeout"
	WaitGone     WaitEnd = "holder_gone" // the task's holder quit or died
	WaitStalled  WaitEnd = "stalled"     // its holder's turn failed, or it ended two without a result
	WaitBlocked  WaitEnd = "blocked"     // its holder waits for the person
	WaitDeadlock WaitEnd = "deadlock"    // the other side is waiting for the caller
)

// Waited is the result of a wait.
type Waited struct {
	End WaitEnd `json:"end"`
	// Outcome is set when the tasks have ended: done if all are, and else the first that is not.
	Outcome Outcome `json:"outcome,omitempty"`
	// Reason says why the other side is gone, stalled, blocked or in a deadlock. After a
	// timeout it says which of their machines are unreachable.
	Reason string `json:"reason,omitempty"`
	// Tasks are those that were waited for.
	Tasks []TaskProgress `json:"tasks,omitempty"`
	// Message is the result, reply or notice that ended the wait.
	Message *Entry `json:"message,omitempty"`
}

// TaskProgress is one task of a wait. Outcome is empty while it is open.
type TaskProgress struct {
	TaskID  string  `json:"task_id"`
	Holder  string  `json:"holder"`
	Outcome Outcome `json:"outcome,omitempty"`
}

// InterruptArgs are the arguments of the interrupt tool.
type InterruptArgs struct {
	Role    string `json:"role"`
	Project string `json:"project,omitempty"`
	Reason  string `json:"reason,omitempty"`
}

// Interrupted says whether there was a turn to stop.
type Interrupted struct {
	Role      string `json:"role"`
	Requested bool   `json:"requested"`
}
