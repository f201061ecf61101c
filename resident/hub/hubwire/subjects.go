package hubwire

import (
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
)

// News is where the hub says that a member is gone, or that it has started. Members then ask for the roster.
const News = "bedsit.news"

// Consumer is the name of each mailbox's one consumer.
const Consumer = "machine"

// Stream is the name of a machine's mailbox.
// The machine * stands for all, in a subject.
func Stream(machine string) string {
	if machine == "*" {
		return machine
	}
	return "bedsit_" + machine
}

// MailSubject is stored in the recipient's mailbox.
func MailSubject(to, from string) string { return "bedsit.mail." + to + "." + from }

// LiveSubject reaches the recipient only while it is connected.
func LiveSubject(to, from string) string { return "bedsit.live." + to + "." + from }

// AskSubject is for a request to the hub. An asker is a machine's name, or a key that is not a machine's.
func AskSubject(op Op, asker string) string { return "bedsit.ask." + string(op) + "." + asker }

// Inbox is the start of the subjects on which an asker gets its replies.
func Inbox(asker string) string { return "bedsit.inbox." + asker }

// Sender returns the last part of a subject, which the server lets only that sender use.
func Sender(subject string) string { return subject[strings.LastIndexByte(subject, '.')+1:] }

func twinSubject(machine string) string { return Inbox(machine) + ".twin" }

// PullSubject asks for the next packets in a machine's mailbox.
func PullSubject(machine string) string {
	return "$JS.API.CONSUMER.MSG.NEXT." + Stream(machine) + "." + Consumer
}

// AskerRights are those of a token's holder, and of the hub's own machine when it invites or removes.
func AskerRights(asker string) frame.SubjectRights {
	return frame.SubjectRights{Publish: []string{AskSubject("*", asker)}, Subscribe: []string{Inbox(asker) + ".>"}}
}

// MemberRights are those of a machine.
func MemberRights(machine string) frame.SubjectRights {
	r := AskerRights(machine)
	// An acknowledgement's subject has two forms. The newer starts with a domain and an account.
	acks := Stream(machine) + "." + Consumer + ".*.*.*.*.*"
	r.Publish = append(r.Publish, MailSubject("*", machine), LiveSubject("*", machine), Inbox(machine)+".>",
		PullSubject(machine), "$JS.ACK."+acks, "$JS.ACK.*.*."+acks)
	r.Subscribe = append(r.Subscribe, LiveSubject(machine, "*"), News)
	return r
}
