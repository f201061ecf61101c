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

// filtered returns those of the named files that go through a filter other than the harmless ones.
func filtered(ctx context.Context, g git.Git, names []string, harmless ...string) (found []string, err error) {
	if len(names) == 0 {
		return nil, nil
	}
	harmless = append(harmless, "unspecified", "unset")
	out, err := g.Input(nulTerminated(names)).Run(ctx, "check-attr", "-z", "--stdin", "filter")
	for answer := range slices.Chunk(strings.Split(out, "\x00"), 3) { // path, attribute, value
		if len(answer) == 3 && !slices.Contains(harmless, answer[2]) {
			found = append(found, answer[0])
		}
	}
	return found, err
}

// stripped returns those of the named files in root that a checkout of g's
// index would not give back byte for byte, and the digest of each that it compared.
func (r *repository) stripped(ctx context.Context, g git.Git, root string, names []string) (lossy []string, seen digests, err error) {
	// LFS keeps every byte, in a store that all worktrees share.
	names, err = filtered(ctx, g, names, "lfs")
	names = slices.DeleteFunc(names, func(name string) bool {
		info, err := os.Lstat(filepath.Join(root, name))
		return err != nil || !info.Mode().IsRegular()
	})
	if seen = digestsOf(root, names); err != nil || len(names) == 0 {
		return nil, seen, err
	}
	again, err := r.temporary()
	if err != nil {
		return nil, nil, err
	}
	// A file that git fails to write counts as stripped.
	_, _ = g.Input(nulTerminated(names)).Run(ctx, "checkout-index", "--prefix="+again+"/", "-z", "--stdin")
	return seen.leaveOut(again, names), seen, ctx.Err()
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
