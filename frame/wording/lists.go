package wording

import (
	"fmt"
	"strings"
)

// ShownNames is how many names of a long list a text spells out.
const ShownNames = 20

// Some names the first few of a list that may be long.
func Some(names []string) string { return SomeOf(names, len(names)) }

// SomeOf is [Some] for a list of total names, of which the first are given.
func SomeOf(names []string, total int) string {
	names = names[:min(len(names), ShownNames)]
	if total == len(names) {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), total-len(names))
}
