// Package settings reads config.toml in the state folder and .bedsit.toml in a project.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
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
		entry = cached{modified: info.ModTime(), size: info.Size(), file: &File{}}
		file, err := os.Open(path)
		if err != nil {
			return nil, refuse(path, err)
		}
		defer file.Close()
		text := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
		if err := toml.NewDecoder(text).DisallowUnknownFields().Decode(entry.file); err != nil {
			entry.file, entry.err = nil, refuse(path, err)
		}
		if c.files == nil {
			c.files = map[string]cached{}
		}
		c.files[path] = entry
	}
	return entry.file, entry.err
}

func refuse(path string, err error) error {
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		path = fmt.Sprintf("%s:%d", path, line)
	}
	return frame.Errorf(frame.Invalid, "settings %s: %v", path, err)
}
