package codex

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

func TestWhichCommandLinesGetAPrivateServer(t *testing.T) {
	for line, want := range map[string]bool{
		``: true, `-m gpt-6-sol --search`: true, `--sandbox=read-only 'fix the build'`: true, `resume --last`: true, `fork ID 'go on'`: true,
		`--add-dir /x`: false, `-p work`: false, `--some-new-flag`: false, `--no-daemon`: false, `-m`: false,
		`exec 'fix the build'`: false, `login`: false, `resume ID -s read-only`: true, `-a never resume`: true, `resume --yolo`: false, `resume -c sandbox_mode=x`: false,
	} {
		args, _ := shellquote.Split(line)
		if _, served := parseCommandLine(args); served != want {
			t.Errorf("%s: served is %v", line, served)
		}
	}
	line, _ := parseCommandLine([]string{"-c", "a=b", "--enable=x", "-m", "gpt"})
	if !slices.Equal(line.serverArgs, []string{"-c", "a=b", "--enable", "x"}) {
		t.Errorf("the server gets %q", line.serverArgs)
	}
}

func TestTheClaimFollowsTheThreadThatTheTerminalShows(t *testing.T) {
	term := newTerminal(&Adapter{}, commandLine{})
	open := func(method, thread string) hook.Declaration {
		term.fromTerminal(fmt.Appendf(nil, `{"id":7,"method":%q}`, method))
		return term.fromServer(fmt.Appendf(nil, `{"id":7,"result":{"thread":{%s},"sandbox":{"type":"workspaceWrite"}}}`, thread))
	}
	send := func(method, thread string) hook.Declaration {
		_, d := term.fromTerminal(fmt.Appendf(nil, `{"id":8,"method":%q,"params":{"threadId":%q}}`, method, thread))
		return d
	}
	check := func(what string, d hook.Declaration, want string) {
		t.Helper()
		got := strings.TrimSpace(fmt.Sprint(d.Session, " ", d.Reason, " ", d.Permissions.Runtime, " ", d.Permissions.Interaction))
		if got != want {
			t.Errorf("%s: got %q, want %q", what, got, want)
		}
	}
	check("the start", open("thread/start", `"id":"A"`), "A startup auto-accept-edits default")
	check("a title", open("thread/start", `"id":"T","threadSource":"thread_title"`), "")
	check("a side conversation", open("thread/fork", `"id":"S","ephemeral":true`), "")
	check("typing there", send("turn/start", "S"), "")
	check("a look at a subagent", open("thread/resume", `"id":"C","parentThreadId":"A"`), "")
	check("a fork", open("thread/fork", `"id":"B"`), "B fork auto-accept-edits default")
	check("typing into its parent", send("turn/start", "A"), "A resume auto-accept-edits default")
	check("plan mode", term.fromServer([]byte(`{"method":"thread/settings/updated","params":{"threadId":"A",`+
		`"threadSettings":{"sandboxPolicy":{"type":"readOnly"},"collaborationMode":{"mode":"plan"}}}}`)), "A  approval-required plan")

	term.fromServer([]byte(`{"id":1,"method":"item/tool/call"}`))
	check("a thread that the model asks for", open("thread/start", `"id":"M"`), "")
	term.fromTerminal([]byte(`{"id":1,"result":{}}`))
	check("a new one", open("thread/start", `"id":"N"`), "N new auto-accept-edits default")
	check("leaving the old one", send("thread/unsubscribe", "A"), "")
	if send("thread/unsubscribe", "N").Kind != hook.Unloaded {
		t.Error("the terminal has left its thread unnoticed")
	}
}

func TestCommandsGetTheEnvironmentOfCodexsShell(t *testing.T) {
	for want, policy := range map[string]shellPolicy{
		"PATH=/bin API_KEY=k aws_region=r": {},
		"PATH=/bin aws_region=r":           {IgnoreDefaultExcludes: new(false)},
		"PATH=/bin API_KEY=k":              {Exclude: []string{"AWS_*"}},
		"PATH=/bin CI=1":                   {Inherit: "core", Set: map[string]string{"CI": "1"}},
		"API_KEY=k":                        {IncludeOnly: []string{"api_*"}},
	} {
		got := strings.Join(policy.apply([]string{"PATH=/bin", "API_KEY=k", "aws_region=r"}), " ")
		if got != want {
			t.Errorf("%+v: got %q", policy, got)
		}
	}
}

func TestOnlyARepositorysOwnFoldersInheritItsTrust(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv("CODEX_HOME", dir)
	script := exec.Command("sh", "-ec", `git init -q app; git init -q other; mkdir app/sub impostor
		git -C app -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m start
		git -C app worktree add -q ../tree; cp tree/.git impostor
		printf '[projects."%s/app"]\ntrust_level = "trusted"\n' "$PWD" >config.toml`)
	script.Dir = dir
	if output, err := script.CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	for folder, want := range map[string]bool{"app/sub": true, "tree": true, "other": false, "impostor": false, ".": false} {
		got := inheritedTrust(filepath.Join(dir, folder))
		if (got != nil) != want {
			t.Errorf("%s: got %q", folder, got)
		}
	}
}
