package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// JSON is a settings file open for editing. Whatever an edit does not touch
// keeps its bytes, and new values copy the file's indentation.
type JSON struct {
	root    hujson.Value
	indent  string
	newline string
}

// EditJSON is [Syntax.Edit] for a file of plain JSON.
func EditJSON(change func(*JSON) error) Edit { return Plain.Edit(change) }

// Edit makes an Edit of a function that changes the parsed file.
func (s Syntax) Edit(change func(*JSON) error) Edit {
	return keepBOM(func(text []byte) ([]byte, error) {
		doc, err := parseJSON(text)
		if err != nil {
			return nil, err
		}
		if err := s.check(doc.root); err != nil {
			return nil, err
		}
		before := doc.root.Pack()
		if err := change(doc); err != nil {
			return nil, err
		}
		after := doc.root.Pack()
		if !bytes.Equal(before, after) {
			return after, nil
		}
		return text, nil
	})
}

func parseJSON(text []byte) (*JSON, error) {
	doc := &JSON{indent: "  ", newline: newlineOf(text)}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	var err error
	// The parser wants a line break after a comment on the last line.
	if doc.root, err = hujson.Parse(append(slices.Clip(text), '\n')); err != nil {
		return nil, fmt.Errorf("not valid JSON: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	doc.root.AfterExtra = bytes.TrimSuffix(doc.root.AfterExtra, []byte("\n"))
	top, ok := doc.root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("not a JSON object")
	}
	if len(top.Members) > 0 {
		space := top.Members[0].Name.BeforeExtra
		i := bytes.LastIndexByte(space, '\n')
		if i >= 0 {
			line := space[i+1:]
			doc.indent = string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])
		} else {
			doc.indent, doc.newline = "", "" // a file on one line stays on one line
		}
	}
	return doc, nil
}

// Path names a value by the keys that lead to it.
type Path []string

func (p Path) with(key string) Path { return append(slices.Clip(p), key) }

// Merge sets each field of a struct in the object at path, which it makes if
// need be. Other members of that object stay.
func (d *JSON) Merge(path Path, fields any) error {
	text, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	object, _ := readJSON(text).root.Value.(*hujson.Object)
	for _, field := range object.Members {
		if err := d.Set(path.with(decode[string](field.Name.Value)), decode[any](field.Value.Value)); err != nil {
			return err
		}
	}
	return nil
}

// Set writes value at path, and makes the objects that lead there.
func (d *JSON) Set(path Path, value any) error {
	v, err := d.reach(path)
	if err != nil {
		return err
	}
	return d.replace(v, len(path), value)
}

// Delete removes the value at path, and the objects that this leaves empty.
func (d *JSON) Delete(path Path) {
	if len(path) == 0 {
		return
	}
	parent := path[:len(path)-1]
	object, ok := d.find(parent).(*hujson.Object)
	if !ok {
		return
	}
	i := memberIndex(object, path[len(path)-1])
	if i < 0 {
		return
	}
	removeMember(object, i)
	if len(object.Members) == 0 && !hasComment(object.AfterExtra) {
		object.AfterExtra = nil
		d.Delete(parent)
	}
}

// Include adds to the list at path each of the strings that it lacks.
func (d *JSON) Include(path Path, items []string) error {
	list, err := d.list(path)
	if err != nil {
		return err
	}
	for _, item := range items {
		if !slices.ContainsFunc(list.Elements, isOneOf(item)) {
			if err := d.push(list, len(path), item); err != nil {
				return err
			}
		}
	}
	return nil
}

// Exclude removes the strings from the list at path, and the list if they were all it had.
func (d *JSON) Exclude(path Path, items []string) {
	if list, ok := d.find(path).(*hujson.Array); ok && drop(list, isOneOf(items...)) {
		d.Delete(path)
	}
}

// find returns the value at path, or nil.
func (d *JSON) find(path Path) hujson.ValueTrimmed {
	v := d.root.Value
	for _, key := range path {
		v = member(v, key)
	}
	return v
}

// reach returns the place of the value at path. What is missing is made, as null.
func (d *JSON) reach(path Path) (*hujson.Value, error) {
	v := &d.root
	for depth, key := range path {
		if v.Value.Kind() == 'n' {
			v.Value = &hujson.Object{}
		}
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return nil, fmt.Errorf("%q is not an object", strings.Join(path[:depth], "."))
		}
		i := memberIndex(object, key)
		if i < 0 {
			i = len(object.Members)
			if i == 0 && !hasComment(object.AfterExtra) {
				object.AfterExtra = d.lineAt(depth)
			}
			appendMember(object, hujson.ObjectMember{
				Name:  hujson.Value{BeforeExtra: d.lineAt(depth + 1), Value: hujson.String(key)},
				Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal("null")},
			})
		}
		v = &object.Members[i].Value
	}
	return v, nil
}

// list returns the list at path, which it makes if need be.
func (d *JSON) list(path Path) (*hujson.Array, error) {
	v, err := d.reach(path)
	if err != nil {
		return nil, err
	}
	if v.Value.Kind() == 'n' {
		v.Value = &hujson.Array{}
	}
	list, ok := v.Value.(*hujson.Array)
	if !ok {
		return nil, fmt.Errorf("%q is not a list", strings.Join(path, "."))
	}
	return list, nil
}

// push appends value to a list that lies depth levels down.
func (d *JSON) push(list *hujson.Array, depth int, value any) error {
	element := hujson.Value{BeforeExtra: d.lineAt(depth + 1)}
	n := len(list.Elements)
	if n == 0 && !hasComment(list.AfterExtra) {
		list.AfterExtra = d.lineAt(depth)
	} else if n > 0 && !bytes.Contains(list.Elements[n-1].BeforeExtra, []byte("\n")) {
		element.BeforeExtra = hujson.Extra(" ")
	}
	err := d.replace(&element, depth+1, value)
	appendElement(list, element)
	return err
}

// replace writes value into v, unless v already means the same.
func (d *JSON) replace(v *hujson.Value, depth int, value any) error {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	if d.newline != "" {
		enc.SetIndent(strings.Repeat(d.indent, depth), d.indent)
	}
	if err := enc.Encode(value); err != nil {
		return err
	}
	fresh, err := hujson.Parse(bytes.ReplaceAll(text.Bytes(), []byte("\n"), []byte(cmp.Or(d.newline, "\n"))))
	if err != nil {
		return err
	}
	if !reflect.DeepEqual(decode[any](v.Value), decode[any](fresh.Value)) {
		v.Value = fresh.Value
	}
	return nil
}

// lineAt starts a line that lies depth levels down.
func (d *JSON) lineAt(depth int) hujson.Extra {
	return hujson.Extra(d.newline + strings.Repeat(d.indent, depth))
}

// drop removes the matching elements and reports whether that left nothing in the list, not even a comment.
func drop(list *hujson.Array, match func(hujson.Value) bool) (emptied bool) {
	had := len(list.Elements)
	for i := had - 1; i >= 0; i-- {
		if match(list.Elements[i]) {
			removeElement(list, i)
		}
	}
	return had > 0 && len(list.Elements) == 0 && !hasComment(list.AfterExtra)
}

func isOneOf(items ...string) func(hujson.Value) bool {
	return func(v hujson.Value) bool {
		text, ok := v.Value.(hujson.Literal)
		return ok && slices.Contains(items, text.String())
	}
}

// member returns the value under key, or nil if v is no object or lacks it.
func member(v hujson.ValueTrimmed, key string) hujson.ValueTrimmed {
	if object, ok := v.(*hujson.Object); ok {
		i := memberIndex(object, key)
		if i >= 0 {
			return object.Members[i].Value.Value
		}
	}
	return nil
}

// memberIndex finds the last member of that name, which is the one hosts obey.
func memberIndex(object *hujson.Object, key string) int {
	for i, m := range slices.Backward(object.Members) {
		if isOneOf(key)(m.Name) {
			return i
		}
	}
	return -1
}

// decode reads as much of v as fits a T.
func decode[T any](v hujson.ValueTrimmed) (value T) {
	if v != nil {
		plain := hujson.Value{Value: v}.Clone()
		plain.Standardize()
		_ = json.Unmarshal(plain.Pack(), &value) // another program's entry need not fit
	}
	return value
}

// Lookup reads the value at path in a file's text, as far as it fits a T.
func Lookup[T any](text []byte, path ...string) T {
	return decode[T](readJSON(text).find(path))
}

// readJSON parses a file for looking only. A broken one counts as empty.
func readJSON(text []byte) *JSON {
	doc, err := parseJSON(bytes.TrimPrefix(text, []byte(bom)))
	if err != nil {
		return &JSON{}
	}
	return doc
}
