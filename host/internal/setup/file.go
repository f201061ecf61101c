package setup

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unicode/utf8"

	"github.com/google/renameio/v2"

	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

const (
	backupSuffix = ".bedsit-backup"
	recordSuffix = ".bedsit-switched"
	bom          = "\uFEFF"
)

// An Edit turns a file's text into its new text. Nil stands for no file.
// Repeating an Edit changes nothing more.
type Edit func(text []byte) ([]byte, error)

// File is one of a host's files, and what bedsit puts in it.
type File struct {
	Path string
	// Holds names our entries, for messages: "hooks", "MCP server".
	Holds string
	// Add returns the edit that writes our entries, which run binary.
	Add func(binary string) Edit
	// Remove takes them out again. It is told the running binary, so that it
	// knows them even when that is not called bedsit.
	Remove func(binary string) Edit
	// Binary returns the binary that our entries in text run, or "". It is nil if they run none.
	Binary func(text []byte, running string) string
	// SwitchesOn, if set, is what our entries change in the host besides adding
	// bedsit. Install tells the person, after the words "switches on:".
	SwitchesOn string

	// former, if set, returns the text of the record that Remove needs to restore the person's value.
	former func(text []byte) []byte
}

// Change is what installing or uninstalling does to one file.
type Change struct {
	Path string
	// Old and New are the text before and after; nil is no file.
	Old, New []byte
	// Backup is where Old is copied first, or "".
	Backup string
	// Switch is what the change switches on or, if it uninstalls, off again.
	Switch string

	record      []byte // written first, for the uninstall
	spentRecord bool   // the record is removed afterwards
	target      string // Path with its links followed
	spentBackup string // removed afterwards, since New restores it
}

// None reports whether the file is as wanted already.
func (c Change) None() bool {
	return bytes.Equal(c.Old, c.New) && (c.Old == nil) == (c.New == nil)
}

// Install works out how to put our entries into the file. It writes nothing.
func (f File) Install(binary string) (Change, error) {
	c, err := f.change(f.Add(binary))
	if err != nil || c.None() {
		return c, err
	}
	c.Switch = f.SwitchesOn
	if f.former != nil {
		c.record = f.former(c.Old)
	}
	if c.Old == nil {
		return c, nil
	}
	theirs, err := f.Remove(binary)(c.Old)
	if err != nil {
		return c, f.refuse(err)
	}
	// A backup from before the first install is worth more than one from after it.
	_, noBackup := os.Lstat(f.Path + backupSuffix)
	if bytes.Equal(theirs, c.Old) || noBackup != nil && !f.undoes(binary, nil, theirs) {
		c.Backup = f.Path + backupSuffix
	}
	return c, nil
}

// Uninstall works out how to take our entries out of the file. If nothing
// else has changed since the install, the file gets its very bytes back, or
// goes if we made it. It writes nothing.
func (f File) Uninstall(binary string) (Change, error) {
	c, err := f.change(f.Remove(binary))
	c.spentRecord = f.former != nil && files.Exists(f.Path+recordSuffix)
	if err != nil && c.Old != nil && !c.spentRecord && !bytes.Contains(c.Old, []byte(hook.ServerName)) {
		return Change{Path: f.Path}, nil // broken, but with nothing of ours in it
	}
	if err != nil || c.None() {
		return c, err
	}
	c.Switch = f.SwitchesOn
	original, err := read(f.Path + backupSuffix)
	if err != nil {
		return c, err
	}
	linked, _ := os.Readlink(f.Path)
	switch {
	case original != nil && f.undoes(binary, original, c.New):
		c.New, c.spentBackup = original, f.Path+backupSuffix
	case original == nil && linked == "" && f.undoes(binary, nil, c.New):
		c.New = nil
	}
	return c, nil
}

// undoes reports whether original is free of our entries, and is what
// stripped came from by nothing but an install and its removal.
func (f File) undoes(binary string, original, stripped []byte) bool {
	clean, err1 := f.Remove(binary)(original)
	installed, err2 := f.Add(binary)(original)
	removed, err3 := f.Remove(binary)(installed)
	return errors.Join(err1, err2, err3) == nil && bytes.Equal(clean, original) && bytes.Equal(removed, stripped)
}

func (f File) change(edit Edit) (c Change, err error) {
	c = Change{Path: f.Path, target: f.Path}
	if c.Old, err = read(f.Path); err != nil {
		return c, err
	}
	if link, err := os.Readlink(f.Path); err == nil {
		if c.target, err = filepath.EvalSymlinks(f.Path); err != nil {
			return c, fmt.Errorf("%s is a link to %s, which is not there; create that file or remove the link", f.Path, link)
		}
	}
	if c.New, err = edit(c.Old); err != nil {
		return c, f.refuse(err)
	}
	return c, nil
}

func (f File) refuse(cause error) error {
	return fmt.Errorf("%s: %w", f.Path, cause)
}

// Apply makes the change. The file is replaced in one step and keeps its mode.
func (c Change) Apply() error {
	if !c.None() {
		if err := c.replace(); err != nil {
			return err
		}
	}
	if c.spentRecord {
		return os.Remove(c.Path + recordSuffix)
	}
	return nil
}

// Idle reports whether Apply has nothing to do, in the file or beside it.
func (c Change) Idle() bool { return c.None() && !c.spentRecord }

func (c Change) replace() error {
	if c.record != nil {
		if err := writeFile(c.Path+recordSuffix, c.record); err != nil {
			return fmt.Errorf("cannot note the present setting of %s: %w", c.Path, err)
		}
	}
	if c.Backup != "" {
		if err := renameio.WriteFile(c.Backup, c.Old, 0o600); err != nil {
			return fmt.Errorf("cannot back up %s: %w", c.Path, err)
		}
	}
	// A running host may save its settings at any time.
	if now, err := read(c.Path); err != nil || !bytes.Equal(now, c.Old) {
		return fmt.Errorf("another program has just changed %s", c.Path)
	}
	if err := c.write(); err != nil {
		return fmt.Errorf("cannot write %s: %w", c.target, err)
	}
	if c.spentBackup != "" {
		return os.Remove(c.spentBackup)
	}
	return nil
}

func (c Change) write() error {
	if c.New == nil {
		return os.Remove(c.Path)
	}
	return writeFile(c.target, c.New)
}

func writeFile(path string, text []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(dir))
}

// read returns a file's text, or nil if there is no such file.
func read(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return text, err
}

// keepBOM hides a byte order mark from edit, and puts it back.
func keepBOM(edit Edit) Edit {
	return func(text []byte) ([]byte, error) {
		if !utf8.Valid(text) {
			return nil, errors.New("not saved as UTF-8")
		}
		body, marked := bytes.CutPrefix(text, []byte(bom))
		body, err := edit(body)
		if marked {
			body = append([]byte(bom), body...)
		}
		return body, err
	}
}

// RefuseBOM is for a file that its host ignores if it has a byte order mark.
func RefuseBOM(edit Edit) Edit {
	return func(text []byte) ([]byte, error) {
		if bytes.HasPrefix(text, []byte(bom)) {
			return nil, errors.New("starts with a byte order mark, so the host does not load it; save it as plain UTF-8")
		}
		return edit(text)
	}
}

func newlineOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}
