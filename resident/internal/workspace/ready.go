package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// parallelCheckout has git write files on every processor. By default it uses one.
const parallelCheckout = "checkout.workers=0"

// checkOut is git worktree add for a branch, or for "--detach" and a commit. Filters
// work as they do in source, and the hook post-checkout is left for prepare. It needs the lock.
func (r *repository) checkOut(ctx context.Context, source, path string, what ...string) error {
	err := r.change(ctx, r.git.In(source), append([]string{"worktree", "add", "--quiet", "--no-checkout", path}, what...)...)
	if err != nil {
		return err
	}
	g, err := prepare.ShareFilters(ctx, r.git, r.common, source, path)
	if err != nil {
		return err
	}
	return r.change(ctx, g.Config(parallelCheckout), "reset", "--quiet", "--hard", "--no-recurse-submodules")
}

// checkSpace refuses a checkout of commit that the disk has no room for.
func (r *repository) checkSpace(ctx context.Context, g git.Git, commit string) error {
	return prepare.CheckSpace(r.folder, func() (total int64, err error) {
		// These get only a part of the files, and asking for the sizes would fetch the rest.
		partial, _ := g.Run(ctx, "config", "--type=bool-or-str", "--get-regexp", `^(core\.sparsecheckout|remote\..*\.promisor)$`, "true")
		if partial != "" {
			return 0, nil
		}
		sizes, err := g.Fields(ctx, "ls-tree", "-r", "-z", "--format=%(objectsize)", commit)
		for _, text := range sizes {
			size, _ := strconv.ParseInt(text, 10, 64) // a submodule has none
			total += prepare.OnDisk(size)
		}
		return total, err
	})
}

// makeReady prepares a worktree in which nobody works, again and again if need be, and says
// what it still lacks. Dependencies come from the first source that fits. It needs no lock.
func (r *repository) makeReady(ctx context.Context, path string, sources ...string) (missing []string) {
	req := prepare.Request{Dir: path, Sources: sources, Reused: true}
	g := git.New(r.caller.Env, path)
	var err error
	if req.Head, err = g.Commit(ctx, "HEAD"); err == nil && len(sources) > 0 {
		err = r.copyInAgain(ctx, g, sources[0], path)
	}
	if err != nil {
		req.Missing = []string{fmt.Sprintf("The files that %s lists were not copied: %v.", includeFile, frame.AsError(err).Message)}
	}
	return r.prepare(ctx, req).Missing
}

// copyInAgain replaces the files that .worktreeinclude lists.
func (r *repository) copyInAgain(ctx context.Context, g git.Git, source, path string) error {
	planned, err := planCopies(ctx, g.In(source), source, nil)
	for names := range slices.Chunk(slices.Collect(maps.Keys(planned)), namesInOneCall) {
		if _, err := g.Run(ctx, append([]string{"--literal-pathspecs", "clean", "-fxq", "--"}, names...)...); err != nil {
			return err
		}
	}
	if err == nil {
		_, err = r.copyIn(ctx, record{path: path, source: source}, planned)
	}
	return err
}

// prepare completes a request with what the repository and the caller decide, and runs it.
func (r *repository) prepare(ctx context.Context, req prepare.Request) prepare.Report {
	req.Env, req.Main, req.Ports = r.caller.Env, r.mainCheckout(), r.ports
	req.Sources = slices.DeleteFunc(slices.Clone(req.Sources), func(source string) bool { return !exists(filepath.Join(source, ".git")) })
	project := r.projectFolder(cmp.Or(req.Sources...))
	var err error
	if req.Settings, err = r.worktreeSettings(project); err != nil {
		req.Missing = append(req.Missing, "Neither copy nor setup was taken from the "+frame.AsError(err).Message)
	}
	req.AllowSetup = func(ctx context.Context, command string) error {
		if r.caller.AllowSetup == nil {
			return errors.New("the project is not allowed to run its code; run the command in the worktree yourself")
		}
		return r.caller.AllowSetup(ctx, cmp.Or(project, r.common), command)
	}
	if r.caller.Role != "" && !req.Reused { // a merge or a landing has been allowed to run hooks already
		req.AllowHook = func(ctx context.Context) error {
			if r.caller.MayRun == nil {
				return errors.New("it needs your person's approval")
			}
			return r.caller.MayRun(ctx, req.Dir)
		}
	}
	if req.Temp, err = r.stagingFolder(); err != nil {
		return prepare.Report{Missing: append(req.Missing, fmt.Sprintf("It was not made ready: %v. Install its dependencies there.", err))}
	}
	defer trash.RemoveAll(req.Temp) //nolint:errcheck // the next sidecar tries again
	return prepare.Checkout(ctx, req)
}

// projectFolder is the checkout whose settings count, or "". It is none of bedsit's
// worktrees, since an agent can edit the file in its own, and can add further ones from there.
func (r *repository) projectFolder(source string) string {
	project := cmp.Or(r.mainCheckout(), source)
	if within(project, r.root) {
		return ""
	}
	return project
}

// worktreeSettings joins the user's settings and the project's. It leaves out a file that has an error.
func (r *repository) worktreeSettings(project string) (joined settings.Worktree, failure error) {
	files := []string{r.config}
	if project != "" {
		files = append(files, filepath.Join(project, settings.ProjectFile))
	}
	for _, file := range files {
		read, err := r.Settings.Read(file)
		if err != nil {
			failure = err
			continue
		}
		joined = joined.With(read.Worktree)
	}
	return joined, failure
}

// staging is the folder, in the root, in which copies are made before they are moved into a worktree.
const staging = ".copying"

func (m *Manager) stagingFolder() (string, error) {
	folder := filepath.Join(m.root, staging, m.run, rand.Text())
	return folder, os.MkdirAll(folder, 0o700)
}

// clearStaging deletes the copies that earlier sidecars left half made.
func (m *Manager) clearStaging() {
	entries, _ := os.ReadDir(filepath.Join(m.root, staging)) // there is none before the first worktree
	for _, entry := range entries {
		if entry.Name() != m.run {
			_ = trash.RemoveAll(filepath.Join(m.root, staging, entry.Name())) // the next sidecar tries again
		}
	}
}
