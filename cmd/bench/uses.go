package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
)

// request is one piece of work in the words of each interface that has it: a tool or an op, and a command.
type request struct {
	tool  string
	op    frame.Op
	args  any
	argv  []string
	input string
}

// use is a row of the table of interfaces. A resident that makes the request has the vacant role.
type use struct {
	name string
	// residents are mounted first, and the vacant role is sent unread notes.
	residents, unread int
	// prepare runs before each sample, untimed, and returns the id that the request is about.
	prepare func(*door) (id string, err error)
	request func(id string) request
	// refusal is the answer expected, if it is one.
	refusal frame.Code
	slow    bool
}

func uses() []use {
	return slices.Concat(
		withBody("256 B", 256), withBody("16 KiB", 16<<10), withBody("1 MiB", frame.MaxText),
		withRoles(2), withRoles(200), withRoles(2000), withFullInbox(), plainUses())
}

func always(r request) func(string) request { return func(string) request { return r } }

func command(line string, more ...string) []string { return append(strings.Fields(line), more...) }

func sending(kind frame.MailKind, to, text string) request {
	r := request{tool: frame.ToolSend, args: frame.SendArgs{To: frame.Names(to), Kind: kind, Text: text}, argv: command("send", to), input: text}
	if kind == frame.Task {
		r.argv = append(r.argv, "--task")
	}
	return r
}

// sent prepares a message. Its id is the second word of the answer.
func sent(kind frame.MailKind, to, text string) func(*door) (string, error) {
	return func(d *door) (string, error) {
		answer, err := d.call(frame.ToolSend, sending(kind, to, text).args)
		_, rest, _ := strings.Cut(answer, " ")
		id, _, _ := strings.Cut(rest, " ")
		return id, err
	}
}

// ownTask prepares a task that the resident has given itself and read.
func ownTask(d *door) (string, error) {
	id, err := sent(frame.Task, vacant, "a task")(d)
	if err == nil {
		_, err = d.call(frame.ToolRead, frame.ReadArgs{ID: id})
	}
	return id, err
}

func withBody(label string, size int) []use {
	text := prose(size)
	uses := []use{
		{name: "send a note", request: always(sending(frame.Note, worker, text))},
		{name: "send a task", request: always(sending(frame.Task, worker, text))},
		{name: "op send", request: always(request{op: frame.OpSend, args: note(worker, text)})},
		{name: "handoff", prepare: ownTask, request: always(request{tool: frame.ToolHandoff, args: frame.HandoffArgs{To: worker, Text: text}})},
		{name: "read or log one message", prepare: sent(frame.Note, worker, text), request: func(id string) request {
			return request{tool: frame.ToolRead, args: frame.ReadArgs{ID: id}, argv: command("log --full", id)}
		}},
		{name: "read or log a page", prepare: sent(frame.Note, worker, text), request: always(request{tool: frame.ToolRead, args: frame.ReadArgs{}, argv: command("log")})},
	}
	if size <= frame.MaxDetails {
		uses = append(uses, use{name: "complete", prepare: ownTask, request: func(id string) request {
			return request{tool: frame.ToolComplete, args: frame.CompleteArgs{TaskID: id, Outcome: frame.OutcomeDone, Summary: "done", Details: text}}
		}})
	}
	return each(uses, func(u use) use {
		u.name += ", " + label
		return u
	})
}

func withRoles(roles int) []use {
	return each([]use{
		{name: "who", request: always(request{tool: frame.ToolWho, args: frame.WhoArgs{}})},
		{name: "ls", request: always(request{op: frame.OpOverview, argv: command("ls")})},
		{name: "send to an unknown role", request: always(sending(frame.Note, "reviewer", "hello")), refusal: frame.UnknownRole},
		{name: "wait for a task that ends at once", prepare: sent(frame.Task, worker, "a task"), request: func(id string) request {
			return request{tool: frame.ToolWait, args: frame.WaitArgs{ID: id}, argv: command("wait", id)}
		}},
	}, func(u use) use {
		u.name, u.residents = fmt.Sprintf("%s, %s roles", u.name, grouped(roles)), roles-1 // and the vacant one
		return u
	})
}

func withFullInbox() []use {
	const full, nearlyFull = frame.MaxUnread, 9000
	return []use{
		{name: "send, to 9,000 unread", unread: nearlyFull, request: always(sending(frame.Note, vacant, "hello"))},
		{name: "send, to 10,000 unread: refused", unread: full, request: always(sending(frame.Note, vacant, "hello")), refusal: frame.InboxFull},
		{name: "read, of 10,000 unread", unread: full, request: always(request{tool: frame.ToolRead, args: frame.ReadArgs{}})},
		{name: "wait, with 10,000 unread", unread: full, request: always(request{tool: frame.ToolWait, args: frame.WaitArgs{}})},
		{name: "op activity, pulling 8 KiB of 10,000 unread", unread: full, request: always(request{
			op: frame.OpActivity, args: frame.Activity{State: frame.Busy, Pull: &frame.Pull{MaxText: 8 << 10}},
		})},
		{name: "ls, with 10,000 unread", unread: full, request: always(request{op: frame.OpOverview, argv: command("ls")})},
		{name: "log --unread, of 10,000 unread", unread: full, request: always(request{
			op: frame.OpLog, args: frame.LogQuery{Unread: true, Limit: 20}, argv: command("log --unread"),
		})},
		{
			name: "cancel --role, with 10,000 unread", slow: true,
			prepare: func(d *door) (string, error) { return "", d.flood(vacant, full) },
			request: always(request{op: frame.OpCancel, args: frame.Cancel{Role: vacant}, argv: command("cancel --role", vacant)}),
		},
	}
}

func plainUses() []use {
	numbered := func(d *door) (string, error) { return fmt.Sprint("resident-", d.prepared), nil }
	return []use{
		{name: "cancel a task", prepare: sent(frame.Task, vacant, "a task"), request: func(id string) request {
			return request{op: frame.OpCancel, args: frame.Cancel{ID: id}, argv: command("cancel", id)}
		}},
		{name: "interrupt an idle role", request: always(request{
			tool: frame.ToolInterrupt, args: frame.InterruptArgs{Role: worker}, argv: command("interrupt", worker),
		})},
		{name: "allow", prepare: numbered, request: func(role string) request {
			return request{op: frame.OpAllow, args: frame.Allow{Allowance: frame.Allowance{From: role, To: worker}}, argv: command("allow", role, worker)}
		}},
		{name: "release, of 1,000 roles", residents: 1000, prepare: numbered, request: func(role string) request {
			return request{op: frame.OpRelease, args: frame.Release{Role: role}, argv: command("release", role)}
		}},
		{name: "up or op status, while it runs", request: always(request{op: frame.OpStatus, argv: command("up")})},
		{name: "op activity, with no mail", request: always(request{op: frame.OpActivity, args: frame.Activity{State: frame.Busy, Pull: &frame.Pull{}}})},
		{name: "op switch", request: func(string) request {
			return request{op: frame.OpSwitch, args: frame.Switch{Session: host.NewOpID(), Reason: frame.New}}
		}},
		{name: "op tools", request: always(request{op: frame.OpTools})},
	}
}
