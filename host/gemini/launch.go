package gemini

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/google/renameio/v2"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host/internal/adapter"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Launcher starts Gemini CLI. binary is the path of the running bedsit.
func Launcher(binary string) launcher.Host {
	return launcher.Host{
		Name:       Name,
		AsksPerson: true,
		Usual:      frame.AutoAcceptEdits,
		Marks:      []string{"GEMINI_CLI_IN_SHELL"},
		Unmarked: []string{
			"GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD", "GEMINI_PLANS_DIR",
			"GEMINI_CLI_TRUST_WORKSPACE", // trust in one folder is none in another
		},
		Ready: func(env []string) error { return Setup(env).Ready(binary) },
		Unattended: func(env []string, project, dir string) error {
			getenv := setup.Getenv(env)
			if _, decided := trustOf(getenv, dir); !decided {
				dir = project
			}
			for _, problem := range distrust(getenv, dir) {
				return problem
			}
			return nil
		},
		Command: launchCommand,
	}
}

func launchCommand(spec launcher.Spec) launcher.Command {
	chosen := modes[planMode]
	for _, m := range modes {
		if m.Escalation(spec.Modes) == "" {
			chosen = m
		}
	}
	session, opens := spec.Session, "--session-id"
	if spec.Resume != "" {
		session, opens = spec.Resume, "--resume"
	}
	args := []string{"--approval-mode", chosen.flag, opens, session}
	if spec.Model != "" {
		args = append(args, "--model", spec.Model)
	}
	// Mail cannot wake it, so even a terminal needs a prompt.
	prompts := "--prompt-interactive"
	if spec.Headless {
		prompts = "--prompt"
	}
	return launcher.Command{
		Wrapper: []string{adapter.RunCommand, Name}, Args: append(args, prompts, launcher.Prompt),
		Modes: chosen.Modes, Session: session,
	}
}

// run becomes Gemini CLI. For a launch it adds what depends on the folder and on the person's files.
func run(program string, args []string) (int, error) {
	if os.Getenv(socket.EnvTicket) != "" {
		added, err := prepareLaunch(hook.Process{Args: args})
		if err != nil {
			return 0, err
		}
		args = append(args, added...)
	}
	return 0, syscall.Exec(program, append([]string{program}, args...), os.Environ())
}

// prepareLaunch writes the policy that holds the launch's mode, and returns the further arguments.
func prepareLaunch(command hook.Process) (args []string, err error) {
	launched, headless := modeByFlag(command.Option("--approval-mode")), command.Has("--prompt")
	if launched < 0 {
		return nil, errors.New("a launch must name its approval mode")
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	if err := checkEnforceable(os.Getenv, dir, launched); err != nil {
		return nil, err
	}
	if inheritsTrust(os.Getenv, dir) {
		args = append(args, "--skip-trust")
	}
	policy, err := writePolicy(launched, headless)
	if err != nil {
		return nil, err
	}
	// The option replaces the person's policies, so they are named too. Ours comes last, where the hooks look for it.
	paths := setup.Lookup[[]string](readSettings(userSettings(os.Getenv)), "policyPaths")
	if len(paths) == 0 {
		paths = []string{userPolicies(os.Getenv)}
	}
	for _, path := range append(paths, policy) {
		if strings.Contains(path, ",") {
			return nil, fmt.Errorf("the launch's mode cannot be enforced: Gemini CLI would split the path %s at its comma; move that folder", path)
		}
		args = append(args, "--policy", path)
	}
	return args, nil
}

func writePolicy(launched int, headless bool) (path string, err error) {
	place, err := socket.Locate()
	if err != nil {
		return "", err
	}
	dir, name := filepath.Join(place.Home, launchPolicies), modes[launched].flag
	if headless {
		name += "-headless"
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	path = filepath.Join(dir, name+".toml")
	return path, renameio.WriteFile(path, encodePolicy(launchRules(launched, headless)), 0o600)
}

// checkEnforceable refuses a launch in dir if a setting would put it above its mode.
func checkEnforceable(getenv func(string) string, dir string, launched int) error {
	user, project := userSettings(getenv), projectSettings(dir)
	for _, path := range []string{user, project} {
		plans := setup.Lookup[*bool](readSettings(path), "general", "plan", "enabled")
		if launched == planMode && plans != nil && !*plans {
			return fmt.Errorf("plan mode cannot be enforced: %s switches it off; remove general.plan.enabled there, or launch in another mode", path)
		}
	}
	if files.Same(user, project) {
		return nil
	}
	// The person's own rules stand. A project's could be anybody's, even an agent's.
	widening := [][]string{{"tools", "allowed"}, {"tools", "core"}, {"adminPolicyPaths"}}
	if launched == yoloMode {
		widening = nil
	}
	// The launch's policy would replace these, which may forbid things.
	for _, key := range slices.Concat(widening, [][]string{{"policyPaths"}}) {
		if len(setup.Lookup[[]string](readSettings(project), key...)) > 0 {
			return fmt.Errorf("the launch's mode cannot be enforced: %s sets %s, which changes what runs unasked; move that to %s",
				project, strings.Join(key, "."), user)
		}
	}
	return nil
}
