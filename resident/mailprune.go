package resident

import (
	"cmp"
	"context"

	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// pruneMail deletes settled history in short jobs, with its attachments and the contacts that have gone stale.
func (s *sidecar) pruneMail(ctx context.Context, p *mail.Pruning) (err error) {
	for done := false; !done && err == nil; {
		err = cmp.Or(ctx.Err(), s.ledger.Do(func(tx *ledger.Tx) error {
			done = s.mail.Prune(tx, p)
			return nil
		}))
	}
	if err != nil || p.DryRun {
		return err
	}
	return s.mail.PruneAttachments(s.ledger, p)
}
