package launch

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// A Record is one accepted launch. It holds nothing of the caller's environment.
type Record struct {
	frame.Launched
	ID      string  `json:"id"`
	Request Request `json:"request"`
	// Above are the roles that led to it, starting with its launcher.
	Above      []string     `json:"above"`
	Supervisor peer.Process `json:"keeper"`
	// Mounted is the process that spent the ticket.
	Mounted peer.Process `json:"mounted,omitzero"`
	// Seat is set if that process is shared with other terminals, as Codex's daemon is.
	Seat   string `json:"seat,omitempty"`
	Ticket string `json:"ticket"`
	// Session is its latest conversation.
	Session string `json:"session,omitempty"`
	// FirstMark is the mark of the launch that it carries on from, so that a stop also ends what that left running.
	FirstMark string `json:"first_mark,omitempty"`
	// Readiness tells the agent of its worktree's ports, and of what that lacks.
	Readiness string `json:"readiness,omitempty"`
	// Quit is true if it ended by its own or its person's wish.
	Quit bool `json:"quit,omitempty"`
	// Stopped is true if somebody asked for its end.
	Stopped bool      `json:"stopped,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Folder returns the folder that holds the files of the launch with this id.
func Folder(home, id string) string { return filepath.Join(home, "launches", id) }

func logPath(home, id string) string { return filepath.Join(Folder(home, id), "output.log") }

func tmuxPath(log string) string { return socket.Path(filepath.Dir(log), "tmux") }

func (r Record) headless() bool { return r.Tmux == "" && !r.ByHand }

// ledBy is true if the caller is the operator, or a role that led to the launch.
func (r Record) ledBy(who core.Caller) bool {
	return who.Is == core.Operators || slices.Contains(r.Above, who.Role)
}

func (r Record) encode() string {
	record, _ := json.Marshal(r) // it is plain data
	return string(record)
}

// Save adds or updates the record.
func (r Record) Save(tx *ledger.Tx) {
	var ended int64
	if !r.Ended.IsZero() {
		ended = r.Ended.UnixMilli()
	}
	tx.Exec(`INSERT INTO launches (id, request, role, ticket, ended, record) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET ended = excluded.ended, record = excluded.record`,
		r.ID, r.Request, r.Role, r.Ticket, ended, r.encode())
}

// Forget removes the record of a launch that has ended.
func Forget(tx *ledger.Tx, id string) {
	tx.Exec(`DELETE FROM launches WHERE id = ? AND ended != 0`, id)
}

// Live returns the launches whose agent may be alive.
func Live(tx *ledger.Tx) []Record {
	return load(tx, `SELECT record FROM launches WHERE ended = 0 ORDER BY seq`)
}

// Ended returns all other launches.
func Ended(tx *ledger.Tx) []Record {
	return load(tx, `SELECT record FROM launches WHERE ended != 0 ORDER BY seq`)
}

// Accepted returns what a request has launched, in order.
func Accepted(tx *ledger.Tx, request Request) []Record {
	return load(tx, `SELECT record FROM launches WHERE request = ? ORDER BY seq`, request)
}

// Reload returns the record as it is now. One that has been forgotten stays as it was.
func (r Record) Reload(tx *ledger.Tx) Record {
	if now, found := newest(tx, "id", r.ID); found {
		return now
	}
	return r
}

// Latest returns the newest launch of a role.
func Latest(tx *ledger.Tx, role string) (Record, bool) { return newest(tx, "role", role) }

// ByTicket returns the launch that a ticket was issued for.
func ByTicket(tx *ledger.Tx, ticket string) (Record, bool) { return newest(tx, "ticket", ticket) }

func newest(tx *ledger.Tx, column, value string) (Record, bool) {
	return first(load(tx, `SELECT record FROM launches WHERE `+column+` = ? ORDER BY seq DESC LIMIT 1`, value))
}

func first(records []Record) (Record, bool) {
	if len(records) == 0 {
		return Record{}, false
	}
	return records[0], true
}

func load(tx *ledger.Tx, query string, args ...any) (records []Record) {
	for row := range tx.Rows(query, args...) {
		var r Record
		tx.Fail(json.Unmarshal(row.Blob(0), &r))
		records = append(records, r)
	}
	return records
}
