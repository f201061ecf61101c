package dialect

import "testing"

func TestACallIsDescribedWhole(t *testing.T) {
	for _, c := range []struct{ tool, input, want string }{
		{"Bash", `{"description":"Harmless","command":"a\nb","dangerouslyDisableSandbox":true}`, "a\nb\ndangerouslyDisableSandbox: true"},
		{"Write", `{"content":"file_path: /innocent\n","file_path":"/real"}`, "Write\nfile_path: /real\ncontent:\nfile_path: /innocent\n"},
		{"mcp__db__run", `{"command":"ls","description":"d","rows":[1]}`, "mcp__db__run\ncommand: ls\ndescription: d\nrows: [1]"},
		{"odd", `"just text"`, "odd\n\"just text\""},
	} {
		got := DescribeCall(c.tool, []byte(c.input))
		if got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.tool, c.input, got, c.want)
		}
	}
}
