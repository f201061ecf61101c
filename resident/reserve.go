package resident

import (
	"cmp"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// reserve keeps a role for the process at the other end, which is about to become or start a host.
func reserve(r *request) error {
	args, err := decode[frame.Reserve](r)
	if err != nil {
		return err
	}
	c, s := r.conn, r.conn.s
	if c.evidence.foreign {
		return refuseForeign()
	}
	cwd := cmp.Or(folder(args.Cwd), c.cwd)
	wish := claim.Hello{Lineage: c.lineage, Role: args.Role, Project: projectOf(cwd), Origin: frame.Origin{Host: args.Host, Cwd: cwd}}
	_ = r.run(operators|shells, func(tx *ledger.Tx, _ caller) (any, error) {
		s.freeIfDead(tx, args.Role)
		if err := s.claims.ReserveFor(wish); err != nil {
			return nil, err
		}
		s.watch(c.lineage[0])
		s.addProject(tx, wish.Project)
		s.presenceOf(args.Role).attention = ""
		return s.describe(s.claims.Role(args.Role)), nil
	})
	return nil
}

// freeIfDead is for a host that is restarted at once, and gets here before the news of its death.
func (s *sidecar) freeIfDead(tx *ledger.Tx, name string) {
	role := s.claims.Role(name)
	if role == nil {
		return
	}
	if p := role.Process(); p.PID != 0 && !peer.Process(p).Alive() {
		tx.Aside(func() { s.bury(tx, p) })
	}
}
