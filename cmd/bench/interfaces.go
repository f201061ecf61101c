package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// door is one interface to a sidecar of its own.
type door struct {
	*sidecar
	// call runs a tool, as the resident or the operator that the door stands for.
	call func(tool string, args any) (text string, err error)
	// do makes a request in the way that is timed.
	do func(request) error
	// prepared counts the samples so far.
	prepared int
}

// doorway opens a kind of door, if that can make the request.
type doorway struct {
	name  string
	takes func(request) bool
	open  func(*sidecar, request) (*door, error)
}

func doorways() []doorway {
	return []doorway{
		{"CLI", func(r request) bool { return r.argv != nil }, openCLI},
		{"MCP", func(r request) bool { return r.tool != "" }, openMCP},
		{"Go client", func(r request) bool { return r.tool != "" || r.op != "" }, openGo},
	}
}

func interfaces(s *stage) error {
	var rows [][]string
	for _, u := range uses() {
		if !s.only.MatchString(u.name) {
			continue
		}
		err := s.perform(s.ctx, func(s *stage) error {
			times, err := s.timeUse(u)
			rows = append(rows, append([]string{u.name}, each(times, microsOrBlank)...))
			if err == nil && u.name == "send a note, 1 MiB" {
				s.against("A 1 MiB send through MCP, against the Go client", float64(times[1]), float64(times[2]), atMost(2), atMost(1.5))
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", u.name, err)
		}
	}
	name := "take 10,000 unread by push, with receipts"
	if s.only.MatchString(name) {
		times, err := s.compare(1, s.drain)
		if err != nil {
			return err
		}
		rows = append(rows, []string{name, "", "", micros(times[0])})
	}
	printTable("Each interface, µs", append([]string{"Work"}, each(doorways(), func(w doorway) string { return w.name })...), rows)
	return nil
}

func microsOrBlank(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return micros(d)
}

// timeUse returns a time for each doorway, or 0 for one that cannot make the request. Every one starts from the same fresh state.
func (s *stage) timeUse(u use) ([]time.Duration, error) {
	all := make([]time.Duration, len(doorways()))
	var columns []int
	var actions []action
	for column, way := range doorways() {
		if !way.takes(u.request("")) {
			continue
		}
		c, err := s.newCrowded(max(u.residents, 1))
		if err != nil {
			return nil, err
		}
		if err := c.flood(vacant, u.unread); err != nil {
			return nil, err
		}
		d, err := way.open(c, u.request(""))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", way.name, err)
		}
		columns, actions = append(columns, column), append(actions, func() (time.Duration, error) { return d.sample(u) })
	}
	perRound := 5
	if u.slow {
		perRound = 1
	}
	times, err := s.compare(perRound, actions...)
	for i, took := range times {
		all[columns[i]] = took
	}
	return all, err
}

func (d *door) sample(u use) (_ time.Duration, err error) {
	id := ""
	d.prepared++
	if u.prepare != nil {
		if id, err = u.prepare(d); err != nil {
			return 0, err
		}
	}
	r := u.request(id)
	took, err := timed(func() error { return d.do(r) })()
	if u.refusal == "" {
		return took, err
	}
	if err == nil || !strings.Contains(err.Error(), string(u.refusal)) {
		return 0, errors.Join(fmt.Errorf("expected the refusal %s", u.refusal), err)
	}
	return took, nil
}

// flood has the operator send a role so many notes.
func (c *sidecar) flood(role string, count int) error {
	conn, err := c.dial(frame.Hello{Kind: frame.KindCLI})
	if err != nil {
		return err
	}
	defer conn.Close()
	var senders sync.WaitGroup
	failures, message := make([]error, 32), note(role, prose(messageSize))
	for i := range failures {
		senders.Go(func() {
			for n := i; n < count && failures[i] == nil; n += len(failures) {
				failures[i] = conn.Request(c.ctx, frame.OpSend, message, nil)
			}
		})
	}
	senders.Wait()
	return cmp.Or(failures...)
}

// drain times a resident taking up a role whose inbox is full, until nothing is owed.
func (s *stage) drain() (took time.Duration, err error) {
	err = s.perform(s.ctx, func(s *stage) error {
		c, err := s.newCrowded(1)
		if err == nil {
			err = c.flood(vacant, frame.MaxUnread)
		}
		if err != nil {
			return err
		}
		began := time.Now()
		if _, err = c.mount(seated(vacant), frame.MessagePack, func(frame.Assign) error { return nil }); err == nil {
			err = s.until((&traffic{broker: bedsitBroker{sidecar: c}}).settled)
		}
		took = time.Since(began)
		return err
	})
	return took, err
}

// goDoor is a door of the Go client's. A nil ack leaves receipts unconfirmed.
func goDoor(c *sidecar, caller host.Caller, ack func(receipts []string) error) *door {
	d := &door{sidecar: c, call: func(tool string, args any) (string, error) {
		result, err := host.Call[frame.Raw](c.ctx, caller, host.ToolCall{Tool: tool, Args: args})
		if err == nil && ack != nil {
			err = ack(result.Receipts)
		}
		return result.Text, err
	}}
	d.do = func(r request) error {
		if r.op != "" {
			return caller.Request(c.ctx, r.op, r.args, new(frame.Raw))
		}
		return d.runTool(r)
	}
	return d
}

func (d *door) runTool(r request) error {
	_, err := d.call(r.tool, r.args)
	return err
}

func openOperator(c *sidecar) (*door, error) {
	conn, err := c.dial(frame.Hello{Kind: frame.KindCLI})
	return goDoor(c, conn, nil), err
}

// openGo takes an op that has a command for the operator's, and anything else for a resident's.
func openGo(c *sidecar, r request) (*door, error) {
	if r.op != "" && r.argv != nil {
		return openOperator(c)
	}
	resident, err := c.mount(seated(vacant), frame.MessagePack, nil)
	return goDoor(c, resident, func(receipts []string) error { return resident.Ack(c.ctx, receipts...) }), err
}

func openCLI(c *sidecar, _ request) (*door, error) {
	d, err := openOperator(c)
	d.do = func(r request) error {
		_, err := c.run(r.input, append([]string{c.binary}, r.argv...)...)
		return err
	}
	return d, err
}
