//go:build realhosts

package realhost

import (
	"encoding/json"
	"net/http"
	"strings"
)

// responsesAPI is OpenAI's streaming Responses API. It groups tools in namespaces; in a [Request]
// and a [Call] such a tool is NAMESPACE__NAME, which gives MCP tools the names they have elsewhere.
var responsesAPI = API{Pattern: "POST /v1/responses", Decode: decodeResponses, Encode: encodeResponses}

const namespaceSeparator = "__"

func decodeResponses(body []byte) (Request, error) {
	var wire struct {
		Instructions string
		Input        []struct {
			Type            string
			Role            Author
			Content, Output chatContent
		}
		Tools []struct {
			Name  string
			Tools []struct{ Name string }
		}
	}
	err := json.Unmarshal(body, &wire)
	request := Request{Messages: []Message{{From: System, Text: wire.Instructions}}}
	for _, item := range wire.Input {
		message := Message{From: User, Text: item.Content.Text}
		switch {
		case item.Type == "function_call_output":
			message = Message{From: Tool, Text: item.Output.Text}
		case item.Type == "function_call" || item.Role == Assistant:
			message.From = Assistant
		}
		request.Messages = append(request.Messages, message)
	}
	for _, tool := range wire.Tools {
		if tool.Tools == nil {
			request.Tools = append(request.Tools, tool.Name)
		}
		for _, member := range tool.Tools {
			request.Tools = append(request.Tools, tool.Name+namespaceSeparator+member.Name)
		}
	}
	return request, err
}

func encodeResponses(w http.ResponseWriter, _ Request, reply Reply) {
	id := replies.Add(1)
	typedEvent(w, "response.created", `"response":{"id":"resp_%d"}`, id)
	if reply.Text != "" {
		typedEvent(w, "response.output_item.done",
			`"item":{"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]}`, jsonString(reply.Text))
	}
	for _, call := range reply.Calls {
		namespace, name := "null", call.Name
		if i := strings.LastIndex(name, namespaceSeparator); i >= 0 {
			namespace, name = jsonString(name[:i]), name[i+len(namespaceSeparator):]
		}
		typedEvent(w, "response.output_item.done", `"item":{"type":"function_call","call_id":%q,"namespace":%s,"name":%q,"arguments":%s}`,
			call.ID, namespace, name, jsonString(string(call.Args)))
	}
	typedEvent(w, "response.completed", `"response":{"id":"resp_%d"}`, id)
}
