package setup

import (
	"bytes"
	"errors"
	"slices"

	"github.com/tailscale/hujson"
)

// Syntax is the kind of JSON that a host reads. An edit keeps every comment
// that is outside our own entries, and refuses a file that the host would not load.
type Syntax int

// The kinds of JSON.
const (
	Plain             Syntax = iota
	Comments                 // with // and /* */
	CommentsAndCommas        // also with a comma after the last item
)

func (s Syntax) check(root hujson.Value) error {
	switch {
	case s == Plain && !root.IsStandard():
		return errors.New("not valid JSON: it has a comment or a trailing comma, so the host does not load it either")
	case s == Comments && hasTrailingComma(root):
		return errors.New("not valid JSON: it has a trailing comma, so the host does not load it either")
	}
	return nil
}

func hasTrailingComma(root hujson.Value) bool {
	for v := range root.All() {
		var items []item
		switch container := v.Value.(type) {
		case *hujson.Object:
			items = membersOf(container)
		case *hujson.Array:
			items = elementsOf(container)
		}
		if endsInComma(items) {
			return true
		}
	}
	return false
}

// item is the space and comments around a member or an element. They belong to the
// parser's item, though a comment before it is often about the line above.
type item struct{ before, after *hujson.Extra }

func membersOf(object *hujson.Object) (items []item) {
	for i := range object.Members {
		items = append(items, item{&object.Members[i].Name.BeforeExtra, &object.Members[i].Value.AfterExtra})
	}
	return items
}

func elementsOf(list *hujson.Array) (items []item) {
	for i := range list.Elements {
		items = append(items, item{&list.Elements[i].BeforeExtra, &list.Elements[i].AfterExtra})
	}
	return items
}

// endsInComma follows the library, which writes a comma after a last item whose after is not nil.
func endsInComma(items []item) bool { return len(items) > 0 && *items[len(items)-1].after != nil }

func appendMember(object *hujson.Object, m hujson.ObjectMember) {
	makeRoom(membersOf(object), item{&m.Name.BeforeExtra, &m.Value.AfterExtra}, &object.AfterExtra)
	object.Members = append(object.Members, m)
}

func appendElement(list *hujson.Array, v hujson.Value) {
	makeRoom(elementsOf(list), item{&v.BeforeExtra, &v.AfterExtra}, &list.AfterExtra)
	list.Elements = append(list.Elements, v)
}

func removeMember(object *hujson.Object, i int) {
	closeGap(membersOf(object), i, &object.AfterExtra)
	object.Members = slices.Delete(object.Members, i, i+1)
}

func removeElement(list *hujson.Array, i int) {
	closeGap(elementsOf(list), i, &list.AfterExtra)
	list.Elements = slices.Delete(list.Elements, i, i+1)
}

// makeRoom prepares for a new last item. The comments before the closing bracket stay above it.
func makeRoom(items []item, added item, end *hujson.Extra) {
	if endsInComma(items) {
		*added.after = hujson.Extra{}
	}
	comments, space := splitComments(*end)
	*added.before, *end = join(comments, *added.before), space
}

// closeGap prepares for the removal of an item. What follows it takes over its comments.
func closeGap(items []item, i int, end *hujson.Extra) {
	last := i == len(items)-1
	next := end
	if !last {
		next = items[i+1].before
	}
	for _, extra := range []hujson.Extra{*items[i].after, *items[i].before} {
		comments, _ := splitComments(extra)
		*next = join(comments, *next)
	}
	if !last || i == 0 {
		return
	}
	previous := items[i-1].after
	if endsInComma(items) {
		*previous = append(hujson.Extra{}, *previous...)
	} else {
		*end, *previous = slices.Concat(*previous, *end), nil
	}
}

func hasComment(extra hujson.Extra) bool { return len(bytes.TrimSpace(extra)) > 0 }

// splitComments cuts extra after its last comment.
func splitComments(extra hujson.Extra) (comments, space hujson.Extra) {
	n := len(bytes.TrimRight(extra, " \t\r\n"))
	return extra[:n:n], extra[n:]
}

// join puts comments before extra, with a line break if a // comment would swallow what follows.
func join(comments, extra hujson.Extra) hujson.Extra {
	lastLine := comments[bytes.LastIndexByte(comments, '\n')+1:]
	startsLine := bytes.HasPrefix(bytes.TrimLeft(extra, " \t\r"), []byte("\n"))
	if bytes.Contains(lastLine, []byte("//")) && !startsLine {
		return slices.Concat(comments, hujson.Extra("\n"), extra)
	}
	return slices.Concat(comments, extra)
}
