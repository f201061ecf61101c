package main

import (
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame/lazy"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	// usualWidth is the width of help, and of a listing that goes into a pipe.
	usualWidth = 80
	// leastRoom is the narrowest space into which text is wrapped.
	leastRoom = 20
	// widestFirstColumn keeps one long name from crowding every row of a table.
	widestFirstColumn = 24
	columnGap         = 2
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// screenWidth is how many columns a listing may fill.
func screenWidth() int {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	}
	if width <= 0 {
		return usualWidth
	}
	return width
}

// wordPattern matches a word with the spaces before it. A short command in backquotes is one word, so that it can be copied.
var wordPattern = lazy.Regexp(" *(?:`[^`]{1,70}`[^ ]*|[^ ]+)")

// wrap breaks one line at spaces, and indents each further line. A word that
// is wider than a whole line is split, unless it has a slash, as a path does.
func wrap(line string, width, indent int) string {
	if ansi.StringWidth(line) <= width {
		return line
	}
	room := max(width-indent, leastRoom)
	newLine := "\n" + strings.Repeat(" ", indent)
	var out strings.Builder
	column := 0
	for _, word := range wordPattern().FindAllString(line, -1) {
		if column > 0 && column+ansi.StringWidth(word) > indent+room {
			out.WriteString(newLine)
			column, word = indent, strings.TrimLeft(word, " ")
		}
		column += ansi.StringWidth(word)
		if column > indent+room && !strings.Contains(word, "/") {
			word = strings.ReplaceAll(ansi.Hardwrap(word, room, true), "\n", newLine)
		}
		out.WriteString(word)
	}
	return out.String()
}

// fit wraps each line of a text to the screen. What runs over is indented two columns further than its line.
func fit(text string) string { return fitWidth(text, screenWidth()) }

// fitTerminal is fit for sentences, which keep their lines if the file is no terminal.
func fitTerminal(file *os.File, text string) string {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil || width == 0 {
		return safetext.Printable(text)
	}
	return fitWidth(text, width)
}

func fitWidth(text string, width int) string {
	lines := strings.Split(safetext.Printable(text), "\n")
	for i, line := range lines {
		lines[i] = wrap(line, width, 2+len(line)-len(strings.TrimLeft(line, " ")))
	}
	return strings.Join(lines, "\n")
}

// indented sets a message's text in by four columns, so that no line of it can pass for a heading.
// A whole text keeps its lines in a pipe, since a person may be saving it.
func indented(text string, whole bool) string {
	keepLines := whole && !isTerminal(os.Stdout)
	width := screenWidth()
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = "    " + line
		if !keepLines {
			lines[i] = wrap(strings.ReplaceAll(lines[i], "\t", "    "), width, 4)
		}
	}
	return strings.Join(lines, "\n")
}

// table lines up rows under their heading, which is the first row, and fits them to the screen without cutting a name.
// The last column wraps. Columns for which there is no room go beneath each row, as "heading: value".
func table(rows [][]string) string {
	if len(rows) < 2 {
		return ""
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i] = safetext.Excerpt(cell, 4096)
		}
	}
	width := screenWidth()
	starts := columnStarts(rows, width)
	var out strings.Builder
	for n, row := range rows {
		out.WriteString(rowText(row[:len(starts)], starts, width))
		for i := len(starts); i < len(row) && n > 0; i++ {
			out.WriteString(cellBeneath(rows[0][i], row[i], width))
		}
	}
	return out.String()
}

// columnStarts returns where each column starts, for as many columns as fit.
func columnStarts(rows [][]string, width int) []int {
	widths, total := make([]int, len(rows[0])), -columnGap
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], ansi.StringWidth(row[i]))
		}
		total += widths[i] + columnGap
	}
	if total > width {
		widths[0] = min(widths[0], widestFirstColumn)
		last := len(widths) - 1
		if !slices.ContainsFunc(rows, func(row []string) bool { return isPath(row[last]) }) {
			widths[last] = min(widths[last], leastRoom)
		}
	}
	starts := []int{0}
	for i := 1; i < len(widths); i++ {
		start := starts[i-1] + widths[i-1] + columnGap
		if start+widths[i] > width {
			break
		}
		starts = append(starts, start)
	}
	return starts
}

// rowText puts each cell in its column. A first cell that is too wide gets a line to itself.
func rowText(cells []string, starts []int, width int) string {
	above, line := "", cells[0]
	for i := 1; i < len(cells); i++ {
		if ansi.StringWidth(line)+columnGap > starts[i] {
			above, line = line+"\n", ""
		}
		line += strings.Repeat(" ", starts[i]-ansi.StringWidth(line)) + cells[i]
	}
	if len(cells) > 1 {
		line = wrap(line, width, starts[len(starts)-1])
	}
	return above + strings.TrimRight(line, " ") + "\n"
}

func cellBeneath(heading, cell string, width int) string {
	if cell == "" || cell == "-" {
		return ""
	}
	line := "  " + strings.ToLower(heading) + ": " + cell
	if isPath(cell) {
		return line + "\n"
	}
	return wrap(line, width, 4) + "\n"
}

func isPath(cell string) bool { return strings.HasPrefix(cell, "/") || strings.HasPrefix(cell, "~/") }

// shortPath writes the home folder as ~, which a shell reads back.
func shortPath(path string) string {
	home, err := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, home+"/"); ok && err == nil {
		return "~/" + rest
	}
	return path
}
