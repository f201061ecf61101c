package core

import (
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// Event tells features of a change, on the writer and inside the transaction
// that makes it. Subscribers run in the order in which they subscribed. They may
// write, and must not block. What must follow the commit goes in [ledger.Tx.AfterCommit].
type Event[T any] struct{ subscribers []func(*ledger.Tx, T) }

// Subscribe must be called before the sidecar starts.
func (e *Event[T]) Subscribe(f func(*ledger.Tx, T)) { e.subscribers = append(e.subscribers, f) }

// Emit is for the package that owns the event.
func (e *Event[T]) Emit(tx *ledger.Tx, value T) {
	for _, f := range e.subscribers {
		f(tx, value)
	}
}

// Signal is an [Event] about memory alone. Its subscribers run on the writer, and cannot use the ledger.
type Signal[T any] struct{ subscribers []func(T) }

// Subscribe must be called before the sidecar starts.
func (s *Signal[T]) Subscribe(f func(T)) { s.subscribers = append(s.subscribers, f) }

// Emit is for the package that owns the signal.
func (s *Signal[T]) Emit(value T) {
	for _, f := range s.subscribers {
		f(value)
	}
}
