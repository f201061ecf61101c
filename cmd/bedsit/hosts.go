package main

import (
	"strings"

	"github.com/bedsit-dev/bedsit/host/adapters"
)

// hostTitles lists two or more hosts for a sentence.
func hostTitles(hosts []adapters.Host) string {
	var titles []string
	for _, h := range hosts {
		titles = append(titles, h.Title)
	}
	last := len(titles) - 1
	return strings.Join(titles[:last], ", ") + " and " + titles[last]
}
