package machines

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

// probeTime bounds all the probes of one listing.
const probeTime = 8 * time.Second

func (f *Feature) list(ctx context.Context, c *core.Call, query frame.MachinesQuery) (list frame.Machines, err error) {
	f.survey(ctx, 3*refreshTime)
	err = c.Do(func(tx *ledger.Tx, _ core.Caller) error { list = f.List(tx, query.All); return nil })
	if err == nil && query.Probe {
		f.probe(ctx, list.Machines)
	}
	return list, err
}

// List describes the machines as they were last seen. With all, it includes those that are gone.
func (f *Feature) List(tx *ledger.Tx, all bool) frame.Machines {
	f.mu.Lock()
	list := frame.Machines{Self: f.self.Name, Connected: f.session != nil && f.forked == "", Machines: []frame.MachineInfo{}}
	list.Stale = list.Connected && f.session.stale.Load()
	if f.keys.Joined != nil {
		list.Hub = f.keys.Joined.Hub.URL
	}
	if !list.Connected && (list.Self != "" || f.keysErr != nil) {
		list.Problem = f.whyOffline()
	}
	f.mu.Unlock()
	if list.Self == "" {
		return list
	}
	allowances := f.describe(tx, nil).Allowances
	for _, member := range f.everyMember() {
		if all || member.Gone == "" {
			info := f.infoOf(tx, f.peerOf(member), list.Self)
			if member.Gone == "" {
				info.MayHere = allowanceFor(allowances, member.Name)
			}
			list.Machines = append(list.Machines, info)
		}
	}
	return list
}

func (f *Feature) infoOf(tx *ledger.Tx, peer Peer, self string) frame.MachineInfo {
	info := frame.MachineInfo{Name: peer.Name, State: peer.State}
	if !peer.LastContact.IsZero() {
		info.LastContact = frame.Timestamp(peer.LastContact)
	}
	if peer.Card != nil {
		info.Version, info.Hosts, info.MayThere = peer.Card.Version, peer.Card.Hosts, allowanceFor(peer.Card.Allowances, self)
		for _, project := range peer.Card.Projects {
			info.Projects = append(info.Projects, project.Path)
		}
	}
	backlog := f.Backlog(tx, peer.Name)
	info.Waiting, info.Problem = backlog.Count, backlog.Why
	if backlog.Here > 0 {
		info.Problem = cmp.Or(f.hubTrouble(), info.Problem)
	}
	if backlog.Count > 0 {
		info.WaitingSince = frame.Timestamp(backlog.Oldest)
	}
	return info
}

func (f *Feature) hubTrouble() string {
	s, err := f.connection()
	if err != nil {
		return ""
	}
	return *cmp.Or(s.trouble.Load(), new(""))
}

func allowanceFor(allowances []frame.MachineAllowance, machine string) *frame.MachineAllowance {
	allowance, allowed := frame.AllowanceFor(allowances, machine)
	if !allowed {
		return nil
	}
	return &allowance
}

func (f *Feature) probe(ctx context.Context, machines []frame.MachineInfo) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	var probes errgroup.Group
	probes.SetLimit(64)
	for at := range machines {
		info := &machines[at]
		if info.State != frame.MachineOnline {
			continue
		}
		probes.Go(func() error {
			began := time.Now()
			if f.Probe(ctx, info.Name) == nil {
				info.ProbeMillis = max(float64(time.Since(began).Microseconds()), 1) / 1000
			} else if info.Problem == "" {
				info.Problem = "a probe got no answer"
			}
			return nil
		})
	}
	_ = probes.Wait() // each failure is in its machine's entry
}
