//go:build realhosts

package realhost

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// responsesAPI is OpenAI's streaming Responses API. It groups tools in namespaces; in a [Request]
// and a [Call] such a tool is NAMESPACE__NAME, which gives MCP tools the names they have elsewhere.
var responsesAPI = API{Pattern: "POST /v1/responses", Decode: decodeResponses, Encode: encodeResponses}

const (
	namespaceSeparator = "__"
	// defaultNamespace holds the tools that are called by their bare names.
	defaultNamespace = "functions"
	// scriptTool is how a model in Codex's code mode reaches the other tools.
	scriptTool = "exec"
)

// Script runs JavaScript in Codex's code mode, as in `text(await tools.mcp__bedsit__who({}))`.
func Script(source string) Step { return Use(scriptTool, jsonString(source)) }

// responsesTool is a tool, or a namespace of them.
type responsesTool struct {
	Name  string
	Tools []responsesTool
}

func toolNames(tools []responsesTool) (names []string) {
	for _, tool := range tools {
		if tool.Tools == nil {
			names = append(names, tool.Name)
		}
		for _, member := range tool.Tools {
			names = append(names, strings.TrimPrefix(tool.Name+namespaceSeparator+member.Name, defaultNamespace+namespaceSeparator))
		}
	}
	return names
}

func decodeResponses(body []byte) (Request, error) {
	var wire struct {
		Instructions string
		Input        []struct {
			Type            string
			Role            Author
			Content, Output chatContent
			Tools           []responsesTool
		}
		Tools []responsesTool
		Text  struct{ Format json.RawMessage }
	}
	err := json.Unmarshal(body, &wire)
	request := Request{Messages: []Message{{From: System, Text: wire.Instructions}}, Tools: toolNames(wire.Tools)}
	for _, item := range wire.Input {
		message := Message(item.Content)
		switch {
		case item.Type == "additional_tools":
			request.Tools = append(request.Tools, toolNames(item.Tools)...)
			continue
		case strings.HasSuffix(item.Type, "_call_output"):
			message = Message(item.Output)
			message.From = Tool
		case strings.HasSuffix(item.Type, "_call") || item.Role == Assistant:
			message.From = Assistant
		default:
			message.From = User
		}
		request.Messages = append(request.Messages, message)
	}
	// Codex lists tools even when it wants only a title, which it asks for in a fixed format.
	if wire.Text.Format != nil {
		request.Tools = nil
	}
	return request, err
}

func encodeResponses(w http.ResponseWriter, request Request, reply Reply) {
	id := replies.Add(1)
	typedEvent(w, "response.created", `"response":{"id":"resp_%d"}`, id)
	if reply.Text != "" {
		typedEvent(w, "response.output_item.done",
			`"item":{"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]}`, jsonString(reply.Text))
	}
	for _, call := range reply.Calls {
		typedEvent(w, "response.output_item.done", `"item":%s`, callItem(call, request.Tools))
	}
	typedEvent(w, "response.completed", `"response":{"id":"resp_%d"}`, id)
}

// callItem makes the call as a model that is offered these tools would.
func callItem(call Call, offered []string) string {
	if slices.Contains(offered, scriptTool) && !slices.Contains(offered, call.Name) {
		source := fmt.Sprintf("text(await tools.%s(%s))", call.Name, call.Args)
		call.Name, call.Args = scriptTool, json.RawMessage(jsonString(source))
	}
	if call.Name == scriptTool {
		return fmt.Sprintf(`{"type":"custom_tool_call","call_id":%q,"name":%q,"input":%s}`, call.ID, call.Name, call.Args)
	}
	namespace, name := "null", call.Name
	i := strings.LastIndex(name, namespaceSeparator)
	if i >= 0 {
		namespace, name = jsonString(name[:i]), name[i+len(namespaceSeparator):]
	}
	return fmt.Sprintf(`{"type":"function_call","call_id":%q,"namespace":%s,"name":%q,"arguments":%s}`,
		call.ID, namespace, name, jsonString(string(call.Args)))
}
