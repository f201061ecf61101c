package hook

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// maxMisses is how often a message may fail to reach the model before it waits
// for a person's prompt. Without a limit, a host that drops it would be woken for ever.
const maxMisses = 3

// Entry is one line of a transcript.
type Entry struct {
	Kind EntryKind
	// Text is what the model is given, in any encoding that leaves ASCII letters as they are.
	Text string
}

// EntryKind tells the lines of a transcript apart.
type EntryKind int

// The kinds of entry.
const (
	OtherEntry   EntryKind = iota // a record of the host's own, which the model does not see
	ContextEntry                  // a prompt, or text that a hook added
	ResultEntry                   // a tool's result, as the model sees it
	// ReplyEntry is the model's output. Only a host that writes its transcript
	// without delay may report it, since the order of entries then counts.
	ReplyEntry
	// RequestEntry is input that the host takes out of the conversation again if
	// the model's call fails. It counts only once a [ReplyEntry] follows.
	RequestEntry
)

// Deliveries follow each message from the moment that the host is given it. A
// message is delivered only once its header is seen in what the model is given.
type Deliveries struct {
	Handed []handed `json:"handed,omitempty"`
	// Scanned is how many bytes of the transcript have been searched, or need not be.
	Scanned int64 `json:"scanned,omitempty"`
	// Receipts are messages that were seen, and that the sidecar has not heard of yet.
	Receipts []string `json:"receipts,omitempty"`
	// Misses counts, for each message, the times that it did not reach the model.
	Misses map[string]int `json:"misses,omitempty"`
	// Trouble says why no message can be confirmed.
	Trouble string `json:"trouble,omitempty"`
}

// handed is a message that the host was given, and that has not been seen since.
type handed struct {
	ID string `json:"id"`
	// At is when it was handed over, in Unix milliseconds.
	At int64 `json:"at,omitempty"`
	// ByTool is true if a tool returned it, and false if a hook did.
	ByTool bool `json:"by_tool,omitempty"`
	// SawInput and SawResult are true once the transcript has gained any input
	// for the model, and any tool result.
	SawInput  bool `json:"saw_input,omitempty"`
	SawResult bool `json:"saw_result,omitempty"`
	// Requested is true once a [RequestEntry] has held the message.
	Requested bool `json:"requested,omitempty"`
	// Unproven is true if the model has run since, and the transcript shows
	// nothing at all. The message then stays owed, but this session is not given it again.
	Unproven bool `json:"unproven,omitempty"`
}

// hand notes that the host is being given messages. size is the transcript's present size.
func (d *Deliveries) hand(ids []string, byTool bool, size int64, now time.Time) {
	if len(d.Handed) == 0 && len(ids) > 0 {
		d.Scanned = size
	}
	d.Handed = slices.DeleteFunc(d.Handed, func(h handed) bool { return slices.Contains(ids, h.ID) })
	for _, id := range ids {
		d.Handed = append(d.Handed, handed{ID: id, At: now.UnixMilli(), ByTool: byTool})
	}
}

// see takes in the next entry of the conversation.
func (d *Deliveries) see(e Entry) {
	var unseen []handed
	for _, h := range d.Handed {
		isInput := e.Kind == ContextEntry || e.Kind == ResultEntry
		holdsIt := strings.Contains(e.Text, frame.Mark+" "+h.ID+"]")
		switch {
		case isInput && holdsIt, e.Kind == ReplyEntry && h.Requested:
			d.Receipts = append(d.Receipts, h.ID)
			d.Trouble = ""
			delete(d.Misses, h.ID)
		case e.Kind == ReplyEntry && h.ByTool && h.SawResult:
			// The model has gone on without it, as when a script does not print a result.
		default:
			h.SawInput = h.SawInput || isInput || e.Kind == RequestEntry
			h.Requested = h.Requested || e.Kind == RequestEntry && holdsIt
			h.SawResult = h.SawResult || e.Kind == ResultEntry
			unseen = append(unseen, h)
		}
	}
	d.Handed = unseen
}

// endTurn gives up on what a turn's transcript lacks, so that it is delivered
// again. modelRan is true if the turn came to its end without being cut short.
// It reports whether the transcript has turned out to be unreadable.
func (d *Deliveries) endTurn(modelRan bool) (unreadable bool) {
	var kept []handed
	for _, h := range d.Handed {
		switch {
		case h.Unproven:
			kept = append(kept, h)
		case h.ByTool: // a hook gives it next
		case modelRan && !h.SawInput:
			h.Unproven, unreadable = true, true
			kept = append(kept, h)
		default:
			if d.Misses == nil {
				d.Misses = map[string]int{}
			}
			d.Misses[h.ID]++
		}
	}
	d.Handed = kept
	return unreadable
}

// awaited returns the messages that are expected in the transcript any moment.
func (d *Deliveries) awaited() (list []handed) {
	for _, h := range d.Handed {
		if !h.Unproven {
			list = append(list, h)
		}
	}
	return list
}

// holding returns the ids of the messages that the host has, as far as bedsit knows.
func (d *Deliveries) holding() (ids []string) {
	for _, h := range d.Handed {
		ids = append(ids, h.ID)
	}
	return ids
}

// withheld returns the ids of the messages that no hook may hand over now.
func (d *Deliveries) withheld() []string {
	ids := append(d.holding(), d.Receipts...)
	for _, id := range slices.Sorted(maps.Keys(d.Misses)) {
		if d.Misses[id] >= maxMisses {
			ids = append(ids, id)
		}
	}
	return ids
}
