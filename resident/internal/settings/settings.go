// Package settings reads config.toml in the state folder and .bedsit.toml in a project.
package settings

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/bedsit-dev/bedsit/frame"
)

// ProjectFile is the name of a project's settings.
const ProjectFile = ".bedsit.toml"

// File is the content of either file. Where both speak, the user of a
// setting combines them, so that a project can only narrow a permission.
type File struct {
	Roles  map[string]Role `toml:"roles"`
	Launch Launch          `toml:"launch"`
	Test   Test            `toml:"test"`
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
	c.mu.Lock()
	defer c.mu.Unlock()
	entry, ok := c.files[path]
	if !ok || !entry.modified.Equal(info.ModTime()) || entry.size != info.Size() {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, refuse(path, err)
		}
		entry = cached{modified: info.ModTime(), size: info.Size()}
		entry.file, entry.err = parse(path, data)
		if c.files == nil {
			c.files = map[string]cached{}
		}
		c.files[path] = entry
	}
	return entry.file, entry.err
}

func parse(path string, data []byte) (*File, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return nil, refuse(path, err)
	}
	// A script in a multi-line string would break on its carriage returns.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	file := &File{}
	if err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(file); err != nil {
		return nil, explain(path, text, err)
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
	key := frame.Excerpt(strings.Join(at.Key(), "."), 200)
	cause := frame.Excerpt(strings.TrimPrefix(at.Error(), "toml: "), 400)
	if _, unknown := errors.AsType[*toml.StrictMissingError](err); unknown {
		cause = key + " is no setting; check its spelling and the [section] above it"
	} else if _, goType, mismatch := strings.Cut(cause, " of type "); mismatch && strings.HasPrefix(cause, "cannot decode") {
		cause = key + " has the wrong type; it takes " + describe(goType)
	} else if lines := strings.Split(text, "\n"); line >= 1 && line <= len(lines) {
		// In ASCII, so that a curly quote or a no-break space shows.
		cause += "; correct the line " + strconv.QuoteToASCII(frame.Cut(lines[line-1], 200))
	}
	return frame.Errorf(frame.Invalid, "settings %s:%d: %s", path, line, cause)
}

func describe(goType string) string {
	switch goType {
	case "int", "float64":
		return "a number without quotes"
	case "[]string":
		return `a list such as ["a", "b"]`
	case "settings.Role", "settings.Test", "settings.Launch", "settings.Filters", "map[string]settings.Role":
		return "a [section] of its own"
	}
	return "text in quotes"
}
