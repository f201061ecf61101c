// Package roles follows each claim through its life: it stores the claim table,
// watches the holders' processes, and knows each role's connections. Other
// features hear of arrivals and departures through its events.
package roles

import (
	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/evidence"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
)

// Roles keeps the claims in step with the ledger, the processes and the connections. Only jobs may use it.
type Roles struct {
	*core.Sidecar

	// Claiming comes before the claim table decides on a hello or a switch.
	Claiming core.Event[*Claiming]
	// Arrived follows a session taking a claim, or a process taking a role without one.
	Arrived core.Event[Arrival]
	// Welcomed follows every hello and switch that is granted, after any Arrived.
	Welcomed core.Event[*core.Client]
	// Detaching comes before the claim table hears of a detach.
	Detaching core.Signal[*Detaching]
	// Left follows a role losing its holder.
	Left core.Event[Departure]
	// Released follows the operator releasing the role of this name, held or not.
	Released core.Event[string]
	// Connected names a role whose host can be reached again.
	Connected core.Signal[string]
	// Unbound names a client that no longer speaks for its role.
	Unbound core.Signal[*core.Client]
	// Changed names a role whose claim or connections have changed.
	Changed core.Signal[string]

	projects *project.List
	presence map[string]*presence
	watched  map[claim.Process]bool
	// reloaded is true from a load that follows a fault until the disk takes writes again.
	reloaded bool
}

// Claiming is a hello that is yet to be decided. A subscriber may complete it, or set Refusal. It must not write.
type Claiming struct {
	Hello     claim.Hello
	Inherited evidence.Inherited
	Refusal   error
}

// Arrival is a role's new holder.
type Arrival struct {
	claim.Grant
	// Replaces is true if the claim moved here from another session of the same process.
	Replaces bool
	Reason   frame.Reason
}

// Detaching is a detach that is yet to be applied. A subscriber may change its reason, or keep the session.
type Detaching struct {
	Client       *core.Client
	Reason       frame.Reason
	KeepsSession bool
}

// HasQuit is the [Departure.Why] of a holder that said goodbye.
const HasQuit = "has quit"

// Departure is a role as it was before it lost its holder.
type Departure struct {
	claim.Role
	// Why is a phrase to follow the role's name, such as "has quit".
	Why string
}

// Register adds roles to a sidecar. It must come before every feature that reads the claims as it loads.
func Register(sidecar *core.Sidecar, projects *project.List) *Roles {
	s := &Roles{Sidecar: sidecar, projects: projects, presence: map[string]*presence{}, watched: map[claim.Process]bool{}}
	s.AddOp(frame.OpDetach, s.detach)
	s.OnStart(s.resumeClaims)
	s.Loading.Subscribe(s.load)
	s.BeforeCommit.Subscribe(s.store)
	s.ClientClosed.Subscribe(s.unbind)
	return s
}

func (s *Roles) load(tx *ledger.Tx, _ struct{}) {
	s.reloaded = s.Claims != nil
	s.Claims = claim.New(records[claim.Role](tx, `SELECT record FROM roles`), records[claim.Former](tx, `SELECT record FROM former`))
}

func (s *Roles) store(tx *ledger.Tx, _ struct{}) {
	changes := s.Claims.Changes()
	for _, role := range changes.Roles {
		tx.Exec(`INSERT OR REPLACE INTO roles VALUES (?, ?)`, role.Name, record(role))
		s.Changed.Emit(role.Name)
	}
	for _, former := range changes.Former {
		tx.Exec(`INSERT OR REPLACE INTO former VALUES (?, ?)`, record(former.Owner), record(former))
	}
	for _, owner := range changes.Forgotten {
		tx.Exec(`DELETE FROM former WHERE owner = ?`, record(owner))
	}
	// Offering mail only once the disk takes writes again keeps lost receipts from going round in a loop.
	if s.reloaded && tx.Synced() {
		s.reloaded = false
		for role := range s.presence {
			s.Changed.Emit(role)
		}
	}
}

func record(v any) string {
	encoded, _ := frame.JSON.Marshal(v) // plain structs always encode
	return string(encoded)
}

func records[T any](tx *ledger.Tx, sql string) (all []T) {
	for row := range tx.Rows(sql) {
		var one T
		tx.Fail(frame.JSON.Unmarshal(row.Blob(0), &one))
		all = append(all, one)
	}
	return all
}
