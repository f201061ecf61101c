package gemini

import (
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/bedsit-dev/bedsit/frame"
)

const (
	policyMark = "# Written by bedsit"
	// launchPolicies is the folder, in bedsit's home, of the policy of each launch mode.
	launchPolicies = "gemini-policies"
)

// A mode is one of Gemini CLI's approval modes.
type mode struct {
	// flag is its name on the command line, and name in a policy.
	flag, name string
	frame.Modes
}

// The places of the modes in [modes].
const (
	planMode = iota
	defaultMode
	editMode
	yoloMode
)

// modes are narrowest first.
var modes = []mode{
	planMode:    {"plan", "plan", frame.Narrowest()},
	defaultMode: {"default", "default", frame.Modes{Runtime: frame.ApprovalRequired, Interaction: frame.InteractionDefault}},
	editMode:    {"auto_edit", "autoEdit", frame.Modes{Runtime: frame.AutoAcceptEdits, Interaction: frame.InteractionDefault}},
	yoloMode:    {"yolo", "yolo", frame.Broadest()},
}

// modeByFlag returns the place of a mode in [modes], or -1.
func modeByFlag(flag string) int {
	return slices.IndexFunc(modes, func(m mode) bool { return m.flag == flag })
}

func names(list []mode) (names []string) {
	for _, m := range list {
		names = append(names, m.name)
	}
	return names
}

// permissions returns what the session counts as. Its person can change the mode unseen, so
// they are what the policy makes true in every mode: see [mailRules] and [launchRules].
func (a *Adapter) permissions() frame.Permissions {
	started := modeByFlag(a.process.Option("--approval-mode"))
	if a.process.Has("-y", "--yolo") {
		started = yoloMode
	}
	switch {
	case started >= 0 && filepath.Base(filepath.Dir(a.process.Option("--policy"))) == launchPolicies:
		return frame.Permissions{Modes: modes[started].Modes}
	case started >= 0 && a.headless(): // nobody can narrow it, but the model can reach yolo through plan mode
		return frame.Permissions{Modes: modes[started].Modes, AtMost: new(frame.Broadest())}
	}
	return frame.Permissions{Modes: modes[defaultMode].Modes, AtMost: new(frame.Broadest())}
}

// rule is an entry of a policy file. Every rule in the person's tier beats
// those of the modes. Ours have low priorities, so that the person's own beat them.
type rule struct {
	Tools    []string `toml:"toolName"`
	Decision string   `toml:"decision"`
	Priority int      `toml:"priority"`
	// Modes, if set, are the only ones in which the rule holds.
	Modes []string `toml:"modes,omitempty"`
	// Why tells the model the reason for a denial.
	Why string `toml:"denyMessage,omitempty"`
}

func encodePolicy(rules []rule) []byte {
	text, _ := toml.Marshal(struct { // strings and numbers only
		Rules []rule `toml:"rule"`
	}{rules})
	return append([]byte(policyMark+", which overwrites any change.\n\n"), text...)
}

// ours returns the names under which Gemini CLI knows these tools of ours.
func ours(tools []string) (names []string) {
	for _, tool := range tools {
		names = append(names, toolPrefix+tool)
	}
	return names
}

// writingTools are those by which an agent puts another to work.
func writingTools() []string { return []string{frame.ToolSend, frame.ToolHandoff} }

// mailRules allow the mail tools. A session counts as being in the default mode,
// so in plan mode its person approves each message.
func mailRules() []rule {
	return []rule{
		{Tools: ours(frame.MailTools()), Decision: "allow", Priority: 10},
		{Tools: ours(writingTools()), Decision: "ask_user", Priority: 20, Modes: names(modes[:defaultMode])},
	}
}

// launchRules keep an agent that was launched in a mode at that mode, whatever is chosen in its terminal.
func launchRules(launched int, headless bool) []rule {
	// The sidecar applies the launch's mode to our tools.
	rules := []rule{
		mailRules()[0],
		{Tools: ours(slices.Concat(writingTools(), frame.GatedTools())), Decision: "allow", Priority: 30, Modes: names(modes[launched:])},
	}
	add := func(applies bool, r rule) {
		if applies {
			rules = append(rules, r)
		}
	}
	// In a narrower mode, its person approves what it does with the launch's.
	add(launched > planMode, rule{Tools: ours(writingTools()), Decision: "ask_user", Priority: 20, Modes: names(modes[:launched])})
	// A broader mode allows nothing more.
	add(launched < yoloMode, rule{Tools: []string{"*"}, Decision: "ask_user", Priority: 1, Modes: []string{modes[yoloMode].name}})
	add(launched < editMode, rule{ // in this mode, these tools ignore a rule that says to ask
		Tools: []string{"write_file", "replace", "web_fetch"}, Decision: "deny", Priority: 1, Modes: []string{modes[editMode].name},
		Why: "You were launched to ask before each edit. Tell your person to leave auto-accept edits with Shift+Tab.",
	})
	add(launched == planMode, rule{
		Tools: []string{"write_file", "replace", shellTool}, Decision: "deny", Priority: 999, Modes: names(modes[defaultMode:]),
		Why: "You were launched to plan, and may change nothing.",
	})
	// Headless, leaving plan mode is approved unasked, and leads to yolo.
	add(headless || launched == planMode, rule{
		Tools: []string{"enter_plan_mode", "exit_plan_mode"}, Decision: "deny", Priority: 999,
		Why: "Your launch has set your mode, and you may not change it.",
	})
	return rules
}
