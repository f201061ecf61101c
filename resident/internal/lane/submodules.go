package lane

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/runner"
	"github.com/bedsit-dev/bedsit/resident/internal/lane/tree"
)

// addOwnSubmodules adds to the index the files of the submodules that hold the repository's own code, and not a library's.
func addOwnSubmodules(ctx context.Context, g git.Git, index *runner.Index) error {
	if len(index.Submodules) == 0 {
		return nil
	}
	pending, origin := slices.Clone(index.Submodules), originOf(ctx, g.In(index.Top))
	index.Submodules, index.Files = nil, slices.Clone(index.Files)
	for ; len(pending) > 0; pending = pending[1:] {
		folder := pending[0]
		dir := filepath.Join(index.Top, folder)
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil || runner.LooksVendored(folder) || !sameOwner(originOf(ctx, g.In(dir)), origin) {
			index.Submodules = append(index.Submodules, folder)
			continue
		}
		state, err := tree.Read(ctx, g, dir, isCache)
		if err != nil {
			return err
		}
		for _, file := range state.Files {
			index.Files = append(index.Files, path.Join(folder, file))
		}
		for _, inner := range state.Submodules {
			pending = append(pending, path.Join(folder, inner))
		}
	}
	slices.Sort(index.Files)
	return nil
}

func originOf(ctx context.Context, g git.Git) string {
	urls, _ := g.Fields(ctx, "config", "--null", "--get", "remote.origin.url") // it fails if there is none
	return strings.Join(urls, "")
}

// sameOwner reports whether a submodule is on this machine only, or belongs to the same account as the repository.
func sameOwner(submodule, repository string) bool {
	owner := func(url string) string {
		return path.Base(path.Dir(strings.TrimSuffix(strings.ReplaceAll(url, ":", "/"), "/")))
	}
	return !strings.Contains(submodule, ":") || strings.EqualFold(owner(submodule), owner(repository))
}
