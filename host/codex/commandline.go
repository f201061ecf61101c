package codex

import (
	"slices"
	"strings"
)

const noDaemon = "--no-daemon"

// commandLine is what a Codex command line means for a private app-server.
type commandLine struct {
	// serverArgs are the settings that the server needs too.
	serverArgs []string
	// terminalArgs are the arguments for the terminal, and overrides those that it would refuse.
	terminalArgs []string
	overrides    overrides
	// folder is the value of --cd, if that is given.
	folder    string
	hasPrompt bool
	// setsPermissions is true if a flag or a setting may choose the sandbox or the approvals.
	setsPermissions bool
}

// flag says what an option of Codex's terminal does.
type flag struct {
	takesValue, forServer, isFolder, setsPermissions bool
}

// knownFlag describes the options that work with --remote. Any other may not, now or in a later Codex.
func knownFlag(name string) (flag, bool) {
	switch name {
	case "-m", "--model", "-i", "--image":
		return flag{takesValue: true}, true
	case "-C", "--cd":
		return flag{takesValue: true, isFolder: true}, true
	case "-c", "--config":
		return flag{takesValue: true, forServer: true, setsPermissions: true}, true
	case "--enable", "--disable":
		return flag{takesValue: true, forServer: true}, true
	case "-s", "--sandbox", "-a", "--ask-for-approval":
		return flag{takesValue: true, setsPermissions: true}, true
	case "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo":
		return flag{setsPermissions: true}, true
	case "--search", "--no-alt-screen", "--last", "--all":
		return flag{}, true
	}
	return flag{}, false
}

// parseCommandLine reports false for arguments that a private app-server cannot serve.
func parseCommandLine(args []string) (line commandLine, served bool) {
	var (
		words []string
		// The arguments without those that can be overrides, and whether any of the rest may set permissions.
		rest                []string
		restSetsPermissions bool
	)
	taken := overrides{}
	for i := 0; i < len(args); i++ {
		first := i
		if !strings.HasPrefix(args[i], "-") {
			words, rest = append(words, args[i]), append(rest, args[i])
			continue
		}
		name, value, joined := strings.Cut(args[i], "=")
		f, known := knownFlag(name)
		if !known || f.takesValue && !joined && i+1 == len(args) {
			return line, false
		}
		if f.takesValue && !joined {
			i++
			value = args[i]
		}
		if f.forServer {
			line.serverArgs = append(line.serverArgs, name, value)
		}
		if f.isFolder {
			line.folder = value
		}
		setsPermissions := f.setsPermissions && !strings.HasPrefix(value, "mcp_servers.")
		line.setsPermissions = line.setsPermissions || setsPermissions
		if !taken.take(name, value) {
			rest, restSetsPermissions = append(rest, args[first:i+1]...), restSetsPermissions || setsPermissions
		}
	}
	if len(words) > 0 && (words[0] == "resume" || words[0] == "fork") {
		line.hasPrompt, line.terminalArgs, line.overrides = len(words) > 2, rest, taken
		return line, !restSetsPermissions
	}
	// A single word may be a subcommand, such as exec or login.
	line.hasPrompt, line.terminalArgs = len(words) > 0, args
	return line, !line.hasPrompt || len(words) == 1 && strings.ContainsAny(words[0], " \n")
}

// withoutDaemon gives Codex a process of its own. The shared daemon would never see our variables.
func withoutDaemon(args []string) []string {
	namesRoute := func(arg string) bool {
		return arg == noDaemon || arg == "--remote" || strings.HasPrefix(arg, "--remote=")
	}
	if slices.ContainsFunc(args, namesRoute) {
		return args
	}
	return append([]string{noDaemon}, args...)
}
