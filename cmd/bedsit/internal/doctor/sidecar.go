package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

// helloTime is far more than a healthy sidecar takes to answer.
const helloTime = 10 * time.Second

func sidecar(ctx context.Context, options host.Options) []Finding {
	place := options.Place
	conn, err := connect(ctx, options)
	if err != nil {
		return []Finding{unreachable(place, err)}
	}
	defer conn.Close()
	var status frame.Status
	if err := conn.Request(ctx, frame.OpStatus, frame.StatusQuery{Check: true}, &status); err != nil {
		return []Finding{unreachable(place, err)}
	}
	ledger := Finding{"ledger", OK, fmt.Sprintf("%s is sound (schema %d)", status.Ledger, status.SchemaVersion), ""}
	var settings []Finding
	for _, problem := range status.Problems {
		if strings.Contains(problem, status.Ledger) {
			ledger = failure("ledger", problem, "run `bedsit down`, then restore it or move it aside")
		} else {
			settings = append(settings, Finding{"settings", Fail, problem, "correct that file; it is read again by itself"})
		}
	}
	return append([]Finding{
		{"sidecar", OK, fmt.Sprintf("process %d serves %s", status.PID, status.Home), ""},
		version(status.Version),
		private("folder", status.Home, 0o700),
		private("socket", status.Socket, 0o600),
		ledger,
	}, settings...)
}

// failure makes a finding of one of bedsit's errors, most of which end in "; " and their fix.
func failure(check, message, otherwise string) Finding {
	if i := strings.LastIndex(message, "; "); i >= 0 {
		return Finding{check, Fail, message[:i], message[i+2:]}
	}
	return Finding{check, Fail, message, otherwise}
}

// connect reaches the sidecar as it is, with no upgrade. If none runs it
// starts one, as an agent would, since only that shows whether one can start.
func connect(ctx context.Context, options host.Options) (*host.Conn, error) {
	binary := options.Binary
	options.Binary = ""
	dial := func() (*host.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, helloTime)
		defer cancel()
		return host.Dial(ctx, options)
	}
	conn, err := dial()
	if !errors.Is(err, host.ErrUnreachable) {
		return conn, err
	}
	if err := host.Up(ctx, options.Place, binary); err != nil {
		return nil, err
	}
	return dial()
}

func unreachable(place socket.Place, err error) Finding {
	f := failure("sidecar", err.Error(), "mend that, then run `bedsit up`")
	switch {
	case errors.Is(err, host.ErrDown):
		f.Text, f.Fix = "stopped with `bedsit down`, so agents have no mail", "run `bedsit up`"
	case errors.Is(err, context.DeadlineExceeded):
		f.Text, f.Fix = "listens on "+place.Socket+" and does not answer", "see "+place.Log()
		if conn, err := place.Dial(); err == nil {
			defer conn.Close()
			if creds, err := peer.Of(conn); err == nil {
				f.Fix = fmt.Sprintf("run `kill -9 %d` and `bedsit up`; no claim or mail is lost", creds.PID)
			}
		}
	}
	return f
}

func version(sidecar string) Finding {
	text := fmt.Sprintf("the sidecar is %s, and this bedsit is %s", sidecar, frame.Version)
	switch semver.Compare("v"+sidecar, "v"+frame.Version) {
	case -1:
		return Finding{"version", Warn, text, "run `bedsit up`, which replaces it and keeps claims and mail"}
	case 1:
		return Finding{"version", Warn, text, "upgrade this bedsit, or remove it from PATH"}
	}
	return Finding{"version", OK, frame.Version + ", both this bedsit and the sidecar", ""}
}

func private(check, path string, want fs.FileMode) Finding {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return Finding{check, Fail, err.Error(), "run `bedsit down` and `bedsit up`"}
	case info.Mode().Perm()&^want != 0:
		return Finding{check, Fail, fmt.Sprintf("%s is open to other users (mode %o)", path, info.Mode().Perm()), fmt.Sprintf("run `chmod %o` on it", want)}
	}
	return Finding{check, OK, path + " is yours alone", ""}
}
