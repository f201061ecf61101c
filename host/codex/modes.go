package codex

import (
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// settings are the parts of a thread's settings that make up its modes, in Codex's words.
type settings struct {
	sandbox, reviewer, collaboration string
}

func (a *Adapter) permissions(s settings) frame.Permissions {
	modes := frame.Modes{
		Runtime:     runtimeMode(s.sandbox, s.reviewer != "" && s.reviewer != "user"),
		Interaction: frame.InteractionMode(s.collaboration),
	}
	switch {
	case modes.Runtime == "":
		return a.unreadable(fmt.Sprintf("it reports the unknown sandbox %q", safetext.Cut(s.sandbox, 40)))
	case modes.Interaction.Rank() < 0:
		return a.unreadable("it does not report whether it is in plan mode")
	}
	return frame.Permissions{Modes: modes}
}

func (a *Adapter) unreadable(why string) frame.Permissions {
	return hook.Unreadable(a.Describe(hook.SeatState{}), why)
}

// runtimeMode returns "" for a sandbox that it does not know. reviewed is true
// if a model, not the person, answers requests for approval. Transcripts and
// the app-server spell the sandboxes differently.
func runtimeMode(sandbox string, reviewed bool) frame.RuntimeMode {
	var mode frame.RuntimeMode
	switch sandbox {
	case "danger-full-access", "dangerFullAccess":
		return frame.FullAccess
	case "workspace-write", "workspaceWrite":
		mode = frame.AutoAcceptEdits
	case "read-only", "readOnly":
		mode = frame.ApprovalRequired
	}
	if mode != "" && reviewed {
		return frame.RuntimeAuto
	}
	return mode
}
