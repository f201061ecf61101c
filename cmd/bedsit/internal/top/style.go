package top

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// A style is the parameters of a select-graphic-rendition sequence. Only the
// terminal's own colours are used, so they suit light and dark themes alike.
type style string

const (
	plain   style = ""
	bold    style = "1"
	faint   style = "2"
	reverse style = "7"
	red     style = "31"
	green   style = "32"
	yellow  style = "33"
	cyan    style = "36"
	alert   style = "1;33"
	heading style = "1;36"
)

// of is the one way that text reaches the screen. It makes it a single
// printable line, so nothing that an agent wrote can steer the terminal.
func (s style) of(text string) string {
	text = strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, safetext.Printable(text))
	if s == plain || text == "" {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + ansi.ResetStyle
}

// fit cuts or pads styled text to exactly width cells.
func fit(text string, width int) string {
	text = ansi.Truncate(text, width, "…")
	return text + strings.Repeat(" ", max(0, width-ansi.StringWidth(text)))
}

// spread puts left and right at the two ends of a line. Left gives way.
func spread(left, right string, width int) string {
	if right == "" {
		return left
	}
	return fit(left, max(0, width-ansi.StringWidth(right)-1)) + " " + right
}

// rule is a line across the screen with a title in it, and a note at its end.
func rule(title, note string, width int) string {
	left := faint.of("── ") + bold.of(title) + " "
	if note != "" {
		note = " " + note + " ──"
	}
	return left + faint.of(strings.Repeat("─", max(0, width-ansi.StringWidth(left+note)))+note)
}

// wrap breaks text into lines of at most width cells, each after indent.
func wrap(s style, text, indent string, width int) (lines []string) {
	text = strings.ReplaceAll(safetext.Printable(strings.TrimSpace(text)), "\t", "    ")
	for line := range strings.SplitSeq(ansi.Wrap(text, max(width-len(indent), 10), ""), "\n") {
		lines = append(lines, indent+s.of(line))
	}
	return lines
}

func stateStyle(state frame.State) style {
	switch state {
	case frame.Busy:
		return green
	case frame.Blocked:
		return alert
	case frame.Starting:
		return cyan
	case frame.Disconnected:
		return red
	case frame.Offline:
		return faint
	}
	return plain
}

// age says in one unit how long ago a timestamp was.
func age(timestamp string, now time.Time) string {
	then, err := time.Parse(time.RFC3339, timestamp)
	d := max(now.Sub(then), 0)
	switch {
	case err != nil:
		return ""
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(d.Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	default:
		return fmt.Sprintf("%dd", int(d.Hours()/24))
	}
}

// shortPath writes the home folder as ~.
func shortPath(path, home string) string {
	if rel, err := filepath.Rel(home, path); err == nil && filepath.IsLocal(rel) {
		return filepath.Join("~", rel)
	}
	return path
}
