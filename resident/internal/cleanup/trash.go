package cleanup

import (
	"context"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
)

func (s *cleaner) listTrash(_ context.Context, _ *core.Call, _ struct{}) (frame.Trash, error) {
	return s.worktrees.Manager.Trash.List()
}

func (s *cleaner) restoreTrash(_ context.Context, _ *core.Call, args frame.TrashRestore) (frame.TrashRestored, error) {
	return s.worktrees.Manager.Trash.Restore(args.ID, args.To)
}

func (s *cleaner) emptyTrash(_ context.Context, _ *core.Call, args frame.TrashEmpty) (frame.Trash, error) {
	if err := checkAge(args.OlderThan); err != nil {
		return frame.Trash{}, err
	}
	return s.worktrees.Manager.Trash.Empty(args)
}
