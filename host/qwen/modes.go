package qwen

import (
	"fmt"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// modesOf translates an approval mode, which Qwen Code spells with - or with _.
func modesOf(mode string) (modes frame.Modes, known bool) {
	modes.Interaction = frame.InteractionDefault
	switch strings.ReplaceAll(mode, "_", "-") {
	case "plan":
		modes = frame.Narrowest()
	case "default":
		modes.Runtime = frame.ApprovalRequired
	case "auto-edit":
		modes.Runtime = frame.AutoAcceptEdits
	case "auto":
		modes.Runtime = frame.RuntimeAuto
	case "yolo":
		modes.Runtime = frame.FullAccess
	default:
		return frame.Broadest(), false
	}
	return modes, true
}

// permissions are those of a session in this approval mode.
func (a *Adapter) permissions(mode string) frame.Permissions {
	modes, known := modesOf(mode)
	if !known {
		return hook.Unreadable(a.Describe(hook.SeatState{}), fmt.Sprintf("it reports the unknown mode %q", safetext.Cut(mode, 40)))
	}
	p := frame.Permissions{Modes: modes}
	// Outside a launch, auto-edit edits any file unasked, and so do the subagents of default.
	if !launchCeiling().guarded() && modes.Interaction != frame.Plan && modes.Runtime.Rank() < frame.RuntimeAuto.Rank() {
		p.AtMost = &frame.Modes{Runtime: frame.RuntimeAuto, Interaction: frame.InteractionDefault}
	}
	return p
}
