package hook

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	// maxNotices is how many messages one hook lists for the person.
	maxNotices = 8
	// maxSubject is how much of a message's text stands for it.
	maxSubject = 80
)

// notice is a line for the person about one message.
func notice(kind frame.MailKind, from, subject string) string {
	what := string(kind)
	if kind == frame.Completion {
		what = "result"
	}
	return fmt.Sprintf("bedsit: %s from %s: %s", what, from, subject)
}

// noteFetched keeps a line for each message that a tool returns. Only a hook can show it to the person.
func (s *SeatState) noteFetched(result frame.Result[frame.Raw]) {
	var data struct {
		Message frame.Entry
		Entries []frame.Entry
	}
	_ = json.Unmarshal(result.Data, &data) // other data names no mail
	for _, entry := range append(data.Entries, data.Message) {
		if slices.Contains(result.Receipts, entry.ID) {
			s.Notices = append(s.Notices, notice(entry.Kind, entry.From, safetext.Excerpt(entry.Text, maxSubject)))
		}
	}
}

// takeNotices returns the lines that are due, as one text.
func (s *SeatState) takeNotices() string {
	lines := s.Notices
	s.Notices = nil
	if len(lines) > maxNotices {
		lines = append(lines[:maxNotices], fmt.Sprintf("bedsit: %d more messages; see `bedsit log`", len(lines)-maxNotices))
	}
	return strings.Join(lines, "\n")
}
