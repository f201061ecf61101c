package adapter

import (
	"cmp"
	"os/exec"
	"strings"
)

// CheckoutsOf returns the checkout that folder is in and its repository's main one. Both are
// "" unless the repository lists that checkout, since any folder can claim to belong to it.
func CheckoutsOf(folder string) (checkout, main string) {
	top, _ := exec.Command("git", "-C", folder, "rev-parse", "--show-toplevel").Output()
	listing, _ := exec.Command("git", "-C", folder, "worktree", "list", "--porcelain", "-z").Output()
	for field := range strings.SplitSeq(string(listing), "\x00") {
		if path, ok := strings.CutPrefix(field, "worktree "); ok {
			main = cmp.Or(main, path)
			if path+"\n" == string(top) {
				return path, main
			}
		}
	}
	return "", ""
}
