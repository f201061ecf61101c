package resident

import (
	"context"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/paths"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// listedFirst fixes the order in which models see these tools. Any others follow, as they were declared.
var listedFirst = []string{
	frame.ToolSend, frame.ToolComplete, frame.ToolHandoff, frame.ToolWho, frame.ToolRead, frame.ToolWait, frame.ToolInterrupt, frame.ToolLaunch,
}

// Tools returns the model's tools, as the op tools lists them.
func Tools() []frame.Tool {
	s := newSidecar(context.Background(), Config{})
	defer s.Stop(nil)
	return s.describeTools()
}

func (s *sidecar) describeTools() (list []frame.Tool) {
	for _, t := range s.Tools() {
		list = append(list, t.Tool)
	}
	rank := func(t frame.Tool) int {
		at := slices.Index(listedFirst, t.Name)
		if at >= 0 {
			return at
		}
		return len(listedFirst)
	}
	slices.SortStableFunc(list, func(a, b frame.Tool) int { return rank(a) - rank(b) })
	return list
}

func (s *sidecar) listTools(_ *ledger.Tx, _ core.Caller, _ struct{}) (frame.Tools, error) {
	return frame.Tools{Tools: s.describeTools()}, nil
}

func (s *sidecar) callTool(r *core.Request) error {
	args, err := core.Decode[frame.Call](r)
	if err != nil {
		return err
	}
	for _, t := range s.Tools() {
		if t.Name == args.Tool {
			r.Args, r.Strict, r.OpID, r.Cwd, r.Env = args.Args, true, args.OpID, paths.Resolve(args.Cwd), args.Env
			r.Approved = args.Approved
			if len(r.Env) > 0 { // so that a git hook is not the operator, and a stop cuts no merge short
				r.Env = program.Env(r.Env).Marked(frame.StartedBySidecar)
			}
			return t.Handle(r)
		}
	}
	var names []string
	for _, t := range s.describeTools() {
		names = append(names, t.Name)
	}
	return frame.Invalidf("tool", "there is no tool %q; there are %s", safetext.Cut(args.Tool, 40), strings.Join(names, ", "))
}
