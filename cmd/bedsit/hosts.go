package main

import (
	"strings"

	"github.com/bedsit-dev/bedsit/host/adapters"
)

func hostNames(hosts []adapters.Host) (names []string) {
	for _, h := range hosts {
		names = append(names, h.Name)
	}
	return names
}

// hostTitles lists two or more hosts for a sentence.
func hostTitles(hosts []adapters.Host) string {
	var titles []string
	for _, h := range hosts {
		titles = append(titles, h.Title)
	}
	last := len(titles) - 1
	return strings.Join(titles[:last], ", ") + " and " + titles[last]
}
