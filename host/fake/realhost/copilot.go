//go:build realhosts

package realhost

import (
	"fmt"
	"path/filepath"
)

// The model's names in Copilot CLI, which has no default for a provider of one's own.
const (
	CopilotModel      = "claude-sonnet-5"
	OtherCopilotModel = "claude-sonnet-5.5"
)

func init() { hosts["copilot"] = (*Home).AddCopilot }

// AddCopilot puts Copilot CLI on the home's PATH, with the model as its provider and the project trusted.
func (h *Home) AddCopilot(m *Model) {
	h.t.Helper()
	// This is the binary that npm's launcher starts, and that Copilot's other installers put on the PATH.
	pkg := "@github/copilot-" + npmPlatform()
	h.AddPath(filepath.Join(Install(h.t, pkg+"@"+version(h.t, "copilot", "@github/copilot", pkg)).Modules(), pkg))
	m.Serve(chatAPI)
	for name, value := range map[string]string{
		"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false", "COPILOT_MODEL": CopilotModel,
		"COPILOT_PROVIDER_BASE_URL": m.URL + "/v1", "COPILOT_PROVIDER_API_KEY": "dummy",
		"COPILOT_PKG_CACHE_HOME": h.SharedCache("copilot"), // where it unpacks itself
	} {
		h.Setenv(name, value)
	}
	h.WriteFile(".copilot/config.json", fmt.Sprintf(`{"trustedFolders":[%q]}`, h.Project))
}
