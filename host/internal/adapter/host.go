// Package adapter defines the descriptor of a host: all that the rest of
// bedsit needs to know to install into it, start it and talk to it.
package adapter

import (
	"io"

	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host/internal/hook"
	"github.com/bedsit-dev/bedsit/host/internal/setup"
)

// Host describes one coding agent.
type Host struct {
	// Name is its command, and its name on bedsit's command line and in listings.
	Name string
	// Title is what people call it.
	Title string
	// Needed is the oldest version that bedsit works with, and Tested the one that the tests run.
	Needed, Tested string
	// Cannot lists what it cannot do when `bedsit as` or a launch starts it.
	Cannot Limits
	// OtherRoutes are the other ways to start it, where they can do less.
	OtherRoutes []Route

	// Setup describes its settings files, as a process with this environment finds them.
	Setup func(env []string) setup.Host
	// Refresh, if set, updates the files that an earlier release installed for the running binary.
	Refresh func(env []string, running string) error
	// Launcher says how to start it. binary is the path of the running bedsit.
	Launcher func(binary string) launcher.Host
	// Run, if set, runs it in a terminal in place of a plain exec, and returns its exit code.
	Run func(program string, args []string) (int, error)
	// Hooks is set if it runs hooks and an MCP server. Otherwise its extension talks to the sidecar itself.
	Hooks *Hooks
	// RelayHook, if set, serves `bedsit hook NAME` by passing the event on to its extension.
	RelayHook func(in io.Reader, out io.Writer) error
}

// RunCommand is the hidden command of bedsit that calls [Host.Run]: bedsit run-host NAME PROGRAM ARG...
const RunCommand = "run-host"

// Hooks says how a host's hooks and MCP server are served.
type Hooks struct {
	// ForHook and ForMCP return the adapter for the host, from the process that started this one.
	ForHook, ForMCP func(parent hook.Process) hook.Adapter
	// Sent reports whether an event comes from this host, for a hook that names
	// none. If no host claims the event, it goes to the first without a Sent.
	Sent func(parent hook.Process, event []byte) bool
	// ClientName is how it introduces itself to an MCP server.
	ClientName string
	// MarkReadOnly are tools that change something, but that it must be told are read-only.
	MarkReadOnly []string
}

// Route is one way to start a host.
type Route struct {
	// Name is a word for the route, and Title heads its column in the manual.
	Name, Title string
	Cannot      Limits
}

// Limits are the abilities that a host lacks, each with what happens instead.
type Limits map[Ability]string

// Ability is something that bedsit does on a host unless the host declares that it cannot.
type Ability string

// The abilities, as the manual words them.
const (
	RoleAtStart     Ability = "Has its role before the first prompt"
	NamedRole       Ability = "Takes the role in `BEDSIT_ROLE`"
	RefuseSubagents Ability = "Subagents are refused"
	KeepRole        Ability = "New, resume and fork keep the role"
	Evidence        Ability = "Mail is delivered only once it is seen in the conversation"
	MailInTurn      Ability = "Mail comes between tool calls and at a turn's end"
	Wake            Ability = "Mail wakes it at once when idle"
	ShowMail        Ability = "Its terminal shows sender and subject"
	Interrupt       Ability = "`interrupt` stops its turn"
	ReadModes       Ability = "Its permission mode is read"
	ApproveOutside  Ability = "`approve` and `deny` answer its permission prompts"
	ApproveHeadless Ability = "Headless, it waits for an approval"
	ScratchTemp     Ability = "Scratch is its shell's `TMPDIR`"
)

// Abilities returns every ability.
func Abilities() []Ability {
	return []Ability{
		RoleAtStart, NamedRole, RefuseSubagents, KeepRole, Evidence, MailInTurn, Wake, ShowMail,
		Interrupt, ReadModes, ApproveOutside, ApproveHeadless, ScratchTemp,
	}
}
