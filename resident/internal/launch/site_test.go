package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func TestChoose(t *testing.T) {
	repo, other, plain := gittest.Repo(t), gittest.Repo(t), gittest.Dir(t)
	early, tree, link := filepath.Join(plain, "early"), filepath.Join(plain, "tree"), filepath.Join(plain, "link")
	gittest.Run(t, repo, "worktree", "add", "--detach", early)
	gittest.Commit(t, repo, "pkg/app/main.txt", "x")
	gittest.Run(t, repo, "worktree", "add", "-b", "feature", tree)
	gittest.Run(t, repo, "tag", "feature") // makes git's short name of the branch heads/feature
	if err := os.Symlink(tree, link); err != nil {
		t.Fatal(err)
	}
	nested := filepath.Join(repo, "pkg/app")
	type agent = frame.LaunchAgent
	existing := func(path, branch string) agent {
		return agent{Workspace: frame.InExistingWorktree, Path: path, Branch: branch}
	}

	sites := NewSites(gittest.Env())
	for name, c := range map[string]struct {
		agent         agent
		project, here string
		own           bool
		dir, refusal  string
	}{
		"the caller's checkout":           {agent{}, repo, tree + "/pkg", true, tree, ""},
		"another project's root":          {agent{}, repo, tree, false, repo, ""},
		"the root on request":             {agent{Workspace: frame.InRoot, Branch: "main"}, repo, tree, true, repo, ""},
		"a caller outside the repository": {agent{}, repo, other, true, repo, ""},
		"a caller whose folder is gone":   {agent{}, repo, plain + "/gone", true, repo, ""},
		"a nested project":                {agent{}, nested, other, false, nested, ""},
		"a nested project in a worktree":  {existing(tree, ""), nested, other, false, tree + "/pkg/app", ""},
		"a link to a worktree":            {existing(link, "feature"), repo, repo, true, tree, ""},
		"a relative path":                 {existing("tree", ""), repo, plain, true, tree, ""},
		"a project without git":           {agent{}, plain, repo, false, plain, ""},

		"the wrong branch":              {existing(tree, "main"), repo, repo, true, "", "is on branch feature, not on branch main"},
		"a detached HEAD":               {existing(early, "main"), repo, repo, true, "", "is on a detached HEAD"},
		"another repository":            {existing(other, ""), repo, repo, true, "", "is not a worktree of"},
		"a plain folder":                {existing(plain, ""), repo, repo, true, "", "is not a worktree of"},
		"a folder inside a worktree":    {existing(tree+"/pkg", ""), repo, repo, true, "", "name its root"},
		"a missing folder":              {existing(plain+"/gone", ""), repo, repo, true, "", "no worktree at"},
		"a worktree without the folder": {existing(early, ""), nested, repo, true, "", "has no folder pkg/app"},
		"a branch without git":          {agent{Branch: "main"}, plain, plain, true, "", "not in a git repository"},
		"a new worktree without git":    {agent{Workspace: frame.InNewWorktree}, plain, plain, true, "", "not in a git repository"},
		"a project that is gone":        {agent{}, plain + "/gone", repo, false, "", "no folder"},
	} {
		site, err := sites.Choose(t.Context(), c.agent, c.project, c.here, c.own)
		if c.refusal == "" && (err != nil || site.Dir != c.dir) {
			t.Errorf("%s: got %s, %v; want %s", name, site.Dir, err, c.dir)
		}
		if c.refusal != "" && (frame.CodeOf(err) != frame.InvalidRequest || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%s: got %v, want %q", name, err, c.refusal)
		}
	}
}

func TestConfirm(t *testing.T) {
	repo := gittest.Repo(t)
	for _, c := range []struct{ git, refusal string }{
		{"commit --allow-empty -m more", ""},
		{"switch -c other", "is on branch other, not on branch main"},
		{"switch --detach", "is on a detached HEAD, not on branch other"},
		{"switch main", "is on branch main, not on a detached HEAD"},
	} {
		site, err := NewSites(gittest.Env()).Choose(t.Context(), frame.LaunchAgent{}, repo, repo, true)
		if err != nil {
			t.Fatal(err)
		}
		gittest.Run(t, repo, strings.Fields(c.git)...)
		err = NewSites(gittest.Env()).Confirm(t.Context(), site)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("after git %s: got %v, want %q", c.git, err, c.refusal)
		}
	}
}
