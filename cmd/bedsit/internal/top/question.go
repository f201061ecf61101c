package top

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

// minQuestionWidth is the narrowest screen on which a question is shown, and so can be answered.
const minQuestionWidth = 20

// A question is the approval on the screen, and how much of it the person has been shown.
type question struct {
	frame.Approval
	// lines are all of it, wrapped for width.
	lines []string
	width int
	// The screen holds shown lines, from offset on.
	offset, shown int
	// seen counts the lines, from the first and without a gap, that have been on the screen.
	seen int
}

func (q *question) seenWhole() bool { return q.seen > 0 && q.seen == len(q.lines) }

// place fits the question into at most height lines, and reports whether that shows something new.
func (q *question) place(width, height int, home string) (fresh bool) {
	if width < minQuestionWidth || height < 1 {
		q.shown = 0
		return false
	}
	if width != q.width {
		whole := q.seenWhole()
		q.lines, q.width, q.offset, q.seen = questionLines(q.Approval, width, home), width, 0, 0
		if whole {
			q.seen = len(q.lines)
		}
	}
	fresh = q.shown == 0
	q.shown = min(height, len(q.lines))
	q.offset = max(min(q.offset, len(q.lines)-q.shown), 0)
	if q.offset <= q.seen && q.offset+q.shown > q.seen {
		q.seen, fresh = q.offset+q.shown, true
	}
	return fresh
}

// questionLines leaves nothing out. Each line of the agent's text starts with
// a bar, so none can pass for one of bedsit's own; a dotted bar continues a line.
func questionLines(a frame.Approval, width int, home string) []string {
	lines := wrap(alert, a.Role+" "+a.Wants, "", width)
	if a.Project != "" && !strings.Contains(a.Wants, a.Project) {
		lines = append(lines, wrap(plain, "in "+shortPath(a.Project, home), "", width)...)
	}
	for line := range strings.Lines(safetext.SpellOut(a.Text)) {
		line = strings.TrimSuffix(line, "\n")
		// In a command every space counts, and breaking between words would drop some.
		if a.Kind != frame.ApproveTool {
			line = ansi.WrapWc(line, width-2, "")
		}
		bar, colour := "│ ", patchStyle(line)
		for _, part := range breakLines(line, width-2) {
			lines, bar = append(lines, yellow.of(bar)+colour.of(part)), "┆ "
		}
	}
	if a.Always != "" && !a.TerminalOnly {
		lines = append(lines, wrap(faint, "Always allows: "+a.Always, "", width)...)
	}
	return lines
}

// breakLines breaks text into lines that fit width cells on any terminal, so that none loses its end.
// It counts each code point by itself, since many terminals do so even where several make up one symbol.
func breakLines(text string, width int) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		start, used := 0, 0
		for i, r := range line {
			cells := 1
			if r > unicode.MaxASCII {
				cells = max(ansi.StringWidth(string(r)), ansi.StringWidthWc(string(r)))
			}
			if used+cells > width {
				lines, start, used = append(lines, line[start:i]), i, 0
			}
			used += cells
		}
		lines = append(lines, line[start:])
	}
	return lines
}

// questionPanel draws the question between a title and its keys, or nothing if it is not shown.
func (m *model) questionPanel() []string {
	q := m.question
	if q == nil || q.shown == 0 {
		return nil
	}
	title := "Approval"
	if len(m.approvals) > 1 {
		title += fmt.Sprintf(" %d of %d", slices.Index(m.approvals, q.Approval)+1, len(m.approvals))
	}
	note := frame.ShortID(q.ID) + " · " + age(q.Since, m.now)
	if q.shown < len(q.lines) {
		note = fmt.Sprintf("lines %d-%d of %d · %s", q.offset+1, q.offset+q.shown, len(q.lines), note)
	}
	return slices.Concat([]string{rule(title, note, m.width)}, q.lines[q.offset:q.offset+q.shown], []string{m.questionKeys(), faint.of(strings.Repeat("─", m.width))})
}

func (m *model) questionKeys() string {
	q := m.question
	var keys []string
	if q.shown < len(q.lines) {
		keys = append(keys, "space more", "b back")
	}
	switch {
	case q.TerminalOnly:
		keys = append(keys, "O open its terminal, which alone takes the answer")
	case q.seenWhole() && q.Always != "":
		keys = append(keys, "y approve", "a always", "d deny", "D deny with a reason")
	case q.seenWhole():
		keys = append(keys, "y approve", "d deny", "D deny with a reason")
	default:
		keys = append(keys, "d deny", "D deny with a reason")
	}
	if len(m.approvals) > 1 {
		keys = append(keys, "] next")
	}
	if m.prompt != nil || !m.guard.ready() {
		return keyLine(faint, keys)
	}
	return keyLine(alert, keys)
}
