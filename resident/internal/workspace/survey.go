package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/resident/internal/git"
)

// survey is what a checkout holds beyond its HEAD, whatever git's settings hide.
type survey struct {
	root   string
	gitDir string
	index  index
	// git uses an index in which nothing is hidden.
	git       git.Git
	status    []string
	edited    []string
	untracked []string
	ignored   []string // a folder ends in a slash
	// stripped are files of which a filter hides a part. Only a removal looks for them.
	stripped []string
	// submodules are the initialised ones, at any depth.
	submodules []survey
	// foreign is work in other repositories, which no commit of this one can hold.
	foreign []string
}

// index is what matters about the entries of a checkout's index.
type index struct {
	names      []string
	assumed    []string // marked assume-unchanged
	skipped    []string // marked skip-worktree, yet on disk
	sparse     bool
	conflicted bool
	submodules []string
}

func readIndex(ctx context.Context, g git.Git, root string) (x index, err error) {
	entries, err := g.Fields(ctx, "ls-files", "-z", "-v", "--stage")
	for _, entry := range entries {
		about, name, _ := strings.Cut(entry, "\t") // "H 100644 <id> 0"
		x.names = append(x.names, name)
		tag := about[0]
		if tag >= 'a' {
			x.assumed = append(x.assumed, name)
		}
		if tag == 'S' || tag == 's' {
			if exists(filepath.Join(root, name)) {
				x.skipped = append(x.skipped, name)
			} else {
				x.sparse = true
			}
		}
		x.conflicted = x.conflicted || !strings.HasSuffix(about, " 0")
		if strings.HasPrefix(about[2:], "160000") {
			x.submodules = append(x.submodules, name)
		}
	}
	return x, err
}

func (x index) hides() bool { return len(x.assumed)+len(x.skipped) > 0 }

// candid is git in root without the shortcuts and settings that can overlook a change.
func (r *repository) candid(root string) git.Git {
	return r.git.In(root).Config("core.fsmonitor=false", "core.untrackedCache=false", "core.ignoreStat=false",
		"core.trustctime=true", "core.checkStat=default", "core.splitIndex=false", "core.safecrlf=false", "submodule.recurse=false")
}

// privateIndex returns git on a copy of the checkout's index that hides nothing.
func (r *repository) privateIndex(ctx context.Context, s survey) (git.Git, error) {
	path, err := r.temporary()
	if err != nil {
		return git.Git{}, err
	}
	g := r.candid(s.root).With("GIT_INDEX_FILE=" + path)
	if err := copyFile(filepath.Join(s.gitDir, "index"), path); err != nil && !os.IsNotExist(err) {
		return g, err
	}
	for flag, names := range map[string][]string{"--no-assume-unchanged": s.index.assumed, "--no-skip-worktree": s.index.skipped} {
		if len(names) > 0 {
			if _, err := g.Input(nulTerminated(names)).Run(ctx, "update-index", flag, "-z", "--stdin"); err != nil {
				return g, err
			}
		}
	}
	return g, nil
}

func status(ctx context.Context, g git.Git) ([]string, error) {
	return g.Fields(ctx, "status", "--porcelain", "-z", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty")
}

func (r *repository) survey(ctx context.Context, root string) (s survey, err error) {
	s = survey{root: root, git: r.candid(root)}
	if s.gitDir, err = s.git.Path(ctx, "--git-dir"); err != nil {
		return s, err
	}
	if s.index, err = readIndex(ctx, s.git, root); err != nil {
		return s, err
	}
	if s.index.hides() {
		if s.git, err = r.privateIndex(ctx, s); err != nil {
			return s, err
		}
	}
	if s.status, err = status(ctx, s.git); err != nil {
		return s, err
	}
	for _, line := range s.status {
		switch code, name := line[:2], line[3:]; {
		case code == "!!":
			s.ignored = append(s.ignored, name)
		case code != "??":
			s.edited = append(s.edited, name)
		case strings.HasSuffix(name, "/"):
			s.foreign = append(s.foreign, "the repository "+name)
		default:
			s.untracked = append(s.untracked, name)
		}
	}
	for _, name := range slices.Compact(s.index.submodules) {
		if err := r.surveySubmodule(ctx, &s, name); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (r *repository) surveySubmodule(ctx context.Context, s *survey, name string) error {
	root := filepath.Join(s.root, name)
	if !exists(filepath.Join(root, ".git")) {
		// Git does not look into a submodule that was never initialised.
		if files, _ := os.ReadDir(root); len(files) > 0 {
			s.foreign = append(s.foreign, "files in the uninitialised submodule "+name)
		}
		return nil
	}
	sub, err := r.survey(ctx, root)
	s.submodules = append(append(s.submodules, sub), sub.submodules...)
	if changed := slices.Concat(sub.changed(), sub.foreign); len(changed) > 0 {
		s.foreign = append(s.foreign, "changes in the submodule "+name+" ("+some(changed)+")")
	}
	for _, ignored := range sub.ignored {
		s.ignored = append(s.ignored, name+"/"+ignored)
	}
	return err
}

func (s survey) changed() []string { return slices.Concat(s.edited, s.untracked, s.stripped) }

// operation names what git is in the middle of in a checkout, or returns "".
func operation(gitDir string) string {
	for _, sign := range [][2]string{
		{"rebase-merge", "rebase"}, {"rebase-apply", "rebase or am"}, {"MERGE_HEAD", "merge"},
		{"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"}, {"sequencer", "cherry-pick or revert"},
		{"BISECT_LOG", "bisect"},
	} {
		if exists(filepath.Join(gitDir, sign[0])) {
			return sign[1]
		}
	}
	return ""
}

// inTheWay names the untracked or ignored files in g's checkout that going
// from one tree to another would overwrite. Git replaces ignored ones without a word.
func inTheWay(ctx context.Context, g git.Git, root, from, to string) ([]string, error) {
	added, err := g.Fields(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter=A", from, to)
	if len(added) == 0 {
		return nil, err
	}
	others, err := g.Fields(ctx, "ls-files", "-z", "--others", "--directory", "--no-empty-directory")
	isAdded, isOther := setOf(added), setOf(others)
	var blocked []string
	for _, name := range added {
		for at := name; at != "."; at = filepath.Dir(at) {
			if isOther[at] || isOther[at+"/"] && exists(filepath.Join(root, name)) {
				blocked = append(blocked, name)
			}
		}
	}
	for _, name := range others { // in a folder that a file is to replace
		for at := filepath.Dir(filepath.Clean(name)); at != "."; at = filepath.Dir(at) {
			if isAdded[at] {
				blocked = append(blocked, name)
			}
		}
	}
	return slices.Compact(blocked), err
}
