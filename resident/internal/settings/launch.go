package settings

import "github.com/bedsit-dev/bedsit/frame"

// Launch limits launches. Both files apply, so the narrower of each limit holds.
type Launch struct {
	// MaxDepth is how long a chain of agents launching agents may be.
	MaxDepth *int `toml:"max_depth"`
	// MaxLive is how many launched agents may be alive: in all, or in a project's file, in that project.
	MaxLive *int `toml:"max_live"`
	// MaxRuntimeMode and MaxInteractionMode cap a launched agent's modes.
	MaxRuntimeMode     frame.RuntimeMode     `toml:"max_runtime_mode"`
	MaxInteractionMode frame.InteractionMode `toml:"max_interaction_mode"`
}

// Ceiling returns the broadest modes that a launched agent may have.
func (l Launch) Ceiling() frame.Modes {
	return frame.Modes{Runtime: l.MaxRuntimeMode, Interaction: l.MaxInteractionMode}
}
