package remote

import (
	"fmt"
	"slices"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/link"
	"github.com/bedsit-dev/bedsit/resident/internal/mail"
)

// A role's own sidecar sees that it is blocked, has stalled or is gone, and tells
// the machines that have written to it. They end their waits and call their persons.

// maxNews is how much of another machine's words is passed on.
const maxNews = 1000

func (s *Feature) addStandstills() {
	s.news = link.Declare(s.links, "standstill", link.Handlers[mail.Standstill]{Receive: s.receiveNews})
	s.mail.Halted.Subscribe(s.halted)
	s.Loading.Subscribe(func(tx *ledger.Tx, _ struct{}) {
		s.standstills = map[string]map[string]frame.WaitEnd{}
		for row := range tx.Rows(`SELECT role, machine, why, hindrance FROM standstills`) {
			news := mail.Standstill{Role: row.Text(0), Why: frame.WaitEnd(row.Text(2)), Hindrance: row.Text(3)}
			s.remember(news, row.Text(1))
			if frame.IsRemote(news.Role) {
				s.mail.Restore(news)
			}
		}
	})
}

func (s *Feature) remember(news mail.Standstill, machine string) {
	if s.standstills[news.Role] == nil {
		s.standstills[news.Role] = map[string]frame.WaitEnd{}
	}
	s.standstills[news.Role][machine] = news.Why
}

// store keeps the last news of a role that has passed between this machine and another.
func (s *Feature) store(tx *ledger.Tx, news mail.Standstill, machine string) {
	if news.Why != "" {
		tx.Exec(`INSERT OR REPLACE INTO standstills VALUES (?, ?, ?, ?)`, news.Role, machine, news.Why, news.Hindrance)
		s.remember(news, machine)
		return
	}
	tx.Exec(`DELETE FROM standstills WHERE role = ? AND machine = ?`, news.Role, machine)
	delete(s.standstills[news.Role], machine)
	if len(s.standstills[news.Role]) == 0 {
		delete(s.standstills, news.Role)
	}
}

func (s *Feature) forgetStandstills(tx *ledger.Tx, machine string) {
	for role, told := range s.standstills {
		if told[machine] != "" {
			s.store(tx, mail.Standstill{Role: role}, machine)
		}
	}
}

func (s *Feature) halted(tx *ledger.Tx, news mail.Standstill) {
	if news.Why == "" {
		for machine := range s.standstills[news.Role] {
			s.tell(tx, news, machine)
		}
		return
	}
	for _, machine := range s.mail.MachinesOf(news.Role) {
		if news.Sender == "" || frame.MachineOf(news.Sender) == machine {
			s.tell(tx, news, machine)
		}
	}
}

func (s *Feature) tell(tx *ledger.Tx, news mail.Standstill, machine string) {
	if send(s, tx, s.news, machine, "", news) != 0 || news.Why == "" {
		s.store(tx, news, machine)
	}
}

// catchUp tells a machine that has just written to a role that the role was blocked already.
func (s *Feature) catchUp(tx *ledger.Tx, role, machine string) {
	news, blocked := s.mail.StandstillOf(role)
	if blocked && s.standstills[role][machine] != frame.WaitBlocked {
		s.tell(tx, news, machine)
	}
}

func (s *Feature) receiveNews(tx *ledger.Tx, machine string, news mail.Standstill) (err error) {
	news.Role, err = addressOf(news.Role, machine)
	if err != nil || !s.mail.Knows(news.Role) {
		return err
	}
	if !slices.Contains([]frame.WaitEnd{"", frame.WaitGone, frame.WaitStalled, frame.WaitBlocked}, news.Why) {
		return frame.Invalidf("why", "%.40q is no known standstill", news.Why)
	}
	said := safetext.Excerpt(news.Text, maxNews)
	news.Text, news.Hindrance = fmt.Sprintf("The machine %s says of %s: %q", machine, news.Role, said), safetext.Excerpt(news.Hindrance, maxNews)
	event := frame.Event{Kind: frame.EventGone, Role: news.Role, Text: said, NeedsYou: true}
	switch {
	case news.Asleep:
		event.Kind = frame.EventStalled
	case news.Why == frame.WaitBlocked:
		event.Kind, event.Text = frame.EventApproval, "answer it on "+machine+": it "+news.Hindrance
		news.Text += " The answer must be given on " + machine + "."
		news.Hindrance += " (answer it on " + machine + ")"
	case news.Why == frame.WaitStalled && news.Hindrance != "":
		event.Kind = frame.EventTurnFailed
	case news.Why == frame.WaitStalled:
		event.Kind = frame.EventStalled
	}
	if news.Hindrance == "" { // the rest is in the notices about its tasks
		s.store(tx, mail.Standstill{Role: news.Role}, machine)
	} else {
		s.store(tx, news, machine)
	}
	if s.asking[news.Role] {
		delete(s.asking, news.Role)
		s.Publish(tx, frame.Event{Kind: frame.EventApprovalEnded, Role: news.Role, Outcome: "ended"})
	}
	if s.mail.Stood(tx, news) && news.Why != "" {
		if event.Kind == frame.EventApproval {
			s.asking[news.Role] = true
		}
		s.Publish(tx, event)
	}
	return nil
}
