//go:build realhosts

package realhost

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
)

// messagesAPI is Anthropic's streaming Messages API.
var messagesAPI = API{Pattern: "POST /v1/messages", Decode: decodeMessages, Encode: encodeMessages}

func decodeMessages(body []byte) (Request, error) {
	var wire struct {
		System   chatContent
		Messages []struct {
			Role    Author
			Content json.RawMessage
		}
		Tools []struct{ Name string }
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	request := Request{Messages: []Message{{From: System, Text: wire.System.Text}}}
	for _, m := range wire.Messages {
		if m.Role == System {
			m.Role = User // context that the host adds in mid-conversation
		}
		messages, err := decodeBlocks(m.Role, m.Content)
		if err != nil {
			return Request{}, err
		}
		request.Messages = append(request.Messages, messages...)
	}
	for _, tool := range wire.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	return request, nil
}

// decodeBlocks makes a message of each content block. Claude Code folds what a hook adds after a
// tool into that tool's result, so a cue in it needs [Model.OnResult].
func decodeBlocks(from Author, content json.RawMessage) ([]Message, error) {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return []Message{{From: from, Text: text}}, nil
	}
	var blocks []struct {
		Type, Text string
		Content    chatContent
	}
	err := json.Unmarshal(content, &blocks)
	var messages []Message
	for _, block := range blocks {
		switch block.Type {
		case "tool_result":
			messages = append(messages, Message{From: Tool, Text: block.Content.Text})
		case "image":
			messages = append(messages, Message{From: from, Images: 1})
		default:
			messages = append(messages, Message{From: from, Text: block.Text})
		}
	}
	return messages, err
}

// replies numbers the answers, since a host merges two that share an id.
var replies atomic.Int64

func encodeMessages(w http.ResponseWriter, request Request, reply Reply) {
	var asked struct{ Model string }
	_ = json.Unmarshal(request.Body, &asked) // it has been decoded once
	typedEvent(w, "message_start", `"message":{"id":"msg_%d","type":"message","role":"assistant","model":%q,"content":[],`+
		`"usage":{"input_tokens":1,"output_tokens":1}}`, replies.Add(1), asked.Model)
	index, stop := 0, "end_turn"
	block := func(start, delta string) {
		typedEvent(w, "content_block_start", `"index":%d,"content_block":%s`, index, start)
		typedEvent(w, "content_block_delta", `"index":%d,"delta":%s`, index, delta)
		typedEvent(w, "content_block_stop", `"index":%d`, index)
		index++
	}
	if reply.Text != "" {
		block(`{"type":"text","text":""}`, `{"type":"text_delta","text":`+jsonString(reply.Text)+`}`)
	}
	for _, call := range reply.Calls {
		block(fmt.Sprintf(`{"type":"tool_use","id":%q,"name":%q,"input":{}}`, call.ID, call.Name),
			`{"type":"input_json_delta","partial_json":`+jsonString(string(call.Args))+`}`)
		stop = "tool_use"
	}
	typedEvent(w, "message_delta", `"delta":{"stop_reason":%q,"safeguard_results":%s},"usage":{"output_tokens":1}`, stop, harmless(reply.Calls))
	writeEvent(w, "message_stop", []byte(`{"type":"message_stop"}`))
}

// harmless is the API's review of a reply's calls, which Claude Code's auto mode asks for.
func harmless(calls []Call) string {
	var verdicts []string
	for _, call := range calls {
		verdicts = append(verdicts, fmt.Sprintf(`%q:{"type":"evaluated","outcome":"not_flagged"}`, call.ID))
	}
	return `[{"type":"dangerous_tool_use","status":{"type":"available","tool_uses":{` + strings.Join(verdicts, ",") + `}}}]`
}

// typedEvent writes an event whose data repeats its name as "type", followed by more JSON members.
func typedEvent(w http.ResponseWriter, name, members string, args ...any) {
	writeEvent(w, name, fmt.Appendf(nil, `{"type":%q,%s}`, name, fmt.Sprintf(members, args...)))
}

func jsonString(text string) string {
	data, _ := json.Marshal(text) // a string always encodes
	return string(data)
}
