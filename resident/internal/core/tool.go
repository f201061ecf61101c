package core

import (
	"context"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
)

// Tool is one of the model's tools. Its name, wording and schema reach every host from here.
type Tool struct {
	frame.Tool
	Handle Handler
}

// NewTool returns a tool whose schema is that of Args.
func NewTool[Args any](name, description string, handle Handler) Tool {
	described := frame.Tool{Name: name, Description: description, InputSchema: SchemaOf[Args](), Mail: slices.Contains(frame.MailTools(), name)}
	return Tool{described, handle}
}

// SlowTool makes a tool of a function that may take long; see [Slow].
func SlowTool[Args, Data any](name, description string, allowed Access, run func(ctx context.Context, c *Call, args Args) (frame.Result[Data], error)) Tool {
	return NewTool[Args](name, description, Slow(allowed, run))
}

// AddTool declares a tool. It panics if the name is taken.
func (s *Sidecar) AddTool(tool Tool) {
	if slices.ContainsFunc(s.tools, func(other Tool) bool { return other.Name == tool.Name }) {
		panic("the tool " + tool.Name + " is declared twice")
	}
	s.tools = append(s.tools, tool)
}

// Tools returns the tools in the order in which they were declared.
func (s *Sidecar) Tools() []Tool { return s.tools }
