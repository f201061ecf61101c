package resident

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"

	"golang.org/x/mod/semver"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

func opTable() map[frame.Op]handler {
	ops := map[frame.Op]handler{
		frame.OpHello:    func(*request) error { return frame.Invalidf("op", "this connection has said hello already") },
		frame.OpSwitch:   switchSession,
		frame.OpDetach:   detach,
		frame.OpRegister: quick(residents, register),
		frame.OpTools:    quick(anyone, listTools),
		frame.OpCall:     callTool,
		frame.OpPing:     ping,
		frame.OpReserve:  reserve,
		frame.OpAbort:    abort,
		frame.OpFollow:   follow,
		frame.OpOverview: slow(anyone, overview),
		frame.OpWatch:    slow(anyone, watch),
		frame.OpStatus:   slow(anyone, status),
		frame.OpRelease:  quick(operators, release),
		frame.OpStop:     quick(anyone, stop),
	}
	maps.Copy(ops, mailOps())
	maps.Copy(ops, cleanupOps())
	return ops
}

func register(_ *sidecar, _ *ledger.Tx, _ caller, args frame.Register) (frame.Registered, error) {
	return frame.Registered{Registered: args.SessionID}, nil
}

func ping(r *request) error {
	args, err := decode[frame.Ping](r)
	switch {
	case err != nil:
		return err
	case args.Immediate:
		r.conn.reply(r.id, nil, nil)
	default:
		_ = r.run(anyone, func(*ledger.Tx, caller) (any, error) { return nil, nil })
	}
	return nil
}

func abort(r *request) error {
	args, err := decode[frame.Abort](r)
	if err == nil {
		r.conn.slow.abort(args.ID)
		r.conn.reply(r.id, nil, nil)
	}
	return err
}

func status(s *sidecar, _ context.Context, c *call, args frame.StatusQuery) (frame.Health, error) {
	health := frame.Health{Status: frame.Status{
		Server: s.server(), Home: s.Place.Home, Socket: s.Place.Socket, Ledger: s.Place.Ledger(), SchemaVersion: ledger.Version(),
		Connections: s.gate.count(), Goroutines: runtime.NumGoroutine(),
	}}
	report := func(subject frame.Subject, err error) {
		if err != nil {
			fault := frame.AsError(err)
			health.Problems = append(health.Problems, fault.Message)
			health.Findings = append(health.Findings, frame.Finding{Subject: subject, Text: fault.Cause(), Fix: fault.Fix})
		}
	}
	files := []string{s.Place.Config()}
	if c.Project != "" {
		files = append(files, filepath.Join(c.Project, settings.ProjectFile))
	}
	for _, file := range files {
		_, err := s.settings.Read(file)
		report(frame.SubjectSettings, err)
	}
	if !args.Check {
		return health, nil
	}
	report(frame.SubjectLedger, ledger.Check(s.Place.Ledger()))
	if warning := trash.At(s.Place.Home).Warning(); warning != "" {
		health.Findings = append(health.Findings, frame.Finding{Subject: frame.SubjectTrash, Text: warning, Fix: "run `bedsit trash ls`", Warning: true})
	}
	return health, nil
}

// stop needs no commit, so that a sidecar with a full disk can still be stopped.
func stop(s *sidecar, _ *ledger.Tx, who caller, args frame.Stop) (frame.Server, error) {
	switch {
	case args.ForVersion != "" && semver.Compare("v"+args.ForVersion, "v"+frame.Version) <= 0:
		return frame.Server{}, frame.Errorf(frame.Forbidden, "version %s is not newer than this sidecar's %s", safetext.Cut(args.ForVersion, 40), frame.Version)
	case args.ForVersion != "":
		s.stop(fmt.Errorf("version %s takes over", args.ForVersion))
	case who.is != operators:
		return frame.Server{}, frame.Errorf(frame.Forbidden, "only the operator may stop the sidecar; ask your person to run `bedsit down` in a terminal of their own")
	default:
		s.stop(errors.New("the operator asked"))
	}
	return s.server(), nil
}
