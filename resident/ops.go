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
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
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

func status(s *sidecar, _ context.Context, c *call, args frame.StatusQuery) (frame.Status, error) {
	st := frame.Status{
		Server: s.server(), Home: s.Place.Home, Socket: s.Place.Socket, Ledger: s.Place.Ledger(), SchemaVersion: ledger.Version(),
		Connections: s.gate.count(), Goroutines: runtime.NumGoroutine(),
	}
	files := []string{s.Place.Config()}
	if c.Project != "" {
		files = append(files, filepath.Join(c.Project, settings.ProjectFile))
	}
	for _, file := range files {
		if _, err := s.settings.Read(file); err != nil {
			st.Problems = append(st.Problems, frame.AsError(err).Message)
		}
	}
	if args.Check {
		if err := ledger.Check(s.Place.Ledger()); err != nil {
			st.Problems = append(st.Problems, err.Error())
		}
	}
	return st, nil
}

// stop needs no commit, so that a sidecar with a full disk can still be stopped.
func stop(s *sidecar, _ *ledger.Tx, who caller, args frame.Stop) (frame.Server, error) {
	switch {
	case args.ForVersion != "" && semver.Compare("v"+args.ForVersion, "v"+frame.Version) <= 0:
		return frame.Server{}, frame.Errorf(frame.Forbidden, "version %s is not newer than this sidecar's %s", frame.Cut(args.ForVersion, 40), frame.Version)
	case args.ForVersion != "":
		s.stop(fmt.Errorf("version %s takes over", args.ForVersion))
	case who.is != operators:
		return frame.Server{}, frame.Errorf(frame.Forbidden, "only the operator may stop the sidecar; ask your person to run `bedsit down` in a terminal of their own")
	default:
		s.stop(errors.New("the operator asked"))
	}
	return s.server(), nil
}
