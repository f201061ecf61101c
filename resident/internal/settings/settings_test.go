package settings_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/resident/internal/settings"
)

func read(t *testing.T, text string) (*settings.File, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), settings.ProjectFile)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return new(settings.Cache).Read(path)
}

func TestAFileReadsTheSameHoweverItIsSaved(t *testing.T) {
	const plain = "[roles.reviewer]\nprose = '''\nBe brief.\nCafé rules.'''\n\n[test]\ncommand = ['make', 'test']\nscope = 'machine'\n"
	want := &settings.File{
		Roles: map[string]settings.Role{"reviewer": {Prose: "Be brief.\nCafé rules."}},
		Test:  settings.Test{Command: settings.Words{"make", "test"}, Scope: settings.Scope{Machine: true}},
	}
	for name, text := range map[string]string{
		"plain": plain, "BOM": "\uFEFF" + plain, "CRLF": strings.ReplaceAll(plain, "\n", "\r\n"),
		"command as a string": strings.Replace(plain, "['make', 'test']", "' make  test'", 1),
	} {
		if got, err := read(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"[test]\ncomand = ['x']":            ":2: test.comand is no setting",
		"[test]\ntimeout = '30s'":           ":2: test.timeout has the wrong type; it takes a number",
		"[roles.a]\n\nmay_write_to = 'b'":   ":3: roles.a.may_write_to has the wrong type; it takes a list",
		"test = 'make'":                     ":1: test has the wrong type; it takes a [section]",
		"[test]\njunit = ['a']":             ":2: test.junit has the wrong type; it takes text",
		"[test]\nscope = 'world'":           `:2: "world" is no scope`,
		"[test]\ncommand = 'a | b'":         `:2: "a | b" is not run by a shell`,
		"[test]\nwidth\u00a0= 2":            `correct the line "width\u00a0= 2"`,
		"# caf\xe9":                         "not UTF-8 text",
		"\xff\xfe#\x00":                     "UTF-16",
		"#\x00":                             "UTF-16",
		"[worktree]\ndisposable = ['../x']": `"../x" names no folder`,
		strings.Repeat("#", 1<<20+1):        "at most 1 MiB",
	} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestAChangedFileIsReadAgain(t *testing.T) {
	var cache settings.Cache
	path := filepath.Join(t.TempDir(), "config.toml")
	if file, err := cache.Read(path); err != nil || file.Test.Width != 0 {
		t.Fatalf("a missing file gives %+v, %v", file, err)
	}
	for width, text := range map[int]string{2: "test.width = 2", 30: "test.width = 30"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if file, err := cache.Read(path); err != nil || file.Test.Width != width {
			t.Fatalf("%s gives %+v, %v", text, file, err)
		}
	}
}
