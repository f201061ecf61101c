package resident

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/pause"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// changeDelay lets a command such as `rm -r` finish before the sidecar looks at what it has done.
const changeDelay = 200 * time.Millisecond

func (s *sidecar) ledgerOwner(lock *socket.Lock) ledger.Owner {
	return ledger.Owner{
		Check: lock.Check,
		Lost:  s.Stop,
		Warn: func(err error) {
			s.Log.Error().Err(err).Msg("the ledger's writer went on after a fault")
		},
	}
}

// watchPlace stops the sidecar when its folder, lock or socket is deleted or
// replaced, so that the next client can start another. It also has the ledger check its files.
func (s *sidecar) watchPlace(lock *socket.Lock) {
	s.Background(func(ctx context.Context) {
		atStart := true
		err := peer.WatchFolders(ctx, []string{s.Place.Home, filepath.Dir(s.Place.Socket)}, func() bool {
			if !atStart && pause.For(ctx, changeDelay) {
				s.Ledger.Always(func() {}) // each batch starts with that check
			}
			atStart = false
			err := cmp.Or(lock.Check(), lock.CheckSocket())
			if err != nil && ctx.Err() == nil {
				s.Stop(&frame.Failure{Cause: err.Error(), Fix: "run `bedsit up`"})
			}
			return err == nil
		})
		if err != nil {
			s.Log.Warn().Err(err).Msg("cannot watch the state folder")
		}
	})
}
