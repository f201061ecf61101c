package resident

import (
	"context"
	"errors"
	"time"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// mirror keeps the sidecar's memory in step with its ledger.
type mirror struct{ *sidecar }

func (s mirror) Load(tx *ledger.Tx) {
	s.claims = claim.New(records[claim.Role](tx, `SELECT record FROM roles`), records[claim.Former](tx, `SELECT record FROM former`))
	s.projects = map[string]bool{}
	for row := range tx.Rows(`SELECT path FROM projects`) {
		s.projects[row.Text(0)] = true
	}
	s.mail.Load(tx, s.claims)
}

func (s mirror) Settle(tx *ledger.Tx) {
	changes := s.claims.Changes()
	for _, role := range changes.Roles {
		tx.Exec(`INSERT OR REPLACE INTO roles VALUES (?, ?)`, role.Name, record(role))
		s.mail.Touch(role.Name)
	}
	for _, former := range changes.Former {
		tx.Exec(`INSERT OR REPLACE INTO former VALUES (?, ?)`, record(former.Owner), record(former))
	}
	for _, owner := range changes.Forgotten {
		tx.Exec(`DELETE FROM former WHERE owner = ?`, record(owner))
	}
	// Offering mail only once the disk takes writes again keeps lost receipts from going round in a loop.
	if s.recovering && tx.Synced() {
		s.recovering = false
		for role := range s.presence {
			s.mail.Touch(role)
		}
	}
	s.mail.Settle(tx, func(role string) { s.visit(tx, role) })
}

func (s mirror) Flush(err error) {
	if err != nil {
		s.recovering = true
		s.Log.Error().Err(err).Msg("nothing in this batch was stored")
	}
	s.view.publish()
	s.rest.stir()
	for _, c := range s.unsent {
		c.out.flush()
	}
	clear(s.unsent)
	s.unsent = s.unsent[:0]
}

func record(v any) string {
	encoded, _ := frame.JSON.Marshal(v) // plain structs always encode
	return string(encoded)
}

func records[T any](tx *ledger.Tx, sql string) (all []T) {
	for row := range tx.Rows(sql) {
		var one T
		tx.Fail(frame.JSON.Unmarshal(row.Blob(0), &one))
		all = append(all, one)
	}
	return all
}

// insist repeats a job that nobody else would, such as recording a death, until the ledger takes it.
func (s *sidecar) insist(ctx context.Context, apply func(tx *ledger.Tx)) {
	for {
		err := s.ledger.Do(func(tx *ledger.Tx) error { apply(tx); return nil })
		if err == nil || errors.Is(err, ledger.ErrClosed) || !pause.For(ctx, time.Second) {
			return
		}
	}
}
