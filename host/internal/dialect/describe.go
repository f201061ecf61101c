package dialect

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// DescribeCall returns the whole of a tool call for a person to read: the command or else the
// tool's name, and then its arguments. Those of several lines come last, so that they hide no other.
func DescribeCall(tool string, input json.RawMessage) string {
	fields, ok := fieldsOf(input)
	if !ok {
		return strings.TrimSpace(tool + "\n" + string(input))
	}
	isCommand := slices.Contains([]string{"Bash", "PowerShell", "apply_patch", "run_shell_command"}, tool)
	head := tool
	var short, long []string
	for _, f := range fields {
		switch {
		case isCommand && f.name == "command":
			head = f.value
		case isCommand && f.name == "description": // it is only the model's claim, and changes nothing
		case strings.Contains(f.value, "\n"):
			long = append(long, f.name+":\n"+f.value)
		default:
			short = append(short, f.name+": "+f.value)
		}
	}
	return strings.Join(slices.Concat([]string{head}, short, long), "\n")
}

type field struct{ name, value string }

// fieldsOf returns the members of a JSON object in their order, with strings unquoted.
func fieldsOf(object json.RawMessage) (fields []field, ok bool) {
	dec := json.NewDecoder(bytes.NewReader(object))
	if open, err := dec.Token(); err != nil || open != json.Delim('{') {
		return nil, false
	}
	for dec.More() {
		var raw json.RawMessage
		key, err := dec.Token()
		name, isName := key.(string)
		if err != nil || !isName || dec.Decode(&raw) != nil {
			return nil, false
		}
		f := field{name, string(raw)}
		_ = json.Unmarshal(raw, &f.value) // anything but a string stays JSON
		fields = append(fields, f)
	}
	return fields, true
}
