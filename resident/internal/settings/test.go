package settings

import (
	"fmt"
	"strings"
)

// Test holds the settings of the test lane.
type Test struct {
	// Command replaces the runners that are found without settings.
	Command Words `toml:"command"`
	// JUnit is the file, folder or pattern of the reports that Command writes.
	JUnit string `toml:"junit"`
	// Filters tell how Command takes each filter.
	Filters Filters `toml:"filters"`
	// Exclude holds patterns for the folders whose projects are not run.
	Exclude []string `toml:"exclude"`
	// Timeout is in seconds, for a call that gives none.
	Timeout float64 `toml:"timeout"`
	// Width is how many runs the lane admits at once.
	Width int `toml:"width"`
	// Scope says who shares a lane.
	Scope Scope `toml:"scope"`
}

// Filters hold the arguments to add for each value of a filter, with {} where the value goes.
type Filters struct {
	Files   Words `toml:"files"`
	Name    Words `toml:"name"`
	Project Words `toml:"project"`
	Tags    Words `toml:"tags"`
}

// Words are a program's arguments. They are written as a list, or as one
// string if splitting it at spaces is all that a shell would do.
type Words []string

// UnmarshalText splits the string form.
func (w *Words) UnmarshalText(text []byte) error {
	i := strings.IndexAny(strings.TrimSpace(string(text)), "\"'`$&|;<>()*?~\\\n")
	if i >= 0 {
		return fmt.Errorf(`%q is not run by a shell; write it as a list, such as ["make", "test"] or ["sh", "-c", "make && make test"]`, text)
	}
	*w = strings.Fields(string(text))
	return nil
}

// Scope is the reach of a test lane. The zero value is one repository.
type Scope struct{ Machine bool }

// UnmarshalText takes "repository" or "machine".
func (s *Scope) UnmarshalText(text []byte) error {
	s.Machine = string(text) == "machine"
	if !s.Machine && string(text) != "repository" {
		return fmt.Errorf(`%q is no scope; use "repository" or "machine"`, text)
	}
	return nil
}
