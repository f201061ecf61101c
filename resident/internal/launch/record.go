package launch

import (
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/peer"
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
	Ticket  string       `json:"ticket"`
	// Stopped is true if somebody asked for its end.
	Stopped bool      `json:"stopped,omitempty"`
	Ended   time.Time `json:"ended,omitzero"`
}

// Folder returns the folder that holds the files of the launch with this id.
func Folder(home, id string) string { return filepath.Join(home, "launches", id) }

// Save adds or updates the record.
func (r Record) Save(tx *ledger.Tx) {
	var ended int64
	if !r.Ended.IsZero() {
		ended = r.Ended.UnixMilli()
	}
	record, _ := json.Marshal(r) // it is plain data
	tx.Exec(`INSERT INTO launches (id, request, role, ticket, ended, record) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (id) DO UPDATE SET ended = excluded.ended, record = excluded.record`,
		r.ID, r.Request, r.Role, r.Ticket, ended, string(record))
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
	for _, r := range load(tx, `SELECT record FROM launches WHERE `+column+` = ? ORDER BY seq DESC LIMIT 1`, value) {
		return r, true
	}
	return Record{}, false
}

func load(tx *ledger.Tx, query string, args ...any) (records []Record) {
	for row := range tx.Rows(query, args...) {
		var r Record
		tx.Fail(json.Unmarshal(row.Blob(0), &r))
		records = append(records, r)
	}
	return records
}
