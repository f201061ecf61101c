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
		frame.OpLog:      quick(operators|shells, history),
		frame.OpCancel:   quick(operators, cancel),
		frame.OpAllow:    quick(operators|shells, allow),
	}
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
