package workspace

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/git/gittest"
)

func TestHooksWorkAsInTheMainCheckout(t *testing.T) {
	f := setUp(t)
	f.nodeProject()
	f.commit(f.repo, ".husky/pre-commit", "test ! -e secret")
	f.write(f.repo, ".husky/_/.gitignore", "*")
	f.script(f.repo, ".husky/_/pre-commit", "sh -e .husky/pre-commit")
	f.script(f.repo, ".husky/_/post-checkout", `cat node_modules/dep/index.js; echo " $*"; exit 1`)
	f.git(f.repo, "config", "core.hooksPath", ".husky/_")
	added := f.added(AddRequest{Branch: "x"})
	f.lacks(added.Missing, "dep 1 "+strings.Repeat("0", 40)+" "+added.Base+" 1")
	f.equal(f.shell(added.Path, "touch secret; git add secret; git commit -qm leak || echo refused; git rm -qf secret"), "refused")
	f.trashed(f.removed("x", false), "")
}

func TestAnAgentCannotRunItsOwnCodeAsAHook(t *testing.T) {
	f := setUp(t)
	f.ignore("hooks\nran\n")
	f.caller.Role = "editor"
	f.caller.MayRun = func(context.Context, string) error { return errors.New("denied") }
	runs := func(branch string) bool { return exists(f.add(branch) + "/ran") }
	f.script(f.repo, ".git/hooks/post-checkout", "touch ran")
	f.equal(runs("in-git"), true)

	f.script(f.repo, "hooks/post-checkout", "touch ran")
	f.ok(os.Remove(f.repo + "/.git/hooks/post-checkout"))
	f.link(f.repo, ".git/hooks/post-checkout", "../../hooks/post-checkout")
	f.equal(runs("linked"), false)
	f.git(f.repo, "config", "core.hooksPath", "hooks")
	f.equal(runs("in-tree"), false)
	f.caller.MayRun = func(context.Context, string) error { return nil }
	f.equal(runs("approved"), true)
}

// Hook managers put a script in git's own folder that runs commands from a file of the checkout.
func TestAnAgentCannotCarryItsOwnCodeToAHook(t *testing.T) {
	f := setUp(t)
	f.commit(f.repo, "commands", "echo committed >ran")
	f.script(f.repo, ".git/hooks/post-checkout", "sh commands")
	f.caller.Role = "lead"
	f.holds(f.add("plain"), "ran", "committed\n")
	f.write(f.repo, "commands", "echo edited >ran")
	added := f.added(AddRequest{Branch: "carried", Carry: true})
	f.equal(exists(added.Path+"/ran"), false)
	f.lacks(added.Missing, "post-checkout was not run")
}

func TestFiltersWorkAsInTheMainCheckout(t *testing.T) {
	for name, command := range map[string]string{
		"a key in git's folder": `sh "$(git rev-parse --git-dir)/crypt/run"`,
		"an ignored program":    "sh tools/run %f",
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			f.ignore("tools\n")
			f.write(f.repo, ".git/crypt/run", "tr a-z n-za-m")
			f.write(f.repo, "tools/run", "tr a-z n-za-m")
			for key, value := range map[string]string{"smudge": command, "clean": command, "required": "true"} {
				f.git(f.repo, "config", "filter.crypt."+key, value)
			}
			f.commit(f.repo, ".gitattributes", "secret filter=crypt\n")
			f.commit(f.repo, "secret", "abc")
			path := f.add("x")
			f.holds(path, "secret", "abc")
			f.commit(path, "secret", "abcd")
			f.equal(f.git(path, "cat-file", "blob", "HEAD:secret"), "nopq")
			f.merged("x", "")
			f.trashed(f.removed("x", false), "")
			f.holds(f.repo, ".git/crypt/run", "tr a-z n-za-m")
		})
	}
}

func TestAddGivesTheCommandForPathsThroughGitsFolder(t *testing.T) {
	f := setUp(t)
	f.write(f.repo, ".git/run", "tr a-z n-za-m")
	f.git(f.repo, "config", "filter.crypt.smudge", "sh .git/run")
	f.git(f.repo, "config", "filter.crypt.clean", "sh .git/run")
	f.commit(f.repo, ".gitattributes", "secret filter=crypt\n")
	f.commit(f.repo, "secret", "abc")
	f.script(f.repo, ".git/own/pre-commit", "touch checked")
	f.git(f.repo, "config", "core.hooksPath", ".git/own")
	added := f.added(AddRequest{Branch: "x"})
	f.holds(added.Path, "secret", "abc")
	f.lacks(added.Missing, "every checkout: ")
	_, command, _ := strings.Cut(added.Missing[0], "every checkout: ")
	f.shell(added.Path, command)
	f.commit(added.Path, "secret", "abcd")
	f.equal(f.git(added.Path, "cat-file", "blob", "HEAD:secret"), "nopq")
	f.holds(added.Path, "checked", "")
}

func TestSubmodulesAreFilledFromTheSource(t *testing.T) {
	f := setUp(t)
	origin := gittest.Repo(t)
	for _, name := range []string{"lib", "optional"} {
		f.git(f.repo, "-c", "protocol.file.allow=always", "submodule", "add", origin, name)
	}
	f.git(f.repo+"/lib", "switch", "--detach")
	f.commit(f.repo+"/lib", ".gitignore", "node_modules\n") // which is never pushed
	f.write(f.repo, "lib/node_modules/dep", "dep")
	f.git(f.repo, "commit", "--all", "--message", "Add them")
	f.git(f.repo, "submodule", "deinit", "optional")
	f.ok(os.RemoveAll(origin))
	added := f.added(AddRequest{Branch: "x"})
	f.lacks(added.Missing, "The submodule optional is not filled")
	f.holds(added.Path, "lib/node_modules/dep", "dep")
	f.trashed(f.removed("x", false), "")

	// Once the source has lost its repository, the worktree's is the last one.
	f.add("last")
	f.ok(errors.Join(os.RemoveAll(f.repo+"/lib"), os.RemoveAll(f.repo+"/.git/modules/lib")))
	kept := f.trashed(f.removed("last", false), "lib/.git/ lib/.gitignore lib/a.txt lib/node_modules/")
	f.equal(f.git(kept+"/lib", "show", "HEAD:.gitignore"), "node_modules")
}

func TestAnAgentNeedsTheAllowanceForHooksThatAnyChangeRuns(t *testing.T) {
	f := setUp(t)
	f.add("old")
	f.script(f.repo, "hooks/reference-transaction", "touch "+f.repo+"/ran")
	f.git(f.repo, "config", "core.hooksPath", f.repo+"/hooks")
	f.caller.Role, f.caller.MayRun = "lead", func(context.Context, string) error { return refusef("not allowed") }
	f.notAdded(AddRequest{Branch: "new"}, "not allowed")
	_, err := f.m.remove(f.Context(), f.caller, "old", false, false)
	f.refused(err, "not allowed")
	_, err = f.m.prune(f.Context(), f.caller, false, false)
	f.refused(err, "not allowed")
	f.equal(exists(f.repo+"/ran"), false)

	f.caller.MayRun = func(context.Context, string) error { return nil }
	f.add("new")
	f.equal(exists(f.repo+"/ran"), true)
}
