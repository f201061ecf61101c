package copilot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"
)

const (
	// envEvent names the hook's event, which most of Copilot's payloads leave out.
	envEvent          = "BEDSIT_HOOK_EVENT"
	permissionRequest = "permissionRequest"

	// socketsDir is in Copilot's folder. extension/hooks.js listens there, on a socket named after its session.
	socketsDir = "bedsit"
	// greetingTime is how long an extension may take to show that it is alive.
	greetingTime = 5 * time.Second
)

// relayHook passes a hook's event to the extension of its session, and writes the answer.
// With no such extension it writes nothing, and Copilot carries on.
func relayHook(in io.Reader, out io.Writer) error {
	var payload json.RawMessage
	var event struct {
		Session string `json:"sessionId"`
	}
	if err := errors.Join(json.NewDecoder(in).Decode(&payload), json.Unmarshal(payload, &event)); err != nil {
		return fmt.Errorf("cannot read Copilot's event: %w", err)
	}
	conn, err := dialExtension(event.Session)
	if err != nil {
		return nil // it is a subagent's session, or extensions are off
	}
	defer conn.Close()

	if err := conn.SetDeadline(time.Now().Add(greetingTime)); err != nil {
		return err
	}
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("the extension does not answer: %w", err)
	}
	// The answer may be a person's, so from here on Copilot's own timeout applies.
	if err := conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	if err := json.NewEncoder(conn).Encode(struct {
		Event   string          `json:"event"`
		Payload json.RawMessage `json:"payload"`
	}{os.Getenv(envEvent), payload}); err != nil {
		return err
	}
	_, err = io.Copy(out, conn)
	return err
}

// dialExtension changes the working folder, since the whole path may be too long for a socket's.
func dialExtension(session string) (net.Conn, error) {
	if err := os.Chdir(filepath.Join(settingsDir(os.Getenv), socketsDir)); err != nil {
		return nil, err
	}
	return net.Dial("unix", os.Getenv("COPILOT_LOADER_PID")+"."+filepath.Base(session))
}
