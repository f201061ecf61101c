package safetext

import (
	"fmt"
	"strings"
	"unicode"
)

// SpellOut is [Printable] for what a person is asked to approve. It also shows
// tabs, and the characters that would take no room or pass for a space.
func SpellOut(text string) string {
	var b strings.Builder
	// Printable would drop a carriage return at a line's end, which changes what a shell does.
	for _, r := range Printable(strings.ReplaceAll(text, "\r", `\r`)) {
		switch {
		case r == '\t':
			b.WriteString("⇥   ")
		case r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Zs, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		default:
			b.WriteRune(r)
		}
	}
	return b.String()
}
