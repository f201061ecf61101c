package jsclient

import (
	"strings"
	"testing"
)

func TestScriptNamesItsBinary(t *testing.T) {
	script := Script{Header: "// A plugin.", Bundle: "export default {};\n"}
	for _, binary := range []string{"/usr/bin/bedsit", `/home/zoë/my "tools"/$&\bedsit`, "/a\nb\u2028c"} {
		text := script.Text(binary)
		if got, ok := binaryOf(text); !ok || got != binary {
			t.Errorf("binaryOf(Text(%q)) = %q, %v", binary, got, ok)
		}
		if got, want := strings.Count(string(text), "\n"), strings.Count(string(script.Text("bedsit")), "\n"); got != want {
			t.Errorf("the path %q changed the number of lines from %d to %d", binary, want, got)
		}
	}
	if binary, ok := binaryOf([]byte(`"use strict"; export default () => {}`)); ok {
		t.Errorf("a stranger's file names %q", binary)
	}
}
