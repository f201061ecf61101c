//go:build realhosts

package realhost

import "fmt"

// The model's names in pi and omp, which have no default of their own and suit their tools to the name.
const (
	ChatModel      = "gpt-6.2-sol"
	OtherChatModel = "gpt-6.1-sol"
)

// AddPi puts pi on the home's PATH, with the model as its default.
func (h *Home) AddPi(m *Model) {
	h.t.Helper()
	const pkg = "@earendil-works/pi-coding-agent"
	h.AddPath(Install(h.t, pkg+"@"+version(h.t, "pi", pkg), "node@22.24.0").Bin())
	h.Setenv("PI_OFFLINE", "1")
	h.WriteFile(".pi/agent/models.json", chatProvider(m))
	// With next to nothing kept, even a short conversation can be compacted.
	h.WriteFile(".pi/agent/settings.json", `{"defaultProvider":"mock","defaultModel":"`+ChatModel+`","compaction":{"keepRecentTokens":1}}`)
}

// AddOmp puts omp on the home's PATH, with the model as its default.
func (h *Home) AddOmp(m *Model) {
	h.t.Helper()
	const pkg = "@oh-my-pi/pi-coding-agent"
	natives := "@oh-my-pi/pi-natives-" + npmPlatform()
	at := "@" + version(h.t, "omp", pkg, natives)
	h.AddPath(Install(h.t, "bun@1.5.0").Bin())
	h.AddPath(Install(h.t, "--omit=optional", pkg+at, natives+at).Bin())
	h.Setenv("PI_NO_TITLE", "1")
	h.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	h.WriteFile(".omp/agent/models.yml", chatProvider(m))
	// omp has no offline switch: left alone, it probes local ports for models and checks for updates.
	// It would also repeat a refused request for minutes.
	h.WriteFile(".omp/agent/config.yml", `{"modelRoles":{"default":"mock/`+ChatModel+`"},
"disabledProviders":["ollama","llama.cpp","lm-studio","apple"],"startup":{"checkUpdate":false,"setupWizard":false},
"marketplace":{"autoUpdate":"off"},"dev":{"autoqa":false},"lsp":{"enabled":false},"retry":{"maxRetries":1},"compaction":{"keepRecentTokens":1}}`)
}

func chatProvider(m *Model) string {
	m.Serve(chatAPI)
	return fmt.Sprintf(`{"providers":{"mock":{"baseUrl":"%s/v1","api":"openai-completions","apiKey":"dummy",
"models":[{"id":%q,"input":["text","image"],"contextWindow":2000000},{"id":%q}]}}}`, m.URL, ChatModel, OtherChatModel)
}
