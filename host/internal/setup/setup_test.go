package setup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCommentsAndCommasStayWhereTheyAre(t *testing.T) {
	add := CommentsAndCommas.Edit(func(doc *JSON) error {
		return errors.Join(doc.Include(Path{"l"}, []string{"x"}), doc.Set(Path{"k"}, 1))
	})
	remove := CommentsAndCommas.Edit(func(doc *JSON) error {
		doc.Exclude(Path{"l"}, []string{"x"})
		doc.Delete(Path{"k"})
		return nil
	})
	for before, want := range map[string]string{
		"{\n  \"l\": [1] // one\n}":            "{\n  \"l\": [1, \"x\"], // one\n  \"k\": 1\n}",
		"{\n  \"l\": [1,], // one\n}// end":    "{\n  \"l\": [1, \"x\",], // one\n  \"k\": 1,\n}// end",
		"{\n  \"l\": [\n    // none\n  ]\n}\n": "{\n  \"l\": [\n    // none\n    \"x\"\n  ],\n  \"k\": 1\n}\n",
		"{\r\n\t/* a */ \"l\": [1]\r\n}":       "{\r\n\t/* a */ \"l\": [1, \"x\"],\r\n\t\"k\": 1\r\n}",
		"{\n  // none\n}":                      "{\n  // none\n  \"l\": [\n    \"x\"\n  ],\n  \"k\": 1\n}",
	} {
		got, err := add([]byte(before))
		if err != nil || string(got) != want {
			t.Errorf("%q became %q, %v; want %q", before, got, err, want)
		}
		if back, err := remove(got); err != nil || string(back) != before {
			t.Errorf("%q came back as %q, %v", before, back, err)
		}
	}

	got, err := add([]byte("{\"l\": [1 // one\n]}"))
	if err != nil || len(Lookup[[]any](got, "l")) != 2 {
		t.Errorf("a comment swallowed the new item: %q, %v", got, err)
	}
	if _, err := Comments.Edit(nil)([]byte(`{"l": [1,]}`)); err == nil || !strings.Contains(err.Error(), "trailing comma") {
		t.Errorf("a comma that the host refuses: %v", err)
	}
}

func TestUninstallUndoesOnlyWhatInstallSwitchedOn(t *testing.T) {
	for before, says := range map[string]string{
		`{"a": 1}`:                        "extensions",
		`{"a": 1, "flags": {"x": false}}`: "extensions",
		`{"a": 1, "flags": {"x": true}}`:  "",
	} {
		path := filepath.Join(t.TempDir(), "settings.json")
		file := Switch(path, Comments, Path{"flags", "x"}, "extensions")
		apply := func(text string, plan func(string) (Change, error)) string {
			t.Helper()
			written := os.WriteFile(path, []byte(text), 0o600)
			c, err := plan("bedsit")
			if err := errors.Join(written, err, c.Apply()); err != nil || c.Switch != says {
				t.Fatalf("%s: %v, and it switches %q", before, err, c.Switch)
			}
			return string(c.New)
		}
		installed := apply(before, file.Install)
		if !Lookup[bool]([]byte(installed), "flags", "x") {
			t.Errorf("%s became %s", before, installed)
		}
		edit := strings.NewReplacer("1", "2").Replace
		if got := apply(edit(installed), file.Uninstall); got != edit(before) {
			t.Errorf("%s came back as %s", before, got)
		}
		if _, err := os.Stat(path + recordSuffix); err == nil {
			t.Errorf("%s: the record is left", before)
		}
	}
}
