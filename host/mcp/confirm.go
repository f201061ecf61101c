package mcp

import (
	"context"
	"encoding/json"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// The choices in a question's form. A host may preselect the first, and may
// accept a form without fields by itself, so only a chosen yes counts.
const (
	answerField = "answer"
	no          = "no"
	yes         = "yes"
	always      = "always"
)

// readingTime is less than a person needs to read a form, and more than a host needs to decline one by itself.
const readingTime = time.Second

// confirmer returns the way to ask the client's person, or nil if there is none.
// An unknown client is not asked, since it may pass the question to its model.
func (s *server) confirmer(session *sdk.ServerSession, meta json.RawMessage) func(context.Context, frame.Confirm) *frame.Answer {
	hello := session.InitializeParams()
	if s.adapter == nil || hello == nil || hello.Capabilities == nil || hello.Capabilities.Elicitation == nil {
		return nil
	}
	decliner, ok := s.adapter.(hook.Decliner)
	declinesUnasked := ok && decliner.DeclinesUnasked()
	return func(ctx context.Context, question frame.Confirm) *frame.Answer {
		asked, opened := form(question), time.Now()
		result, err := session.Elicit(ctx, asked)
		switch {
		case err != nil && ctx.Err() != nil:
			s.closeForm(meta, asked.Message)
			return nil
		case err != nil:
			return nil
		case result.Action == "accept":
			choice := result.Content[answerField]
			return &frame.Answer{Allow: choice == yes || choice == always, Always: choice == always}
		case result.Action == "decline" && (!declinesUnasked || time.Since(opened) > readingTime):
			return &frame.Answer{}
		}
		return nil
	}
}

func (s *server) closeForm(meta json.RawMessage, message string) {
	if closer, ok := s.adapter.(hook.FormCloser); ok {
		ctx, cancel := context.WithTimeout(s.ctx, 5*time.Second)
		defer cancel()
		_ = closer.CloseForm(ctx, meta, message) // an answer to a form that stays open is ignored
	}
}

func form(question frame.Confirm) *sdk.ElicitParams {
	choice := &frame.Schema{Type: "string", Enum: []string{no, yes}, Description: "Allow this?"}
	if question.Always != "" {
		choice.Enum = append(choice.Enum, always)
		choice.Description += ` "always" also allows this from now on: ` + safetext.Printable(question.Always)
	}
	return &sdk.ElicitParams{
		Message:         safetext.Printable(question.Text),
		RequestedSchema: &frame.Schema{Type: "object", Properties: map[string]*frame.Schema{answerField: choice}, Required: []string{answerField}},
	}
}
