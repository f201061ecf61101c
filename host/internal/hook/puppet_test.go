package hook_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/host/codex"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
	"github.com/bedsit-dev/bedsit/host/internal/dialect"
	"github.com/kballard/go-shellquote"
)

// A puppet is a shell that stands in for a host's process: it has the host's
// arguments, and the real hook and MCP server run as its children.
type puppet struct {
	*rig.Rig
	host     string
	dir      string
	commands *os.File
	output   *bufio.Reader
	pid      int
	client   *sdk.ClientSession
	calls    int
}

// newPuppet starts a host with these variables and arguments.
func newPuppet(r *rig.Rig, host string, env []string, args ...string) *puppet {
	r.T.Helper()
	root := &puppet{Rig: r, dir: r.T.TempDir()}
	cmd := exec.Command("/bin/sh", "-s")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = r.Dir, r.Command().Env, &syscall.SysProcAttr{Setpgid: true}
	read, write, err := os.Pipe()
	rig.Must(r.T, err)
	defer read.Close()
	cmd.Stdin, root.commands = read, write
	rig.Must(r.T, cmd.Start())
	r.T.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group is the puppet and its children
		_ = cmd.Wait()
		write.Close()
	})
	return root.child(host, env, args...)
}

// child starts a host below this one.
func (p *puppet) child(host string, env []string, args ...string) *puppet {
	c := &puppet{Rig: p.Rig, host: host, dir: p.T.TempDir()}
	in, out := p.spawn(append(append(append([]string{"env"}, env...), "/bin/sh", "-s", "--"), args...)...)
	c.commands, c.output = in, bufio.NewReader(out)
	_, err := fmt.Sscan(c.run("echo $$"), &c.pid)
	rig.Must(p.T, err)
	return c
}

// spawn starts a program in the background, and returns its standard input and output.
func (p *puppet) spawn(argv ...string) (in, out *os.File) {
	dir := p.T.TempDir()
	inPath, outPath := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	rig.Must(p.T, syscall.Mkfifo(inPath, 0o600))
	rig.Must(p.T, syscall.Mkfifo(outPath, 0o600))
	for i := range argv {
		argv[i] = shellquote.Join(argv[i])
	}
	fmt.Fprintf(p.commands, "%s <%s >%s &\n", strings.Join(argv, " "), shellquote.Join(inPath), shellquote.Join(outPath))
	in, err := os.OpenFile(inPath, os.O_WRONLY, 0)
	rig.Must(p.T, err)
	out, err = os.Open(outPath)
	rig.Must(p.T, err)
	_ = out.SetDeadline(time.Now().Add(2 * rig.Patience)) // not on every system
	p.T.Cleanup(func() { in.Close(); out.Close() })
	return in, out
}

// run runs a command that prints one line.
func (p *puppet) run(command string) string {
	fmt.Fprintln(p.commands, command)
	line, err := p.output.ReadString('\n')
	rig.Must(p.T, err)
	return strings.TrimSpace(line)
}

// answer is what a hook said.
type answer struct {
	Decision, Reason, SystemMessage string
	HookSpecificOutput              struct{ HookEventName, AdditionalContext string }
	stderr                          string
}

// text is what would reach the model at the end of a turn, or at any other moment.
func (a answer) text() string { return a.Reason + a.HookSpecificOutput.AdditionalContext }

// hook runs the hook for an event, and requires that it exit 0 with nothing but JSON on its standard output.
func (p *puppet) hook(event any) (a answer) {
	p.T.Helper()
	input, err := json.Marshal(event)
	rig.Must(p.T, err)
	path := filepath.Join(p.dir, "event")
	rig.Must(p.T, os.WriteFile(path, input, 0o600))
	code := p.run(fmt.Sprintf("%s hook %s <%[3]s >%[3]s.out 2>%[3]s.err; echo $?", shellquote.Join(p.Binary), p.host, shellquote.Join(path)))
	stdout, _ := os.ReadFile(path + ".out")
	stderr, _ := os.ReadFile(path + ".err")
	if code != "0" || len(stdout) > 0 && json.Unmarshal(stdout, &a) != nil {
		p.T.Fatalf("the hook for %.300s exited %s: %s%s", input, code, stdout, stderr)
	}
	a.stderr = string(stderr)
	return a
}

// serve starts the MCP server.
func (p *puppet) serve() *sdk.ClientSession { return p.serveBy(p.Binary, "mcp") }

func (p *puppet) serveBy(argv ...string) *sdk.ClientSession {
	p.T.Helper()
	name := p.host
	if known, ok := adapters.Find(p.host); ok {
		name = known.Hooks.ClientName
	}
	in, out := p.spawn(argv...)
	client, err := sdk.NewClient(&sdk.Implementation{Name: name, Version: "1"}, nil).Connect(p.Context(), &sdk.IOTransport{Reader: out, Writer: in}, nil)
	rig.Must(p.T, err)
	p.T.Cleanup(func() { client.Close() })
	p.client = client
	return client
}

// try calls a tool, and returns its text and whether it succeeded. args and meta are JSON objects.
func (p *puppet) try(ctx context.Context, tool, args, meta string) (string, bool) {
	if p.client == nil {
		p.serve()
	}
	params := &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}
	if err := json.Unmarshal([]byte(meta), &params.Meta); err != nil {
		return err.Error(), false
	}
	result, err := p.client.CallTool(ctx, params)
	if err != nil {
		return err.Error(), false
	}
	return result.Content[0].(*sdk.TextContent).Text, !result.IsError
}

// A session makes the events of one conversation in a puppet.
type session struct {
	*puppet
	id, transcript, mode string
	turn                 int
	// drops is true while the host gives the model nothing that hooks and tools return.
	drops bool
}

// start starts a session, and returns it with its hook's answer.
func (p *puppet) start(id, source string) (*session, answer) {
	p.T.Helper()
	s := &session{puppet: p, id: id, transcript: filepath.Join(p.dir, id+".jsonl"), mode: "acceptEdits"}
	return s, p.hook(dialect.Event{Name: "SessionStart", Session: id, Source: source, Transcript: s.transcript, Cwd: p.Dir})
}

func (s *session) turnID() string { return fmt.Sprintf("%s-turn-%d", s.id, s.turn) }

func (s *session) event(name string) dialect.Event {
	e := dialect.Event{Name: name, Session: s.id, Transcript: s.transcript, Cwd: s.Dir, PermissionMode: s.mode}
	if s.host == codex.Name {
		e.TurnID = s.turnID()
	} else {
		e.PromptID = s.turnID()
	}
	return e
}

func (s *session) prompt(text string) answer {
	s.T.Helper()
	s.turn++
	e := s.event("UserPromptSubmit")
	e.Prompt = text
	a := s.hook(e)
	if a.Decision != "block" {
		s.give("message", text+a.text())
	}
	return a
}

func (s *session) on(name string) answer {
	s.T.Helper()
	a := s.hook(s.event(name))
	if a.text() != "" {
		s.give("message", a.text())
	}
	return a
}

// give writes to the transcript as the host would: its own record of a
// text, and then what the model gets. item is Codex's type for that.
func (s *session) give(item, text string) {
	raw, _ := json.Marshal(text)
	given := raw
	if s.drops {
		given = []byte(`"something else"`)
	}
	if s.host == codex.Name {
		s.record(fmt.Sprintf(`{"type":"event_msg","payload":{"type":"item_completed","item":{"result":%s}}}`, raw))
		s.record(fmt.Sprintf(`{"type":"response_item","payload":{"type":%q,"content":%[2]s,"output":%[2]s}}`, item, given))
		return
	}
	s.record(fmt.Sprintf(`{"type":"attachment","attachment":{"type":"hook_success","stdout":%s}}`, raw))
	s.record(fmt.Sprintf(`{"type":"user","message":{"content":%s},"toolUseResult":%s}`, given, raw))
}

// record appends a line to the transcript.
func (s *session) record(line string) {
	if s.transcript == "" {
		return
	}
	file, err := os.OpenFile(s.transcript, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	rig.Must(s.T, err)
	defer file.Close()
	fmt.Fprintln(file, line)
}

// announce runs the hook that precedes a call of one of our tools, and returns the call's _meta.
func (s *session) announce() string {
	s.T.Helper()
	s.calls++
	e := s.event("PreToolUse")
	e.ToolUseID = fmt.Sprint("use-", s.calls)
	s.hook(e)
	if s.host == codex.Name {
		return fmt.Sprintf(`{"threadId":%[1]q,"sessionId":%[1]q,"x-codex-turn-metadata":{"turn_id":%q}}`, s.id, s.turnID())
	}
	return fmt.Sprintf(`{"claudecode/toolUseId":%q}`, e.ToolUseID)
}

func (s *session) use(tool, args string) (string, bool) {
	s.T.Helper()
	text, ok := s.try(s.Context(), tool, args, s.announce())
	s.give("function_call_output", text)
	return text, ok
}
