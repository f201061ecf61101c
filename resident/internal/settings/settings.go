// Package settings reads config.toml in the state folder and .bedsit.toml in a project.
package settings

import (
	"encoding"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// ProjectFile is the name of a project's settings.
const ProjectFile = ".bedsit.toml"

// File is the content of either file. Where both speak, the user of a
// setting combines them, so that a project can only narrow a permission.
type File struct {
	Approvals Approvals       `toml:"approvals"`
	Roles     map[string]Role `toml:"roles"`
	Hub       Hub             `toml:"hub"`
	Machines  Machines        `toml:"machines"`
	Land      Land            `toml:"land"`
	Launch    Launch          `toml:"launch"`
	Notify    Notify          `toml:"notify"`
	Test      Test            `toml:"test"`
	Worktree  Worktree        `toml:"worktree"`
}

// Role holds the settings of one role.
type Role struct {
	// Prose is added to the role's briefing.
	Prose string `toml:"prose"`
	// MayWriteTo limits whom the role may write to. Left out, it limits nothing.
	MayWriteTo *[]string `toml:"may_write_to"`
}

// Cache reads settings, and reads a file again when it has changed. The zero value is ready.
type Cache struct {
	mu    sync.Mutex
	files map[string]cached
}

type cached struct {
	modified time.Time
	size     int64
	file     *File
	err      error
}

// Read returns the settings at path, which the caller must not change. A missing file is an empty one.
func (c *Cache) Read(path string) (*File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return &File{}, nil
	} else if err != nil {
		return nil, refuse(path, err)
	}
	if !info.Mode().IsRegular() || info.Size() > 1<<20 {
		return nil, refuse(path, errors.New("settings must be a regular file of at most 1 MiB"))
	}
	// The lock is not held while a file is read, so that one hung folder stalls nobody else.
	c.mu.Lock()
	entry, ok := c.files[path]
	c.mu.Unlock()
	if ok && entry.modified.Equal(info.ModTime()) && entry.size == info.Size() {
		return entry.file, entry.err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, refuse(path, err)
	}
	entry = cached{modified: info.ModTime(), size: info.Size()}
	entry.file, entry.err = parse(path, data)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files == nil {
		c.files = map[string]cached{}
	}
	c.files[path] = entry
	return entry.file, entry.err
}

func parse(path string, data []byte) (*File, error) {
	// A script in a multi-line string would break on its carriage returns.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(string(data), "\uFEFF"))
	if !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, refuse(path, errors.New("the file is not UTF-8 text, but perhaps UTF-16 or Latin-1; save it as UTF-8"))
	}
	file := &File{}
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(file); err != nil {
		return nil, explain(path, text, err)
	}
	if err := errors.Join(file.Worktree.Disposable.Check(), file.Worktree.Copy.Check(), file.Hub.Check()); err != nil {
		return nil, refuse(path, err)
	}
	return file, nil
}

func refuse(path string, err error) error {
	return frame.Errorf(frame.Invalid, "settings %s: %v", path, err)
}

// explain words the library's error for the person who wrote the file.
func explain(path, text string, err error) error {
	at, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return refuse(path, err)
	}
	line, _ := at.Position()
	key := safetext.Excerpt(strings.Join(at.Key(), "."), 200)
	cause := safetext.Excerpt(strings.TrimPrefix(at.Error(), "toml: "), 400)
	_, unknown := errors.AsType[*toml.StrictMissingError](err)
	wellFormed := toml.Unmarshal([]byte(text), new(any)) == nil
	expected, lines := expectedValue(at.Key()), strings.Split(text, "\n")
	switch {
	case unknown:
		cause = key + " is no setting; check its spelling and the [section] above it"
	case wellFormed && expected != "":
		cause = key + " has the wrong type; it takes " + expected
	case line >= 1 && line <= len(lines):
		// In ASCII, so that a curly quote or a no-break space shows.
		cause += "; correct the line " + strconv.QuoteToASCII(safetext.Cut(lines[line-1], 200))
	}
	return frame.Errorf(frame.Invalid, "settings %s:%d: %s", path, line, cause)
}

// expectedValue describes what a key takes. It is "" for a type that words its own errors.
func expectedValue(key []string) string {
	t := reflect.TypeFor[File]()
	for _, name := range key {
		t = member(t, name)
		if t == nil {
			return ""
		}
	}
	if len(key) == 0 || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return ""
	}
	return map[reflect.Kind]string{
		reflect.Int: "a whole number without quotes", reflect.Float64: "a number without quotes", reflect.Bool: "true or false",
		reflect.String: "text in quotes", reflect.Slice: `a list such as ["a", "b"]`,
		reflect.Struct: "a [section] of its own", reflect.Map: "a [section] of its own",
	}[t.Kind()]
}

// member returns the type of what name stands for in a section, or nil.
func member(section reflect.Type, name string) reflect.Type {
	if section.Kind() == reflect.Map {
		return section.Elem()
	}
	if section.Kind() != reflect.Struct {
		return nil
	}
	for field := range section.Fields() {
		if field.Tag.Get("toml") != name {
			continue
		}
		if field.Type.Kind() == reflect.Pointer {
			return field.Type.Elem()
		}
		return field.Type
	}
	return nil
}
