// Package wording puts the sidecar's answers into the sentences that both a model and a person are shown.
package wording

import (
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// Sent describes the answer to a send.
func Sent(s frame.Sent) string {
	text := "Note " + s.MsgID
	if s.TaskID != "" {
		text = "Task " + s.TaskID
	}
	if s.Queued {
		return text + " is queued for " + s.To + ". " + s.Remark
	}
	return strings.TrimSpace(text + " is sent to " + s.To + ". " + s.Remark)
}

// Completed describes the answer to a completion or a cancellation.
func Completed(c frame.Completed) string {
	earlier := c.AlreadySettled
	switch {
	case earlier != nil:
		return fmt.Sprintf("Task %s had already ended as %s at %s (%q). That verdict stands.", c.TaskID, earlier.State, earlier.SettledAt, earlier.Head)
	case c.TaskID == "":
		return c.Remark
	}
	return strings.TrimSpace("Task " + c.TaskID + " has ended, and its sender is told. " + c.Remark)
}
