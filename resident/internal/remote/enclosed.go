package remote

import (
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// TakeEnclosed stores a task that came inside another record of a machine's, as if it had come by mail for this role.
// The letter is from [mail.Store.Enclose], and the machine then calls [mail.Store.Adopt].
func (s *Feature) TakeEnclosed(tx *ledger.Tx, machine string, l mail.Letter, role string) error {
	if !l.AssignsTask() {
		return frame.Invalidf("task", "the enclosed letter is no task")
	}
	l.To = role
	return s.receiveLetter(tx, machine, l)
}
