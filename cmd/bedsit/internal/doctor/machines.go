package doctor

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/files"
	"github.com/bedsit-dev/bedsit/frame/wording"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/resident/hub/hubwire"
)

// machines checks the keys, the connection to the hub, and each link with a probe. It finds nothing on a machine that has not joined.
func machines(ctx context.Context, conn *host.Conn, home string) (findings []Finding) {
	for _, keys := range []string{filepath.Join(home, hubwire.MachineFile), hubwire.FolderIn(home).Path(hubwire.SetupFile)} {
		if files.Exists(keys) {
			findings = append(findings, private("keys", keys, 0o600))
		}
	}
	var list frame.Machines
	err := conn.Request(ctx, frame.OpMachines, frame.MachinesQuery{Probe: true}, &list)
	switch {
	case frame.CodeOf(err) == frame.UnknownOp: // an older sidecar, which has its own finding
	case err != nil:
		findings = append(findings, failureOf("hub", err, "run `bedsit doctor` again"))
	case list.Problem != nil:
		findings = append(findings, failureOf("hub", list.Problem, "run `bedsit hub up` on the hub's machine, and check the network to it; mail waits meanwhile"))
	case list.Stale:
		findings = append(findings, Finding{"hub", Warn, "the hub at " + list.Hub + " did not answer in time", "check the hub's machine, and the network to it; mail waits meanwhile"})
	case list.Connected:
		findings = append(findings, Finding{"hub", OK, fmt.Sprintf("connected to %s as %s", list.Hub, list.Self), ""})
	}
	for _, machine := range list.Machines {
		findings = append(findings, examineMachine(machine, list.Connected))
	}
	return findings
}

func examineMachine(m frame.MachineInfo, connected bool) Finding {
	text := wording.Machine(m)
	switch {
	case !connected:
		return Finding{"machine", Skip, text, ""}
	case m.State != frame.MachineOnline:
		return Finding{"machine", Warn, text, fmt.Sprintf("run `bedsit doctor` there; if it is gone for good, run `bedsit machines rm %s` on the hub's machine", m.Name)}
	case m.ProbeMillis == 0:
		return Finding{"machine", Fail, text, "run `bedsit doctor` there"}
	case m.Problem != "":
		return Finding{"machine", Warn, text, "run `bedsit doctor` there and on the hub's machine"}
	}
	return Finding{"machine", OK, fmt.Sprintf("%s; version %s; a probe came back in %.0f ms", text, cmp.Or(m.Version, "unknown"), max(m.ProbeMillis, 1)), ""}
}
