package codex

import (
	"encoding/json"
	"strings"
)

// overrides are permissions from the command line, by their names in a request that opens a thread. Codex's
// terminal refuses such flags when it resumes a remote thread, but its server takes them, so the relay passes them on.
type overrides map[string]string

// take records an option, and reports whether it is one that an override can stand for.
func (o overrides) take(name, value string) bool {
	switch name {
	case "-s", "--sandbox":
		o["sandbox"] = value
	case "-a", "--ask-for-approval":
		o["approvalPolicy"] = value
	case "--approve-for-me":
		o["sandbox"], o["approvalPolicy"], o["approvalsReviewer"] = "workspace-write", "on-request", "auto_review"
	case "-c", "--config":
		key, setting, _ := strings.Cut(value, "=")
		field := map[string]string{"approvals_reviewer": "approvalsReviewer", "approval_policy": "approvalPolicy"}[key]
		if field == "" || json.Unmarshal([]byte(setting), &setting) != nil {
			return false
		}
		o[field] = setting
	default:
		return false
	}
	return true
}

// apply returns the request with the overrides among its parameters.
func (o overrides) apply(request []byte) []byte {
	var whole, params map[string]json.RawMessage
	if len(o) == 0 || json.Unmarshal(request, &whole) != nil || json.Unmarshal(whole["params"], &params) != nil || params == nil {
		return request
	}
	for name, value := range o {
		params[name], _ = json.Marshal(value) // a string always encodes
	}
	if o["sandbox"] != "" {
		delete(params, "permissions") // a named profile, which the server does not take with a sandbox
	}
	whole["params"], _ = json.Marshal(params) // it has just been decoded
	request, _ = json.Marshal(whole)
	return request
}
