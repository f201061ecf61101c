package resident

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"golang.org/x/mod/semver"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/settings"
	"github.com/bedsit-dev/bedsit/resident/internal/trash"
)

// addOwnOps declares the ops that concern the connection or the sidecar as a whole.
func (s *sidecar) addOwnOps() {
	s.AddOp(frame.OpHello, func(*core.Request) error { return frame.Invalidf("op", "this connection has said hello already") })
	s.AddOp(frame.OpSwitch, s.switchSession)
	s.AddOp(frame.OpTools, core.Quick(core.Anyone, s.listTools))
	s.AddOp(frame.OpCall, s.callTool)
	s.AddOp(frame.OpPing, s.ping)
	s.AddOp(frame.OpAbort, s.abort)
	s.AddOp(frame.OpStatus, core.Slow(core.Anyone, s.status))
	s.AddOp(frame.OpStop, core.Quick(core.Anyone, s.stopOp))
}

func (s *sidecar) ping(r *core.Request) error {
	args, err := core.Decode[frame.Ping](r)
	switch {
	case err != nil:
		return err
	case args.Immediate:
		r.Client.Reply(r.ID, nil, nil)
	default:
		_ = r.Run(core.Anyone, func(*ledger.Tx, core.Caller) (any, error) { return nil, nil })
	}
	return nil
}

func (s *sidecar) abort(r *core.Request) error {
	args, err := core.Decode[frame.Abort](r)
	if err == nil {
		r.Client.Abort(args.ID)
		r.Client.Reply(r.ID, nil, nil)
	}
	return err
}

func (s *sidecar) status(_ context.Context, c *core.Call, args frame.StatusQuery) (frame.Health, error) {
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
		_, err := s.Settings.Read(file)
		report(frame.SubjectSettings, err)
	}
	if !args.Check {
		return health, nil
	}
	report(frame.SubjectLedger, ledger.Check(s.Place.Ledger()))
	warning := trash.At(s.Place.Home).Warning()
	if warning != "" {
		health.Findings = append(health.Findings, frame.Finding{Subject: frame.SubjectTrash, Text: warning, Fix: "run `bedsit trash ls`", Warning: true})
	}
	return health, nil
}

// stopOp needs no commit, so that a sidecar with a full disk can still be stopped.
func (s *sidecar) stopOp(_ *ledger.Tx, who core.Caller, args frame.Stop) (frame.Server, error) {
	switch {
	case args.ForVersion != "" && semver.Compare("v"+args.ForVersion, "v"+frame.Version) <= 0:
		return frame.Server{}, frame.Errorf(frame.Forbidden, "version %s is not newer than this sidecar's %s", safetext.Cut(args.ForVersion, 40), frame.Version)
	case args.ForVersion != "":
		s.Stop(fmt.Errorf("version %s takes over", args.ForVersion))
	case who.Is != core.Operators:
		return frame.Server{}, frame.Errorf(frame.Forbidden, "only the operator may stop the sidecar").
			WithFix("ask your person to run `bedsit down` in a terminal of their own")
	default:
		s.Stop(errors.New("the operator asked"))
	}
	return s.server(), nil
}
