package resident

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

func mailOps() map[frame.Op]handler {
	return map[frame.Op]handler{
		frame.OpActivity: activity,
		frame.OpSend:     sendOp,
		frame.OpHandoff:  handoffOp,
		frame.OpReport:   report,
		frame.OpAck:      ack,
		frame.OpLog:      quickWithProject(operators|shells, history, func(q *frame.LogQuery) *string { return &q.Project }),
		frame.OpCancel:   quick(operators, cancel),
		frame.OpAllow:    quickWithProject(operators|shells, allow, func(a *frame.Allow) *string { return &a.Project }),
	}
}

// quickWithProject is [quick] for arguments that may name a project. Its path is resolved first, off the writer.
func quickWithProject[Args, Data any](allowed access, apply func(*sidecar, *ledger.Tx, caller, Args) (Data, error), project func(*Args) *string) handler {
	return func(r *request) error {
		args, err := decode[Args](r)
		if err == nil {
			err = r.resolveProject(allowed, project(&args))
		}
		if err != nil {
			return err
		}
		settings := r.conn.readSettings()
		_ = r.run(allowed, func(tx *ledger.Tx, who caller) (any, error) {
			r.conn.s.mail.UseSettings(settings)
			return apply(r.conn.s, tx, who, args)
		})
		return nil
	}
}

func (r *request) resolveProject(allowed access, name *string) error {
	if *name == "" {
		return nil
	}
	dir, err := r.callersFolder(allowed)
	*name = projectArg(dir, *name)
	return err
}

// callersFolder returns the folder against which a request's relative paths count.
func (r *request) callersFolder(allowed access) (dir string, err error) {
	if r.cwd != "" {
		return r.cwd, nil
	}
	err = r.do(allowed, func(_ *ledger.Tx, who caller) error { dir = who.Cwd; return nil })
	return dir, err
}

// do runs apply on the writer and waits for it. Unlike run, it leaves the answer to the reader.
func (r *request) do(allowed access, apply func(tx *ledger.Tx, who caller) error) error {
	return (&call{request: r, allowed: allowed}).do(apply)
}

func cancel(s *sidecar, tx *ledger.Tx, _ caller, args frame.Cancel) (frame.Completed, error) {
	if args.Role != "" {
		return s.mail.Clear(tx, args.Role, args.Reason)
	}
	return s.mail.Cancel(tx, args.ID, args.Reason)
}

func allow(s *sidecar, tx *ledger.Tx, who caller, args frame.Allow) (list frame.Allowances, err error) {
	if args.Allowance != (frame.Allowance{}) && who.is != operators {
		return list, frame.Errorf(frame.Forbidden, "this command runs below an agent, and only a person may allow this; run it in a terminal of your own")
	}
	if args.Project != "" {
		if args.Project, err = s.findProject(who, args.Project); err != nil {
			return list, err
		}
	}
	list.Allowances, err = s.mail.Allow(tx, args)
	return list, err
}
