package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// A clean filter may drop part of a file for good, as one for notebooks drops
// their output. Git then calls the file unchanged, and would not save that part.

func anyFilter(string) bool { return true }

// filtered returns those of the named files that go through a wanted filter.
func filtered(ctx context.Context, g git.Git, names []string, wanted func(filter string) bool) (found []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	out, err := g.Input(nulTerminated(names)).Run(ctx, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(strings.Split(out, "\x00"), 3) { // path, attribute, value
		if len(answer) == 3 && answer[2] != "unspecified" && answer[2] != "unset" && wanted(answer[2]) {
			found = append(found, answer[0])
		}
	}
	return found, err
}

// compareConverted sorts the tracked files that git calls unchanged, yet whose
// bytes are not those of their objects. A checkout would give the exact ones
// back. Of the stripped ones, a filter hides a part.
func (r *repository) compareConverted(ctx context.Context, s checkoutStatus, names []string) (exact, stripped []string, err error) {
	// LFS is not asked for its files, since it might download them.
	lfs, err := filtered(ctx, s.git, names, func(filter string) bool { return filter == "lfs" })
	if err != nil {
		return nil, nil, err
	}
	isLFS := setOf(lfs)
	differing, err := r.notReproduced(ctx, s.git, s.root, slices.DeleteFunc(slices.Clone(names), func(name string) bool { return isLFS[name] }))
	if err != nil {
		return nil, nil, err
	}
	differs := setOf(differing)
	for _, name := range names {
		if !differs[name] && (!isLFS[name] || r.inLFSStore(filepath.Join(s.root, name))) {
			exact = append(exact, name)
		}
	}
	stripped, err = filtered(ctx, s.git, differing, anyFilter)
	return exact, stripped, err
}

// inLFSStore is true if the store that all worktrees share has the file's content.
func (r *repository) inLFSStore(path string) bool {
	id, err := digest(path)
	return err == nil && !strings.HasPrefix(id, linkDigest) && isCopy(path, filepath.Join(r.common, "lfs", "objects", id[:2], id[2:4], id))
}

// stripped returns those of the named files in root of which a filter kept a part out of g's index.
func (r *repository) stripped(ctx context.Context, g git.Git, root string, names []string) ([]string, error) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		sum, err := digest(filepath.Join(root, name))
		return err != nil || strings.HasPrefix(sum, linkDigest)
	})
	names, err := filtered(ctx, g, names, func(filter string) bool { return filter != "lfs" })
	if err != nil {
		return nil, err
	}
	return r.notReproduced(ctx, g, root, names)
}

// notReproduced returns those of the named files in root that a checkout of g's index would not give back byte for byte.
func (r *repository) notReproduced(ctx context.Context, g git.Git, root string, names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, nil
	}
	again, err := r.temporary()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(again)
	// A file that git fails to write counts as different.
	_, _ = g.Input(nulTerminated(names)).Run(ctx, "checkout-index", "--prefix="+again+"/", "-z", "--stdin")
	return digestsOf(root, names).leaveOut(again, names), ctx.Err()
}

// addVerbatim puts files into g's index past their filters.
func addVerbatim(ctx context.Context, g git.Git, root string, names []string) error {
	const perCall = 200
	for names := range slices.Chunk(names, perCall) {
		blobs, err := g.Run(ctx, append([]string{"hash-object", "-w", "--no-filters", "--"}, names...)...)
		if err != nil {
			return err
		}
		var entries []string
		for i, blob := range strings.Fields(blobs) {
			info, err := os.Lstat(filepath.Join(root, names[i]))
			if err != nil {
				return err
			}
			entries = append(entries, fmt.Sprintf("100%03o %s\t%s", info.Mode().Perm(), blob, names[i]))
		}
		if _, err := g.Input(nulTerminated(entries)).Run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
	}
	return nil
}
