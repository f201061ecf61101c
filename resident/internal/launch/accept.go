package launch

import (
	"cmp"
	"crypto/rand"
	"os"
	"slices"

	"github.com/google/uuid"

	"github.com/bedsit-dev/bedsit/claim"
	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/prepare"
)

// validate refuses the batch, or decides each agent's name, modes and command line. It writes nothing.
func (b *batch) validate(tx *ledger.Tx, now core.Caller) error {
	depth, live, ceiling := len(b.by.above(tx)), Live(tx), b.by.Modes.Within(now.Modes)
	b.chooseNames()
	return b.each(func(n int, a *pendingAgent) error {
		if err := cmp.Or(a.limits.Admit(depth, a.project, live), b.validateRole(a, b.agents[:n])); err != nil {
			return err
		}
		live = append(live, Record{Launched: frame.Launched{Project: a.project}})

		inherited := ceiling
		if b.by.Is == core.Operators {
			inherited.Runtime = a.host.Usual
		}
		modes, err := a.limits.Grant(a.Modes(), inherited, ceiling)
		code := a.Modes().Or(frame.Narrowest()).Escalation(ceiling)
		if code != "" && now.Unreadable != "" {
			return frame.Errorf(code, "you may only launch an agent in the narrowest mode while bedsit cannot read yours: %s. Leave the mode out, or ask your person to launch it", now.Unreadable)
		}
		if err != nil {
			return err
		}
		if b.by.call != nil {
			a.Model = b.s.modelFor(a.LaunchAgent, now)
		}
		a.command = a.host.Command(launcher.Spec{
			Modes: modes, Model: a.Model, Session: uuid.NewString(),
			Root: cmp.Or(a.site.Checkout.Root, a.site.Dir), Headless: a.Headless, Superuser: os.Geteuid() == 0,
		})
		return nil
	})
}

// modelFor returns the model that is asked for or, on the launcher's own host, the launcher's.
func (s *Feature) modelFor(a frame.LaunchAgent, who core.Caller) string {
	if a.Model == "" && who.Is == core.Residents && a.Host == who.Host {
		return s.Claims.Role(who.Role).Model
	}
	return a.Model
}

// chooseNames gives every agent the name that it will have, so that each is checked under its own.
func (b *batch) chooseNames() {
	var taken []string
	for _, a := range b.agents {
		taken = append(taken, a.Role)
	}
	for _, a := range b.agents {
		a.name = a.Role
		if a.name == "" {
			a.name = b.s.Claims.FreshName(a.project, a.Host, taken...)
			taken = append(taken, a.name)
		}
	}
}

// validateRole refuses a role that is not free, or that the caller could not send its task.
func (b *batch) validateRole(a *pendingAgent, earlier []*pendingAgent) error {
	if a.Role != "" && slices.ContainsFunc(earlier, func(other *pendingAgent) bool { return other.Role == a.Role }) {
		return frame.Errorf(frame.RoleTaken, "the role %s is asked for twice", a.Role)
	}
	if err := cmp.Or(b.s.Claims.Available(a.name), b.s.mail.Room(a.name)); err != nil || b.by.Is == core.Operators || b.by.call == nil {
		return err
	}
	return b.s.mail.Listed(b.s.Claims.Role(b.by.Role), a.name)
}

// accept reserves the roles, queues the tasks and records the launches of a batch that has just been validated.
func (b *batch) accept(tx *ledger.Tx) ([]Record, error) {
	above, records := b.by.above(tx), make([]Record, len(b.agents))
	for n, a := range b.agents {
		records[n] = b.record(a, above)
		if err := b.reserve(tx, a, &records[n]); err != nil {
			return nil, err
		}
	}
	if err := b.by.hand(tx, records, b.agents); err != nil {
		return nil, err
	}
	for _, r := range records {
		r.Save(tx)
		b.s.announce(tx, r)
	}
	return records, nil
}

func (b *batch) record(a *pendingAgent, above []string) Record {
	r := Record{ID: a.id, Request: b.request, Above: above, Supervisor: a.supervisor.Process, Ticket: rand.Text(), Launched: frame.Launched{
		State: frame.LaunchStarting, Host: a.Host, Model: a.Model, Modes: a.command.Modes,
		Project: a.project, Dir: a.site.Dir, Branch: a.site.Checkout.Branch, Base: a.base,
		Log: logPath(b.s.Place.Home, a.id), Land: a.Land, Port: a.report.Port, Missing: slices.Concat(a.report.Missing, a.landing.Missing),
	}}
	r.Readiness = safetext.Cut(a.readiness, maxReadiness)
	if a.site.Linked {
		r.Worktree = a.site.Checkout.Root
	}
	if !a.Headless {
		r.Tmux = tmuxPath(r.Log)
	}
	return r
}

func (b *batch) reserve(tx *ledger.Tx, a *pendingAgent, r *Record) (err error) {
	r.Role, err = b.s.Claims.Reserve(claim.Reservation{
		Role: a.name, Generated: a.Role == "", Launch: claim.Launch{Ticket: r.Ticket, Session: a.command.Session},
		Ceiling: r.Modes, Host: a.Host, Cwd: a.project, Project: a.project, LaunchedBy: b.by.Role,
	})
	if err != nil {
		return err
	}
	b.s.mail.Introduce(tx, b.by.Role, r.Role)
	return nil
}

// start gives an accepted agent's supervisor its spec.
func (b *batch) start(a *pendingAgent, r Record) {
	argv := append([]string{a.host.program}, a.command.Args...)
	if len(a.command.Wrapper) > 0 {
		argv = slices.Concat(b.supervisor[:1], a.command.Wrapper, argv)
	}
	err := a.supervisor.Run(Spec{
		Role: r.Role, Dir: r.Dir, Log: r.Log, Socket: r.Tmux,
		Argv: argv,
		Env:  prepare.WithPort(b.env, r.Dir).Marked(r.Mark()).With(a.command.Env...).With(socket.EnvRole+"="+r.Role, socket.EnvTicket+"="+r.Ticket),
	})
	if err != nil { // the supervisor has ended, which fails the launch
		b.s.Log.Error().Err(err).Str("role", r.Role).Msg("a supervisor did not take its spec")
	}
	b.s.watchLaunch(r, a.supervisor.Close)
}
