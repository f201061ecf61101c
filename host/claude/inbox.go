package claude

import (
	"context"
	"fmt"
	"net"

	"github.com/bedsit-dev/bedsit/frame/peer"
)

// dialInbox connects to the socket at path, if that is where this very process takes prompts.
func (a *Adapter) dialInbox(ctx context.Context, path string) (net.Conn, error) {
	errNoInbox := fmt.Errorf("this %s process has no inbox socket", title)
	if path == "" {
		return nil, errNoInbox
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, fmt.Errorf("its inbox is closed: %w", err)
	}
	// A process without an inbox passes on the variable of the one that started it.
	if owner, err := peer.Of(conn.(*net.UnixConn)); err != nil || owner.PID != a.process.PID {
		conn.Close()
		return nil, errNoInbox
	}
	if deadline, ok := ctx.Deadline(); ok {
		_ = conn.SetDeadline(deadline) // it is open
	}
	return conn, nil
}
