package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/mod/semver"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/resident/backup"
)

// patience is far more than a healthy sidecar takes to answer.
const patience = 10 * time.Second

func sidecar(ctx context.Context, options host.Options) []Finding {
	place := options.Place
	conn, err := connect(ctx, options)
	if err != nil {
		return withoutSidecar(place, err)
	}
	defer conn.Close()
	var health frame.Health
	if err := conn.Request(ctx, frame.OpStatus, frame.StatusQuery{Check: true}, &health); err != nil {
		return withoutSidecar(place, err)
	}
	findings := []Finding{
		{"sidecar", OK, fmt.Sprintf("process %d serves %s", health.PID, health.Home), ""},
		sidecarVersion(health.Version),
		private("folder", health.Home, 0o700),
		private("socket", health.Socket, 0o600),
	}
	return slices.Concat(findings, reported(health), machines(ctx, conn, health.Home))
}

// reported returns what the sidecar says of its ledger, its settings and its trash.
func reported(health frame.Health) (findings []Finding) {
	if len(health.Findings) == 0 && len(health.Problems) > 0 {
		return []Finding{{"sidecar", Fail, strings.Join(health.Problems, "; "), "run `bedsit up`, which replaces an older sidecar, and `bedsit doctor` again"}}
	}
	if !slices.ContainsFunc(health.Findings, func(f frame.Finding) bool { return f.Subject == frame.SubjectLedger }) {
		findings = []Finding{{"ledger", OK, fmt.Sprintf("%s is sound (schema %d)", health.Ledger, health.SchemaVersion), ""}}
	}
	for _, f := range health.Findings {
		level, otherwise := Fail, "mend that, then run `bedsit doctor` again"
		if f.Warning {
			level = Warn
		}
		if f.Subject == frame.SubjectSettings {
			otherwise = "correct that file; it is read again by itself"
		}
		findings = append(findings, Finding{string(f.Subject), level, f.Text, cmp.Or(f.Fix, otherwise)})
	}
	return findings
}

func failure(check, text, fix string) Finding { return Finding{check, Fail, text, fix} }

// failureOf uses the error's own fix if it has one.
func failureOf(check string, err error, otherwise string) Finding {
	fault := frame.AsError(err)
	return failure(check, fault.Cause(), cmp.Or(fault.Fix, otherwise))
}

// withoutSidecar says why none answers. It reads the ledger itself, since damage there keeps one from starting.
func withoutSidecar(place socket.Place, why error) []Finding {
	damage := backup.Check(place)
	if damage == nil {
		return []Finding{unreachable(place, why)}
	}
	ledger := failureOf("ledger", damage, "mend that, then run `bedsit up`")
	if errors.Is(why, host.ErrDown) || errors.Is(why, host.ErrSilent) {
		return []Finding{unreachable(place, why), ledger}
	}
	return []Finding{ledger}
}

// connect reaches the sidecar as it is, with no upgrade. If none runs it
// starts one, as an agent would, since only that shows whether one can start.
func connect(ctx context.Context, options host.Options) (*host.Conn, error) {
	binary := options.Binary
	options.Binary, options.Patience = "", patience
	conn, err := host.Dial(ctx, options)
	if !errors.Is(err, host.ErrUnreachable) {
		return conn, err
	}
	if err := host.Up(ctx, options.Place, binary); err != nil {
		return nil, err
	}
	return host.Dial(ctx, options)
}

func unreachable(place socket.Place, err error) Finding {
	f := failureOf("sidecar", err, "mend that, then run `bedsit up`")
	switch {
	case errors.Is(err, host.ErrDown):
		f.Text, f.Fix = "stopped with `bedsit down`, so agents have no mail", "run `bedsit up`"
	case errors.Is(err, host.ErrSilent):
		f.Text, f.Fix = "listens on "+place.Socket+" and does not answer", "see "+place.Log()
		if conn, err := place.Dial(); err == nil {
			defer conn.Close()
			if creds, err := peer.Of(conn); err == nil {
				f.Fix = fmt.Sprintf("if it is suspended, run `kill -CONT %d`; or else `kill -9 %[1]d` and `bedsit up`, which loses no claim or mail", creds.PID)
			}
		}
	}
	return f
}

func sidecarVersion(sidecar string) Finding {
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
