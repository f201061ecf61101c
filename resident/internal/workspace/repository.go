package workspace

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// stepGrace is how long a step may go on after its caller has given up.
// Stopped in the middle of a checkout, git leaves some files old and some new.
const stepGrace = 20 * time.Second

// repository is one caller's turn at changing a repository.
type repository struct {
	*Manager
	caller    Caller
	common    string // git's common directory
	folder    string // holds its worktrees
	git       git.Git
	gitFolder string
	lock      *os.File
	// recovering is set when there is no caller, and so none of the user's settings.
	recovering bool
	// stuck says, by path, why an interrupted change could not be finished or rolled back.
	stuck map[string]error
	// toDelete are the branches of the worktrees that are being removed in this turn.
	toDelete []string
	// note tells the caller of a fault that did not stop the change.
	note string

	// These are read once a turn, when a removal first needs them.
	targetTips map[string]string // the commits of merge targets
	linked     map[string]string // see registrations
	processes  []Process
	// readAhead gives the statuses that a prune reads in the background, by path.
	readAhead map[string]func() (checkoutStatus, error)
}

// enter waits for the repository's lock, and recovers what a kill left
// unfinished. The caller must call leave.
func (r *repository) enter(ctx context.Context) error {
	r.git, r.targetTips = git.New(r.caller.Env, r.common), map[string]string{}
	program, err := r.git.Program()
	if err != nil {
		return err
	}
	r.gitFolder = filepath.Dir(program)
	r.folder = filepath.Join(r.root, folderName(r.common))
	select {
	case r.turn() <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.lock, err = lockFile(ctx, filepath.Join(r.folder, ".lock")); err != nil {
		<-r.turn()
		return err
	}
	r.recoverAll(context.WithoutCancel(ctx))
	return nil
}

func (m *Manager) open(ctx context.Context, c Caller, common string) (*repository, error) {
	r := &repository{Manager: m, caller: c, common: common}
	return r, r.enter(ctx)
}

func (r *repository) leave() {
	_ = os.RemoveAll(r.temporaries()) // the next turn tries again
	// Closing alone would leave it locked while a child that is being forked shares it.
	_ = syscall.Flock(int(r.lock.Fd()), syscall.LOCK_UN)
	r.lock.Close()
	<-r.turn()
}

func (r *repository) turn() chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.turns[r.common] == nil {
		r.turns[r.common] = make(chan struct{}, 1)
	}
	return r.turns[r.common]
}

// lockFile has to wait only for a git that outlived an earlier sidecar.
func lockFile(ctx context.Context, path string) (*os.File, error) {
	const patience = time.Minute
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for start := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) || ctx.Err() != nil || time.Since(start) > patience {
			break
		}
	}
	file.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errGitOutlived
	}
	return nil, err
}

var errGitOutlived = refusef("a git command that an earlier sidecar started is still changing this repository, perhaps in a hook; try again when it has ended")

// folderName is readable, yet differs between repositories of one name.
func folderName(common string) string {
	name := filepath.Base(strings.TrimSuffix(strings.TrimSuffix(common, "/.git"), ".git"))
	sum := sha256.Sum256([]byte(common))
	return fmt.Sprintf("%s-%x", slug(name), sum[:4])
}

// slug makes text safe as a folder's name and as part of a ref.
func slug(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' })
	if len(words) == 0 {
		return "work"
	}
	return safetext.Cut(strings.Join(words, "-"), 60)
}

// store is git on a git directory alone, which needs no checkout to exist.
func store(g git.Git, gitDir string) git.Git {
	return g.In(gitDir).With("GIT_DIR="+gitDir, "GIT_WORK_TREE="+gitDir)
}

func (r *repository) store() git.Git { return store(r.git, r.common) }

// change runs a git command that alters the repository or a checkout.
func (r *repository) change(ctx context.Context, g git.Git, args ...string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	step, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stepGrace, stop) })()
	return g.Change(step, r.lock, args...)
}

func (r *repository) temporaries() string { return filepath.Join(r.folder, ".tmp") }

// temporary returns an unused path that is deleted when this turn ends.
func (r *repository) temporary() (string, error) {
	if err := os.MkdirAll(r.temporaries(), 0o700); err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(r.temporaries(), "")
	return filepath.Join(dir, "file"), err
}

// registeredPath returns the worktree that git's entry gitDir belongs to, or "".
func registeredPath(gitDir string) string {
	text, err := os.ReadFile(filepath.Join(gitDir, "gitdir"))
	if err != nil {
		return ""
	}
	link := strings.TrimSuffix(string(text), "\n")
	if !filepath.IsAbs(link) {
		link = filepath.Join(gitDir, link)
	}
	return filepath.Dir(link)
}

// registered reports whether gitDir is git's entry for the worktree at path.
func registered(gitDir, path string) bool { return gitDir != "" && registeredPath(gitDir) == path }

// registrations maps the path of each linked worktree to git's entry for it.
func (r *repository) registrations() map[string]string {
	found, folder := map[string]string{}, filepath.Join(r.common, "worktrees")
	entries, _ := os.ReadDir(folder) // there is none before the first worktree
	for _, entry := range entries {
		gitDir := filepath.Join(folder, entry.Name())
		found[registeredPath(gitDir)] = gitDir
	}
	return found
}
