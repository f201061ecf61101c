package gemini

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

func write(t *testing.T, path string, lines ...string) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func reply(calls ...string) string {
	return `{"type":"gemini","model":"m","toolCalls":[` + strings.Join(calls, ",") + `]}`
}

func TestOnlyTheMainSessionsCallsAreVouchedForAndGivenMail(t *testing.T) {
	const (
		read  = `{"id":"1","name":"mcp_bedsit_read","args":{"wait_for_previous":true,"id":"x"},"status":"scheduled"}`
		agent = `{"id":"2","name":"invoke_agent","args":{},"status":"scheduled"}`
	)
	long := `{"type":"info","content":"` + strings.Repeat("x", 3*firstTail) + `"}`
	for name, c := range map[string]struct {
		lines         []string
		vouched, mail bool
	}{
		"its own call":         {[]string{reply(read)}, true, true},
		"far from the end":     {[]string{reply(read), long}, true, true},
		"a subagent's":         {[]string{reply(read), reply(agent)}, false, false},
		"beside a subagent":    {[]string{reply(read, agent)}, false, false},
		"with other arguments": {[]string{reply(strings.Replace(read, `"x"`, `"y"`, 1))}, false, true},
		"a call that is over":  {[]string{reply(strings.Replace(read, "scheduled", "success", 1))}, false, false},
		"an unknown format":    {[]string{"<xml/>"}, false, false},
	} {
		transcript := write(t, filepath.Join(t.TempDir(), "session.jsonl"), c.lines...)
		declare := func(event string) hook.Declaration {
			d, err := new(Adapter).Declare(fmt.Appendf(nil, `{"hook_event_name":%q,"session_id":"s","transcript_path":%q,
				"tool_name":"mcp_bedsit_read","tool_input":{"id":"x"},"mcp_context":{"server_name":"bedsit"}}`, event, transcript))
			if err != nil {
				t.Fatal(err)
			}
			return d
		}
		before, after := declare("BeforeTool"), declare("AfterTool")
		if (before.Vouch != "") != c.vouched || (before.Deny == "") != c.vouched || after.Mute == c.mail {
			t.Errorf("%s: vouch %q, denial %q, mute %t", name, before.Vouch, before.Deny, after.Mute)
		}
	}
}

func TestOnlyALaunchMakesItsModeCertain(t *testing.T) {
	for commandLine, want := range map[string]string{
		"gemini":              "approval-required to full-access",
		"gemini --yolo":       "approval-required to full-access",
		"gemini --yolo -p Go": "full-access to full-access",
		"gemini --approval-mode plan --prompt Go":                           "approval-required, plan to full-access",
		"gemini --approval-mode auto_edit --policy /mine.toml":              "approval-required to full-access",
		"gemini --approval-mode auto_edit --policy /gemini-policies/a.toml": "auto-accept-edits",
	} {
		p := (&Adapter{process: hook.Process{Args: strings.Fields(commandLine)}}).permissions()
		got := p.String()
		if p.AtMost != nil {
			got += " to " + p.AtMost.String()
		}
		if got != want {
			t.Errorf("%s counts as %s, want %s", commandLine, got, want)
		}
	}
	auto := launchCommand(launcher.Spec{Modes: frame.Modes{Runtime: frame.RuntimeAuto, Interaction: frame.InteractionDefault}})
	if auto.Modes.Runtime != frame.AutoAcceptEdits || auto.Args[1] != "auto_edit" {
		t.Errorf("auto is launched as %+v", auto)
	}
}

func TestTheLongestRuleDecidesTrust(t *testing.T) {
	home := t.TempDir()
	write(t, filepath.Join(home, ".gemini", "trustedFolders.json"),
		`{"/src/app": "TRUST_PARENT", // and so all of /src`, `"/src/vendor": "DO_NOT_TRUST"}`)
	for dir, want := range map[string]bool{"/src/other": true, "/src/vendor/x": false, "/srcs": false} {
		if problems := distrust(setup.Getenv([]string{"HOME=" + home}), dir); (problems == nil) != want {
			t.Errorf("%s: %v", dir, problems)
		}
	}
}

func TestTheBriefingIsLostOnlyWithItsMessage(t *testing.T) {
	start := []string{`{"id":"a","type":"user"}`, `{"id":"b","type":"user","content":[{"text":"` + hook.SleeperAdvice + `"}]}`, `{"id":"c","type":"user"}`}
	for removal, want := range map[string]bool{
		`{"$rewindTo":"a"}`: false, `{"$rewindTo":"c"}`: true,
		`{"$patch":{"removeIds":["b"]}}`: false, `{"$patch":{"removeIds":["a","c"]}}`: true,
	} {
		if holdsBriefing(write(t, filepath.Join(t.TempDir(), "s.jsonl"), append(start, removal)...)) != want {
			t.Errorf("after %s, want %t", removal, want)
		}
	}
}
