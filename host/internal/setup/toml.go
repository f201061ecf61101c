package setup

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// TOML is a settings file open for editing. An edit changes whole lines and
// leaves every other byte alone.
type TOML struct {
	text []byte
}

// EditTOML makes an Edit of a function that changes the parsed file.
func EditTOML(change func(*TOML) error) Edit {
	return keepBOM(func(text []byte) ([]byte, error) {
		if err := DecodeTOML(text, new(any)); err != nil {
			return nil, err
		}
		doc := &TOML{text: text}
		err := change(doc)
		return doc.text, err
	})
}

// DecodeTOML reads a settings file into v. Its error names the line at fault.
func DecodeTOML(text []byte, v any) error {
	err := toml.Unmarshal(bytes.TrimPrefix(text, []byte(bom)), v)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := at.Position()
		return fmt.Errorf("not valid TOML: line %d, column %d: %s", line, column, strings.TrimPrefix(at.Error(), "toml: "))
	}
	return err
}

// get returns the value at path, or nil.
func (d *TOML) get(path Path) (value any) {
	if DecodeTOML(d.text, &value) != nil {
		return nil
	}
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// Merge sets each field of a flat struct in table, which it adds at the end of
// the file if need be. Other keys of that table stay.
func (d *TOML) Merge(table Path, fields any) error {
	text, err := toml.Marshal(fields)
	if err != nil {
		return err
	}
	source := &TOML{text: text}
	for _, field := range source.entries() {
		if err := d.set(table, field.path, source.get(field.path)); err != nil {
			return err
		}
	}
	return nil
}

// Default sets key in table unless the person has set it.
func (d *TOML) Default(table, key Path, value string) error {
	if d.get(slices.Concat(table, key)) != nil {
		return nil
	}
	return d.set(table, key, value)
}

// set takes bare keys only, and a value of the types that get returns.
func (d *TOML) set(table, key Path, value any) error {
	path := slices.Concat(table, key)
	if reflect.DeepEqual(d.get(path), value) {
		return nil
	}
	line, err := toml.Marshal(struct{ V any }{value})
	if err != nil {
		return err
	}
	d.put(table, key, strings.TrimSpace(strings.TrimPrefix(string(line), "V =")))
	if !reflect.DeepEqual(d.get(path), value) {
		return inlineError(table)
	}
	return nil
}

// Delete removes the table at path and all that is in it, except comments.
func (d *TOML) Delete(path Path) error {
	for _, e := range slices.Backward(d.entries()) {
		if len(e.path) < len(path) || !slices.Equal(e.path[:len(path)], path) {
			continue
		}
		start := e.start
		gap := newlineOf(d.text)
		if e.header && bytes.HasSuffix(d.text[:start], []byte(gap+gap)) {
			start -= len(gap)
		}
		d.splice(start, e.end, "")
	}
	if d.get(path) != nil {
		return inlineError(path)
	}
	return nil
}

func inlineError(table Path) error {
	return fmt.Errorf("cannot edit %s in the form it has here; write each entry of %s as a table under its own [heading]", strings.Join(table, "."), table[0])
}

func (d *TOML) put(table, key Path, value string) {
	newline, path := newlineOf(d.text), slices.Concat(table, key)
	entries := d.entries()
	// The new line goes last under the nearest heading at or below table.
	after, heading, under := -1, Path(nil), Path(nil)
	for _, e := range entries {
		if e.header {
			under = e.path
		} else if slices.Equal(e.path, path) {
			d.splice(e.keyEnd, e.valueEnd, " = "+value)
			return
		}
		if len(under) >= max(len(table), len(heading)) && len(under) < len(path) && slices.Equal(under, path[:len(under)]) {
			after, heading = e.end, under
		}
	}
	var lead string
	if after < 0 {
		after, heading = len(d.text), table
		lead = "[" + strings.Join(table, ".") + "]" + newline
		if after > 0 {
			lead = newline + lead
		}
	}
	if after > 0 && d.text[after-1] != '\n' {
		lead = newline + lead
	}
	d.splice(after, after, lead+strings.Join(path[len(heading):], ".")+" = "+value+newline)
}

func (d *TOML) splice(start, end int, text string) {
	d.text = slices.Concat(d.text[:start], []byte(text), d.text[end:])
}

// tomlEntry is a heading or a key with its value.
type tomlEntry struct {
	path             Path // from the top of the file
	header           bool
	start, end       int // its whole lines
	keyEnd, valueEnd int
}

func (d *TOML) entries() []tomlEntry {
	var (
		parser  unstable.Parser
		table   Path
		entries []tomlEntry
	)
	for parser.Reset(d.text); parser.NextExpression(); {
		node := parser.Expression()
		e := tomlEntry{header: node.Kind != unstable.KeyValue}
		if !e.header {
			e.path = table
		}
		for keys := node.Key(); keys.Next(); {
			e.path = e.path.with(string(keys.Node().Data))
			e.keyEnd = int(keys.Node().Raw.Offset + keys.Node().Raw.Length)
		}
		e.valueEnd = int(node.Raw.Offset + node.Raw.Length)
		if e.header {
			table, e.valueEnd = e.path, e.keyEnd
		}
		e.start, e.end = bytes.LastIndexByte(d.text[:e.keyEnd], '\n')+1, len(d.text)
		i := bytes.IndexByte(d.text[e.valueEnd:], '\n')
		if i >= 0 {
			e.end = e.valueEnd + i + 1
		}
		entries = append(entries, e)
	}
	return entries
}
