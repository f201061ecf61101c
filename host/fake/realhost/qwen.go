//go:build realhosts

package realhost

func init() { hosts["qwen"] = (*Home).AddQwen }

// QwenReady is on Qwen Code's screen once it takes a prompt.
const QwenReady = "Type your message"

// AddQwen puts Qwen Code on the home's PATH, with the model as its default. It starts in auto mode.
func (h *Home) AddQwen(m *Model) {
	h.t.Helper()
	m.Serve(chatAPI)
	const pkg = "@qwen-code/qwen-code"
	h.AddPath(Install(h.t, "node@22.24.0").Bin())
	h.AddPath(Install(h.t, pkg+"@"+version(h.t, "qwen", pkg)).Bin())
	h.Setenv("NODE_COMPILE_CACHE", h.SharedCache("node"))
	// The model is not in the environment, where other hosts would find it. Memory
	// and suggestions make requests of their own, which would take a script's replies.
	h.WriteFile(".qwen/settings.json", `{"security":{"auth":{"selectedType":"openai","apiKey":"dummy","baseUrl":"`+m.URL+`/v1"}},
"model":{"name":"qwen3-coder-plus"},"general":{"enableAutoUpdate":false},"privacy":{"usageStatisticsEnabled":false},
"telemetry":{"enabled":false},"memory":{"enableManagedAutoMemory":false},"ui":{"enableFollowupSuggestions":false}}`)
}
