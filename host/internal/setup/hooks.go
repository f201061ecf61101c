package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/tailscale/hujson"

	"github.com/bedsit-dev/bedsit/host/internal/dialect"
)

// binaryOf returns the bedsit that h runs, or "" if h is someone else's hook.
func binaryOf(h dialect.Handler, running string) string {
	words := append([]string{h.Command}, h.Args...)
	if h.Args == nil {
		words, _ = shellquote.Split(h.Command) // ours always splits
	}
	if len(words) < 2 || words[1] != "hook" {
		return ""
	}
	if words[0] == running || strings.HasPrefix(filepath.Base(words[0]), "bedsit") {
		return words[0]
	}
	return ""
}

// SetHooks makes hooks, at most one for each event, the only ones in the file
// that run bedsit. One that is there already keeps its place in the list,
// because Codex remembers trust by position.
func (d *JSON) SetHooks(binary string, hooks []dialect.Spec) error {
	isOurs := func(v hujson.Value) bool { return binaryOf(decode[dialect.Handler](v.Value), binary) != "" }
	kept := map[hujson.ValueTrimmed]bool{}
	for _, spec := range hooks {
		groups, err := d.list(Path{"hooks", spec.Event})
		if err != nil {
			return err
		}
		i := slices.IndexFunc(groups.Elements, func(group hujson.Value) bool {
			handlers := handlersOf(group).Elements
			return len(handlers) == 1 && isOurs(handlers[0])
		})
		if i >= 0 {
			err = d.replace(&groups.Elements[i], 3, spec)
		} else {
			i, err = len(groups.Elements), d.push(groups, 2, spec)
		}
		if err != nil {
			return err
		}
		kept[groups.Elements[i].Value] = true
	}
	for _, event := range d.events() {
		groups, ok := d.find(Path{"hooks", event}).(*hujson.Array)
		if ok && drop(groups, func(group hujson.Value) bool { return !kept[group.Value] && drop(handlersOf(group), isOurs) }) {
			d.Delete(Path{"hooks", event})
		}
	}
	return nil
}

// PlacedHook is one of our hooks as found in a file.
type PlacedHook struct {
	Event, Matcher string
	// Group and Index are its position under the event.
	Group, Index int
	Handler      dialect.Handler
	Binary       string
}

// FindHooks lists the hooks in a file's text that run bedsit.
func FindHooks(text []byte, running string) (found []PlacedHook) {
	d := readJSON(text)
	for _, event := range d.events() {
		for g, group := range decode[[]dialect.Spec](d.find(Path{"hooks", event})) {
			for i, handler := range group.Handlers {
				binary := binaryOf(handler, running)
				if binary != "" {
					found = append(found, PlacedHook{event, group.Matcher, g, i, handler, binary})
				}
			}
		}
	}
	return found
}

// HookBinary is a File's Binary for a file of hooks.
func HookBinary(text []byte, running string) string {
	found := FindHooks(text, running)
	if len(found) > 0 {
		return found[0].Binary
	}
	return ""
}

func (d *JSON) events() (names []string) {
	if events, ok := d.find(Path{"hooks"}).(*hujson.Object); ok {
		for _, event := range events.Members {
			names = append(names, decode[string](event.Name.Value))
		}
	}
	return names
}

func handlersOf(group hujson.Value) *hujson.Array {
	if handlers, ok := member(group.Value, "hooks").(*hujson.Array); ok {
		return handlers
	}
	return &hujson.Array{}
}
