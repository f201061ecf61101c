package mail

import (
	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// A task for an agent that another machine has yet to start travels inside the
// request to start it. The giver's ledger takes it up once the role is known.

// Enclose returns a task with no recipient. It stores nothing.
func (s *Store) Enclose(from, text string) (Letter, error) {
	l := Letter{
		ID: uuid.NewString(), Purpose: forTask, From: from, Text: text, Modes: decodeCeiling(s.ceilingOf(from)),
		Task: &frame.Causality{Task: uuid.NewString(), HopBudget: new(defaultHopBudget)},
	}
	if from != frame.Operator {
		l.Depth = s.box(from).loop.depth + 1
	}
	return l, (&Draft{Kind: frame.Task, Text: text}).Check()
}

// AssignsTask reports whether the letter is a task, whose id is then l.Task.Task.
func (l Letter) AssignsTask() bool { return l.Purpose == forTask && l.Task != nil }

// Adopt opens a task from [Store.Enclose], which a remote role has already. It sends nothing.
func (s *Store) Adopt(tx *ledger.Tx, l Letter, to string) frame.Sent {
	return s.send(tx, &Draft{From: l.From, Kind: frame.Task, Text: l.Text, TaskID: l.Task.Task, adopted: true}, to)
}
