package main

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestAnApprovalShowsWhatAShellWouldRead(t *testing.T) {
	// Each looks like one harmless command, and is two.
	for command, want := range map[string]string{
		"echo \\\r\nrm x":     "│ echo \\\\r\n  │ rm x",
		"echo a\u00a0#; rm x": `│ echo a\u00a0#; rm x`,
	} {
		if got := approvalText(frame.Approval{Text: command}); !strings.Contains(got, want) {
			t.Errorf("%q shows as %q, want %q", command, got, want)
		}
	}
}
