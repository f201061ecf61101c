package hook

import (
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

func TestASeatWhoseFileComesAndGoesHasOneUserAtATime(t *testing.T) {
	t.Parallel()
	s := newStore(socket.Place{Home: t.TempDir()}, peer.Process{PID: 1})
	if err := s.create(); err != nil {
		t.Fatal(err)
	}
	var (
		users sync.WaitGroup
		busy  atomic.Bool
	)
	for range 4 {
		users.Go(func() {
			for range 200 {
				err := s.update(t.Context(), "emptied", func(*SeatState) error {
					if busy.Swap(true) {
						t.Error("two users at once")
					}
					s.seats() // this takes a moment
					busy.Store(false)
					return nil
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	users.Wait()
}

func TestTheStateOfAnotherNamespacesHostIsKept(t *testing.T) {
	t.Parallel()
	self, err := peer.Find(os.Getpid())
	if err != nil {
		t.Fatal(err)
	}
	place := socket.Place{Home: t.TempDir()}
	elsewhere := newStore(place, peer.Process{PID: self.PID, Start: self.Start + 1, Boot: self.Boot})
	if err := elsewhere.create(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(elsewhere.dir, namespaceFile), []byte("7"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := newStore(place, self).create(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(elsewhere.dir); err != nil {
		t.Fatal(err)
	}
}
