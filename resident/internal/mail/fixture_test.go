package mail

import (
	"os"
	"testing"

	"github.com/rs/zerolog"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/peer"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/approvals"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/project"
	"github.com/bedsit-dev/bedsit/resident/internal/roles"
)

// fixture is mail on a real ledger, with no socket. Each role is a seat of the test's own process.
type fixture struct {
	t       *testing.T
	place   socket.Place
	service *Service
	store   *Store
	clients map[string]*core.Client
	// ended are the tasks whose end has been committed.
	ended []EndedTask
}

func newFixture(t *testing.T, names ...string) *fixture {
	t.Parallel()
	place, err := socket.At(t.TempDir())
	must(t, err)
	f := &fixture{t: t, place: place, clients: map[string]*core.Client{}}
	f.start()
	t.Cleanup(func() { must(t, f.service.Close()) })
	for _, name := range names {
		f.mount(name, frame.Broadest())
	}
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *fixture) start() {
	sidecar := core.New(f.t.Context(), f.place, zerolog.Nop(), launcher.Config{})
	projects := project.Register(sidecar)
	holders := roles.Register(sidecar, projects)
	f.service = Register(sidecar, holders, projects, approvals.Register(sidecar, holders, projects))
	f.store = f.service.Store
	f.store.TaskEnded.Subscribe(func(tx *ledger.Tx, task EndedTask) {
		tx.AfterCommit(func() { f.ended = append(f.ended, task) })
	})
	opened, err := ledger.Open(f.place.Ledger())
	must(f.t, err)
	must(f.t, sidecar.Start(opened))
}

func (f *fixture) restart() {
	must(f.t, f.service.Close())
	f.start()
}

// try runs a job, and returns once all that follows its commit has run.
func (f *fixture) try(apply func(tx *ledger.Tx) error) error {
	settings := f.store.ReadSettings()
	err := f.service.Ledger.Do(func(tx *ledger.Tx) error {
		f.store.UseSettings(settings)
		return apply(tx)
	})
	f.service.Ledger.Always(func() {})
	return err
}

func (f *fixture) do(apply func(tx *ledger.Tx)) {
	f.t.Helper()
	must(f.t, f.try(func(tx *ledger.Tx) error { apply(tx); return nil }))
}

func (f *fixture) mount(role string, modes frame.Modes) {
	f.t.Helper()
	self, err := peer.Find(os.Getpid())
	must(f.t, err)
	c := f.service.NewClient(f.t.Context(), nil, core.ClientID(len(f.clients)+1), self.PID)
	f.clients[role] = c
	hello := claim.Hello{
		Lineage: []claim.Process{claim.Process(self)}, Role: role, Session: "session-of-" + role,
		Origin: frame.Origin{Seat: role, Permissions: frame.Permissions{Modes: modes}},
	}
	must(f.t, f.try(func(tx *ledger.Tx) error { return f.service.roles.Hello(tx, c, hello) }))
}

func (f *fixture) trySend(d Draft) (sent []frame.Sent, err error) {
	err = f.try(func(tx *ledger.Tx) (err error) {
		sent, err = f.store.Send(tx, d)
		return err
	})
	return sent, err
}

func (f *fixture) send(kind frame.MailKind, from, to, text string) frame.Sent {
	f.t.Helper()
	sent, err := f.trySend(Draft{From: from, To: []string{to}, Kind: kind, Text: text})
	must(f.t, err)
	return sent[0]
}

// take hands a role's mail to its client, and returns the texts. It sends no receipt.
func (f *fixture) take(role string) (texts []string) {
	f.t.Helper()
	f.do(func(tx *ledger.Tx) {
		assigns, _ := f.store.push(tx, role, f.clients[role].ID, 1<<20, 0)
		for _, a := range assigns {
			texts = append(texts, a.Envelope.Body.Text)
		}
	})
	return texts
}

func (f *fixture) complete(role, taskID, head string) (done frame.Completed) {
	f.t.Helper()
	must(f.t, f.try(func(tx *ledger.Tx) (err error) {
		done, err = f.store.Complete(tx, role, frame.ReportData{TaskID: taskID, Outcome: frame.OutcomeDone, Head: head}, Retry{})
		return err
	}))
	return done
}
