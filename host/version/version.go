// Package version asks programs for their versions, and compares them.
package version

import (
	"context"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/mod/semver"
)

// Of runs a program with --version, and returns the first version number that it prints, or "".
func Of(ctx context.Context, program string) string {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, "--version")
	cmd.WaitDelay = time.Second
	output, _ := cmd.Output() // a failure prints no version
	return Find(string(output))
}

// Find returns the first version number in a text, cut to three parts, or "".
func Find(text string) string {
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r != '.' && (r < '0' || r > '9') }) {
		parts := strings.Split(strings.Trim(word, "."), ".")
		number := strings.Join(parts[:min(len(parts), 3)], ".")
		if len(parts) > 1 && semver.IsValid("v"+number) {
			return number
		}
	}
	return ""
}

// Compare orders two version numbers, as [strings.Compare] does texts.
func Compare(a, b string) int { return semver.Compare("v"+a, "v"+b) }

// Describe names a host with its version, which may be unknown.
func Describe(title, version string) string {
	if version == "" {
		return title + " (version unknown)"
	}
	return title + " " + version
}
