//go:build realhosts

package realhost

import (
	"fmt"
	"path/filepath"
)

// The model's names in opencode. It gives ChatModel a tool for patches in place of edit and write.
const (
	OpencodeModel      = "kimi-k2.5"
	OtherOpencodeModel = "glm-5"
)

func init() { hosts["opencode"] = (*Home).AddOpencode }

// AddOpencode puts opencode on the home's PATH, with the model as its default.
func (h *Home) AddOpencode(m *Model) {
	h.t.Helper()
	m.Serve(chatAPI)
	native := "opencode-" + npmPlatform()
	modules := Install(h.t, "--ignore-scripts", native+"@"+version(h.t, "opencode", "opencode-ai", native)).Modules()
	h.AddPath(filepath.Join(modules, native, "bin"))
	for _, off := range []string{"OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_LSP_DOWNLOAD"} {
		h.Setenv(off, "1")
	}
	// Its catalogue of models, its animations and its optimising compiler would more than double a test's processor time.
	h.Setenv("OPENCODE_MODELS_PATH", h.WriteFile("no-models.json", "{}"))
	h.WriteFile(".local/state/opencode/kv.json", `{"animations_enabled":false}`)
	h.Setenv("BUN_JSC_useDFGJIT", "0")
	// Whatever it would fetch from npm is asked of the model's server, which has nothing.
	h.WriteFile(".npmrc", "registry="+m.URL+"/npm/\n")
	h.WriteFile(".config/opencode/opencode.json", fmt.Sprintf(`{"model":"mock/%[2]s","enabled_providers":["mock"],
"provider":{"mock":{"npm":"@ai-sdk/openai-compatible","options":{"baseURL":"%[1]s/v1","apiKey":"dummy"},
"models":{%[2]q:{"limit":{"context":2000000,"output":8000},"modalities":{"input":["text","image"],"output":["text"]}},%[3]q:{},%[4]q:{}}}},"compaction":{"tail_turns":0}}`,
		m.URL, OpencodeModel, OtherOpencodeModel, ChatModel))
}
