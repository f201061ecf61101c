package top

import (
	"slices"
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
)

// An input is text being typed on one line of the screen. A paste may put
// line breaks in it.
type input struct {
	text []rune
	at   int
}

func (in *input) String() string { return string(in.text) }

func (in *input) insert(text string) {
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	in.text = slices.Insert(in.text, in.at, runes...)
	in.at += len(runes)
}

func (in *input) cut(from, to int) {
	in.text, in.at = slices.Delete(in.text, from, to), from
}

// press applies a key as a shell's line editor would.
func (in *input) press(key tea.KeyPressMsg) {
	before, after := max(in.at-1, 0), min(in.at+1, len(in.text))
	switch key.String() {
	case "left", "ctrl+b":
		in.at = before
	case "right", "ctrl+f":
		in.at = after
	case "home", "ctrl+a":
		in.at = 0
	case "end", "ctrl+e":
		in.at = len(in.text)
	case "backspace", "ctrl+h":
		in.cut(before, in.at)
	case "delete", "ctrl+d":
		in.cut(in.at, after)
	case "ctrl+u":
		in.cut(0, in.at)
	case "ctrl+k":
		in.cut(in.at, len(in.text))
	case "ctrl+w", "alt+backspace":
		kept := strings.TrimRightFunc(string(in.text[:in.at]), unicode.IsSpace)
		kept = strings.TrimRightFunc(kept, func(r rune) bool { return !unicode.IsSpace(r) })
		in.cut(len([]rune(kept)), in.at)
	case "alt+enter", "shift+enter", "ctrl+j":
		in.insert("\n")
	default:
		in.insert(key.Text)
	}
}

// view returns the text around the cursor in width cells, and the cursor's cell.
func (in *input) view(width int) (line string, cursor int) {
	show := func(runes []rune) string { return plain.of(strings.ReplaceAll(string(runes), "\n", "↵")) }
	before := show(in.text[max(in.at-width, 0):in.at])
	over := ansi.StringWidth(before) - width + 1
	if over > 0 {
		before = ansi.TruncateLeft(before, over+1, "…")
	}
	return before + show(in.text[in.at:min(in.at+width, len(in.text))]), ansi.StringWidth(before)
}
