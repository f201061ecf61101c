package qwen

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// The variables that name Qwen Code's strongest and weakest settings.
const (
	envSystem   = "QWEN_CODE_SYSTEM_SETTINGS_PATH"
	envDefaults = "QWEN_CODE_SYSTEM_DEFAULTS_PATH"
)

// run becomes Qwen Code, with the files through which its prompts are answered, and with a launch's guard.
func run(program string, args []string) (int, error) {
	self, err := peer.Find(os.Getpid())
	if err != nil {
		return 1, err
	}
	adapter := &Adapter{process: hook.Process{Process: self, Args: args}}
	if os.Getenv(socket.EnvTicket) != "" && adapter.process.Option("--approval-mode") != "yolo" && hasProject() {
		if err := checkProject(projectDir); err != nil {
			return 1, err
		}
	}
	link, err := hook.NewLink(adapter)
	if err != nil {
		return 1, err
	}
	folder, err := link.Folder()
	if err != nil {
		return 1, err
	}
	if launchCeiling().guarded() {
		if err := addGuard(filepath.Join(folder, "settings.json")); err != nil {
			return 1, fmt.Errorf("cannot hold it to its permissions: %w", err)
		}
	}
	if term.IsTerminal(int(os.Stdin.Fd())) && adapter.takesChannel() {
		channel := channel{filepath.Join(folder, eventsName), filepath.Join(folder, "answers.jsonl")}
		if err := errors.Join(os.WriteFile(channel.events, nil, 0o600), os.WriteFile(channel.answers, nil, 0o600)); err != nil {
			return 1, err
		}
		args = append([]string{eventsFlag + "=" + channel.events, answersFlag + "=" + channel.answers}, args...)
	}
	return 1, syscall.Exec(program, append([]string{program}, args...), os.Environ())
}

// takesChannel is false for a subcommand, and where the person has a use of their own for the flags.
func (a *Adapter) takesChannel() bool {
	args := a.process.Args
	theirs := cmp.Or(a.process.Option(eventsFlag), a.process.Option(answersFlag), a.process.Option("--json-fd"))
	return theirs == "" && !a.oneShot() && (len(args) == 0 || strings.HasPrefix(args[0], "-"))
}

// addGuard gives this process system settings of its own: the machine's, with the hook that
// applies the [ceiling]. No project overrides these, and other sessions do not pay for the hook.
func addGuard(path string) error {
	binary, err := os.Executable()
	if err != nil {
		return err
	}
	machine := cmp.Or(os.Getenv(envSystem), machineSettings())
	text, err := os.ReadFile(machine)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	text, err = setup.Comments.Edit(func(doc *setup.JSON) error {
		// Exit code 2 blocks the call, so a guard that cannot run lets nothing through.
		guard := dialect.Spec{Event: "PreToolUse", Matcher: guardedTools, Handlers: handler(hookCommand(binary)+" || exit 2", 60)}
		return errors.Join(
			doc.SetHooks(binary, []dialect.Spec{guard}),
			doc.Set(setup.Path{"disableAllHooks"}, setup.Lookup[bool](text, "disableAllHooks")),
			doc.Include(setup.Path{"permissions", "ask"}, projectAllows()),
		)
	})(text)
	if err != nil {
		return fmt.Errorf("%s: %w", machine, err)
	}
	defaults := cmp.Or(os.Getenv(envDefaults), filepath.Join(filepath.Dir(machine), "system-defaults.json"))
	return errors.Join(os.WriteFile(path, text, 0o600), os.Setenv(envSystem, path), os.Setenv(envDefaults, defaults))
}

// guardedTools matches all but our own tools and those that only read.
const guardedTools = "^(?!" + dialect.ToolPrefix + "|(read_file|grep_search|glob|list_directory|todo_write)$)"

func machineSettings() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/QwenCode/settings.json"
	}
	return "/etc/qwen-code/settings.json"
}
