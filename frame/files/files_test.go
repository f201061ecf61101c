package files_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/bedsit-dev/bedsit/frame/files"
)

func TestWithinGoesByWholeNames(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false,
	} {
		if files.Within(pair[0], pair[1]) != want {
			t.Errorf("Within(%q, %q) is not %v", pair[0], pair[1], want)
		}
	}
}

func TestCheckoutTopIsTheNearest(t *testing.T) {
	outer := t.TempDir()
	inner := filepath.Join(outer, "inner")
	for _, top := range []string{outer, inner} {
		if err := os.MkdirAll(filepath.Join(top, ".git"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for dir, want := range map[string]string{outer: outer, filepath.Join(inner, "a", "b"): inner, "relative": ""} {
		got := files.CheckoutTop(dir)
		if got != want {
			t.Errorf("CheckoutTop(%q) is %q, want %q", dir, got, want)
		}
	}
}
