package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

const hookSession = "hooked"

// hookEvent is what Claude Code gives a hook. This process plays the host.
func hookEvent(name string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":%q,"source":"startup","prompt":"go","prompt_id":"turn","permission_mode":"default"}`, name, hookSession)
}

// runHook runs one hook, through the wrapping command if there is any, and returns what it printed.
func (c *sidecar) runHook(event string, wrapper ...string) (string, error) {
	return c.run(hookEvent(event), slices.Concat(wrapper, []string{c.binary, "hook", "claude"})...)
}

func (c *sidecar) beginTurn() error {
	_, startErr := c.runHook("SessionStart")
	_, promptErr := c.runHook("UserPromptSubmit")
	return errors.Join(startErr, promptErr)
}

// quietHook is the hook that follows every tool call, when there is no mail.
func (c *sidecar) quietHook() error {
	said, err := c.runHook("PostToolBatch")
	if said != "" {
		return fmt.Errorf("a hook with no mail said %q", said)
	}
	return err
}

// checkHookDelivers shows that the hook that was timed does ask the sidecar.
func (c *sidecar) checkHookDelivers() error {
	const text = "a note for the hook"
	conn, err := c.dial(frame.Hello{Mount: frame.Mount{Session: hookSession}})
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Request(c.ctx, frame.OpSend, note(conn.Welcome().Role, text), nil); err != nil {
		return err
	}
	said, err := c.runHook("PostToolBatch")
	if err == nil && !strings.Contains(said, text) {
		err = fmt.Errorf("the hook did not deliver mail: it said %q", said)
	}
	return err
}

func hook(s *stage) error {
	if err := os.WriteFile(filepath.Join(s.root, "empty.go"), []byte("package main\n\nfunc main() {}\n"), 0o600); err != nil {
		return err
	}
	empty, err := s.build(s.ctx, "empty", s.root, "empty.go")
	if err != nil {
		return err
	}
	c, err := s.newSidecar()
	if err != nil {
		return err
	}
	if err := c.beginTurn(); err != nil {
		return err
	}
	event := hookEvent("PostToolBatch")
	times, err := s.compare(40, c.runs(event, empty), c.runs(event, s.binary, "hook", "--help"), timed(c.quietHook))
	if err = errors.Join(err, c.checkHookDelivers()); err != nil {
		return err
	}
	printTable("The hook, whole process", []string{"Program", "µs"}, [][]string{
		{"An empty Go program", micros(times[0])}, {"bedsit starting, and doing nothing", micros(times[1])}, {"`bedsit hook claude` with no mail", micros(times[2])},
	})
	s.record(target{"Hook with no mail: time against an empty Go program", ratio(times[2], times[0]), asRatio, atMost(3), atMost(2)})
	return nil
}
