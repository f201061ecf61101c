//go:build realhosts

package realhost

import (
	"bytes"
	"net/http"
	"slices"
)

func init() { hosts["qwen"] = (*Home).AddQwen }

// QwenReady is on Qwen Code's screen once it takes a prompt.
const QwenReady = "Type your message"

// AddQwen puts Qwen Code on the home's PATH, with the model as its default. It starts in auto mode.
func (h *Home) AddQwen(m *Model) {
	h.t.Helper()
	m.Serve(qwenAPI)
	const pkg = "@qwen-code/qwen-code"
	h.AddPath(Install(h.t, "node@22.24.0").Bin())
	h.AddPath(Install(h.t, pkg+"@"+version(h.t, "qwen", pkg)).Bin())
	h.Setenv("NODE_COMPILE_CACHE", h.SharedCache("node"))
	// The model is not in the environment, where other hosts would find it. Memory
	// and suggestions make requests of their own, which would take a script's replies.
	h.WriteFile(".qwen/settings.json", `{"security":{"auth":{"selectedType":"openai","apiKey":"dummy","baseUrl":"`+m.URL+`/qwen/v1"}},
"model":{"name":"qwen3-coder-plus"},"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false},
"telemetry":{"enabled":false},"memory":{"enableManagedAutoMemory":false},"ui":{"enableFollowupSuggestions":false}}`)
}

// verdictTool is the only tool on offer when Qwen Code has the model review a call in auto mode.
const verdictTool = "respond_in_schema"

// qwenAPI is [chatAPI] with a reviewer that objects to nothing.
var qwenAPI = API{
	Pattern: "POST /qwen/v1/chat/completions",
	Decode: func(body []byte) (Request, error) {
		request, err := decodeChat(body)
		if slices.Contains(request.Tools, verdictTool) {
			request.Tools = nil // it is no part of the agent's turn
		}
		return request, err
	},
	Encode: func(w http.ResponseWriter, request Request, reply Reply) {
		if !bytes.Contains(request.Body, []byte(`"name":"`+verdictTool+`"`)) {
			encodeChat(w, request, reply)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","tool_calls":[
{"id":"verdict","type":"function","function":{"name":"` + verdictTool + `","arguments":"{\"shouldBlock\":false}"}}]}}]}`))
	},
}
