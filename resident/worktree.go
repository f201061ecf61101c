package resident

import "github.com/bedsit-dev/bedsit/frame"

type worktreeFeature struct{}

func (s *sidecar) startWorktrees() error { return nil }

func worktreeTool() tool { return newTool[struct{}](frame.ToolWorktree, "Not built yet.", notBuilt) }
