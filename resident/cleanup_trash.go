package resident

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
)

func listTrash(s *sidecar, _ context.Context, _ *call, _ struct{}) (frame.Trash, error) {
	return s.worktrees.Trash.List()
}

func restoreTrash(s *sidecar, _ context.Context, _ *call, args frame.TrashRestore) (frame.TrashRestored, error) {
	return s.worktrees.Trash.Restore(args.ID, args.To)
}

func emptyTrash(s *sidecar, _ context.Context, _ *call, args frame.TrashEmpty) (frame.Trash, error) {
	if err := checkAge(args.OlderThan); err != nil {
		return frame.Trash{}, err
	}
	return s.worktrees.Trash.Empty(args)
}
