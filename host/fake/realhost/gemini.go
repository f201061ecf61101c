//go:build realhosts

package realhost

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

func init() { hosts["gemini"] = (*Home).AddGemini }

// GeminiReady is on Gemini CLI's screen once it takes a prompt.
const GeminiReady = "Type your message"

// AddGemini puts Gemini CLI on the home's PATH as gemini, with the model as its default and the project trusted.
func (h *Home) AddGemini(m *Model) {
	h.t.Helper()
	m.Serve(geminiAPI)
	const pkg = "@google/gemini-cli"
	h.AddPath(Install(h.t, "node@22.24.0").Bin())
	h.AddPath(Install(h.t, "--ignore-scripts", pkg+"@"+version(h.t, "gemini", pkg)).Bin())
	h.Setenv("NODE_COMPILE_CACHE", h.SharedCache("node"))
	h.Setenv("GOOGLE_GEMINI_BASE_URL", m.URL)
	h.Setenv("GEMINI_API_KEY", "dummy")
	// It would repeat a refused request for minutes.
	h.WriteFile(".gemini/settings.json", `{"security":{"auth":{"selectedType":"gemini-api-key"}},"model":{"name":"gemini-2.5-flash"},
"general":{"enableAutoUpdate":false,"enableAutoUpdateNotification":false,"maxAttempts":1},
"privacy":{"usageStatisticsEnabled":false},"telemetry":{"enabled":false}}`)
	h.WriteFile(".gemini/trustedFolders.json", fmt.Sprintf(`{%q:"TRUST_FOLDER"}`, h.Project))
}

// geminiAPI is Google's generateContent, streamed or not.
var geminiAPI = API{Pattern: "POST /v1beta/models/{model}", Decode: decodeGemini, Encode: encodeGemini}

type geminiCall struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"`
}

type geminiPart struct {
	Text   string      `json:"text,omitempty"`
	Call   *geminiCall `json:"functionCall,omitempty"`
	Result *struct {
		Response struct{ Output, Error string }
	} `json:"functionResponse,omitempty"`
}

type geminiContent struct {
	Role  string       `json:"role"`
	Parts []geminiPart `json:"parts"`
}

func decodeGemini(body []byte) (request Request, err error) {
	var sent struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	err = json.Unmarshal(body, &sent)
	sent.SystemInstruction.Role = "system"
	authors := map[string]Author{"system": System, "user": User, "model": Assistant}
	for _, content := range append([]geminiContent{sent.SystemInstruction}, sent.Contents...) {
		for _, part := range content.Parts {
			if part.Result == nil {
				request.Messages = append(request.Messages, Message{From: authors[content.Role], Text: part.Text})
				continue
			}
			// It puts what a hook adds at the end of the result.
			result, added, hooked := strings.Cut(part.Result.Response.Output+part.Result.Response.Error, "<hook_context>")
			request.Messages = append(request.Messages, Message{From: Tool, Text: result})
			if hooked {
				request.Messages = append(request.Messages, Message{From: User, Text: added})
			}
		}
	}
	for _, group := range sent.Tools {
		for _, tool := range group.FunctionDeclarations {
			request.Tools = append(request.Tools, tool.Name)
		}
	}
	return request, err
}

func encodeGemini(w http.ResponseWriter, request Request, reply Reply) {
	var answer struct {
		Candidates [1]struct {
			Content geminiContent `json:"content"`
			Finish  string        `json:"finishReason"`
		} `json:"candidates"`
		Usage struct {
			Prompt int `json:"promptTokenCount"`
		} `json:"usageMetadata"`
	}
	answer.Usage.Prompt = len(request.Body) / 4 // by which it decides whether compression is worth it
	content := geminiContent{Role: "model"}
	if reply.Text != "" {
		content.Parts = append(content.Parts, geminiPart{Text: reply.Text})
	}
	for _, call := range reply.Calls {
		content.Parts = append(content.Parts, geminiPart{Call: &geminiCall{call.ID, call.Name, call.Args}})
	}
	answer.Candidates[0].Content, answer.Candidates[0].Finish = content, "STOP"
	data, _ := json.Marshal(answer) // strings and numbers only
	if strings.HasSuffix(request.Path, ":streamGenerateContent") {
		writeEvent(w, "", data)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, "%s", data)
}
