// Package safetext shortens text, and keeps it from controlling a terminal.
package safetext

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable makes text safe for a terminal. Line feeds and tabs stay, CRLF
// becomes a line feed, and whatever else could move the cursor, start an
// escape sequence or reorder a line is spelled out, as in \x1b.
func Printable(text string) string {
	plain := 0 // most text is all ASCII, which needs no decoding
	for plain < len(text) && (text[plain]-' ' < 0x7f-' ' || text[plain] == '\n') {
		plain++
	}
	if !strings.ContainsFunc(text[plain:], unsafeRune) {
		return text
	}
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if unsafeRune(r) && r != utf8.RuneError {
			quoted := strconv.QuoteRuneToASCII(r)
			b.WriteString(quoted[1 : len(quoted)-1])
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

func unsafeRune(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return r <= 0x9f || r == utf8.RuneError || r == '\u2028' || r == '\u2029' || unicode.Is(unicode.Bidi_Control, r)
}

// Excerpt returns the start of text as one printable line, with an ellipsis
// if more than limit bytes had to go. It shares no memory with text.
func Excerpt(text string, limit int) string {
	text = strings.TrimSpace(text)
	head := Cut(text, limit)
	var words strings.Builder
	words.Grow(len(head) + 1)
	for word := range strings.FieldsSeq(head) {
		words.WriteString(word)
		words.WriteByte(' ')
	}
	line := Printable(strings.TrimSuffix(words.String(), " "))
	if len(head) < len(text) {
		line += "…"
	}
	return line
}

// Cut returns at most limit bytes from the start of text, in whole characters.
func Cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:max(limit, 0)]
}
