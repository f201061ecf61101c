package resident

import (
	"context"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// tool is one of the model's tools. Its name, wording and schema stand only here, and reach every host from here.
type tool struct {
	frame.Tool
	handle handler
}

func newTool[Args any](name, description string, handle handler) tool {
	return tool{frame.Tool{Name: name, Description: description, InputSchema: frame.SchemaOf[Args](), Mail: slices.Contains(frame.MailTools(), name)}, handle}
}

// slowTool makes a tool of a function that may take long; see [slow].
func slowTool[Args, Data any](name, description string, allowed access, run func(s *sidecar, ctx context.Context, c *call, args Args) (frame.Result[Data], error)) tool {
	return newTool[Args](name, description, slow(allowed, run))
}

func toolTable() []tool {
	return []tool{
		newTool[frame.SendArgs](frame.ToolSend, "Send other agents a note or a task. It is stored, and wakes them. Replies and results reach you by themselves.", sendTool),
		newTool[frame.CompleteArgs](frame.ToolComplete, "End your open task and send its result back.", completeTool),
		newTool[frame.HandoffArgs](frame.ToolHandoff, "Give part of your open task to another agent. You get its result, and still complete yours.", handoffTool),
		slowTool(frame.ToolWho, "Your role and open task, the other agents, the projects and the hosts you can launch.", anyone, whoTool),
		newTool[frame.ReadArgs](frame.ToolRead, "Read your unread mail or, if none, your history with its delivery status.", readTool),
		slowTool(frame.ToolWait, "Block until a task ends, a reply comes or, with no filter, any mail does. A timeout cancels nothing.", anyone, waitTool),
		newTool[frame.InterruptArgs](frame.ToolInterrupt, "Stop an agent's current turn. Its task stays open.", interruptHandler()),
		launchTool(),
		worktreeTool(),
		laneTool(),
	}
}

// Tools returns the model's tools, as the op tools lists them.
func Tools() []frame.Tool { return described(toolTable()) }

func described(tools []tool) (list []frame.Tool) {
	for _, t := range tools {
		list = append(list, t.Tool)
	}
	return list
}

func listTools(s *sidecar, _ *ledger.Tx, _ caller, _ struct{}) (frame.Tools, error) {
	return frame.Tools{Tools: described(s.tools)}, nil
}

func callTool(r *request) error {
	args, err := decode[frame.Call](r)
	if err != nil {
		return err
	}
	var names []string
	for _, t := range r.conn.s.tools {
		if t.Name == args.Tool {
			r.args, r.strict, r.opID, r.cwd, r.env = args.Args, true, args.OpID, folder(args.Cwd), args.Env
			if len(r.env) > 0 { // so that a git hook is not the operator, and a stop cuts no merge short
				r.env = program.Env(r.env).Marked(frame.StartedBySidecar)
			}
			return t.handle(r)
		}
		names = append(names, t.Name)
	}
	return frame.Invalidf("tool", "there is no tool %q; there are %s", safetext.Cut(args.Tool, 40), strings.Join(names, ", "))
}
