//go:build realhosts

package realhost

import (
	"encoding/json"
	"net/http"
)

// chatAPI is OpenAI's streaming chat completions.
var chatAPI = API{Pattern: "POST /v1/chat/completions", Decode: decodeChat, Encode: encodeChat}

type chatFunction struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

// chatContent is a string or a list of parts.
type chatContent Message

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.Text)
	}
	var parts []struct {
		Type, Text string
		// Sealed is what one Codex agent wrote to another. The scripted model seals nothing.
		Sealed string `json:"encrypted_content"`
	}
	err := json.Unmarshal(data, &parts)
	for _, part := range parts {
		c.Text += part.Text + part.Sealed
		if part.Type == "image_url" {
			c.Images++
		}
	}
	return err
}

func decodeChat(body []byte) (Request, error) {
	var chat struct {
		Messages []struct {
			Role    Author
			Content chatContent
		}
		Tools []struct{ Function chatFunction }
	}
	err := json.Unmarshal(body, &chat)
	var request Request
	for _, m := range chat.Messages {
		m.Content.From = m.Role
		if m.Role == "developer" {
			m.Content.From = User
		}
		request.Messages = append(request.Messages, Message(m.Content))
	}
	for _, tool := range chat.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	return request, err
}

func encodeChat(w http.ResponseWriter, _ Request, reply Reply) {
	type call struct {
		Index    int          `json:"index"`
		ID       string       `json:"id"`
		Type     string       `json:"type"`
		Function chatFunction `json:"function"`
	}
	var chunk struct {
		Choices [1]struct {
			Delta struct {
				Role    Author `json:"role"`
				Content string `json:"content,omitempty"`
				Calls   []call `json:"tool_calls,omitempty"`
			} `json:"delta"`
			Finish string `json:"finish_reason"`
		} `json:"choices"`
	}
	choice := &chunk.Choices[0]
	choice.Delta.Role, choice.Delta.Content, choice.Finish = Assistant, reply.Text, "stop"
	for i, c := range reply.Calls {
		choice.Delta.Calls = append(choice.Delta.Calls, call{i, c.ID, "function", chatFunction{c.Name, string(c.Args)}})
		choice.Finish = "tool_calls"
	}
	data, _ := json.Marshal(chunk) // strings and numbers only
	writeEvent(w, "", data)
	writeEvent(w, "", []byte("[DONE]"))
}
