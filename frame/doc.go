// Package frame is bedsit's wire: length framing, the JSON and MessagePack
// codecs, and one set of message types for both.
//
// A frame is a 4-byte big-endian length and a body of that many bytes. A
// [Reader] takes messages off a stream, and [Codec.Append] builds them. Every
// body is checked against the limits before it is decoded. The protocol is
// described in docs/protocol.md.
package frame

import "time"

// Protocol is the wire revision that a hello and a welcome name.
const Protocol = 1

// Version is this build's release. Packaging sets it at link time.
var Version = "0.2.0"

// The protocol's limits. Sizes are in bytes.
const (
	MaxFrame     = 8 << 20
	MaxNesting   = 32
	MaxElements  = 1 << 18 // values in one frame, at all depths
	MaxText      = 1 << 20
	MaxImage     = 2 << 20
	MaxDetails   = 64 << 10
	MaxOpID      = 128
	MaxUnread    = 10_000
	MaxPage      = 1000 // messages in one page of history
	HelloTimeout = 5 * time.Second
	FrameTimeout = 15 * time.Second // from the first byte of a frame to its last
)

// Op names a request or a notification.
type Op string

// Ops that a client sends, each with its arguments and its answer.
const (
	OpHello    Op = "hello"            // [Hello] → [Greeting]
	OpSwitch   Op = "switch"           // [Switch] → [Greeting]
	OpDetach   Op = "detach"           // [Detach]
	OpRegister Op = "session_register" // [Register] → [Registered]
	OpActivity Op = "activity"         // [Activity] → [Pulled]
	OpSend     Op = "send"             // [Envelope] → [Sent]
	OpHandoff  Op = "handoff"          // [Handoff] → [Sent]
	OpReport   Op = "report"           // [Report] → [Completed] for a completion
	OpAck      Op = "assign_ack"       // [Ack]
	OpTools    Op = "tools"            // → [Tools]
	OpCall     Op = "call"             // [Call] → [Result]
	OpAbort    Op = "abort"            // [Abort]
	OpFollow   Op = "follow"           // [Follow]; then [OpResident] is pushed
	OpOverview Op = "overview"         // [OverviewQuery] → [Overview]
	OpWatch    Op = "watch"            // [Revision] → [Revision], once it is a later one
	OpLog      Op = "log"              // [LogQuery] → [Page]
	OpStatus   Op = "status"           // [StatusQuery] → [Health]
	OpRelease  Op = "release"          // [Release] → [RoleInfo]
	OpCancel   Op = "cancel"           // [Cancel] → [Completed]
	OpAllow    Op = "allow"            // [Allow] → [Allowances]
	OpStop     Op = "stop"             // [Stop]
)

// Notifications that the sidecar pushes.
const (
	OpAssign    Op = "assign"    // [Assign]
	OpNudge     Op = "nudge"     // [Nudge]
	OpInterrupt Op = "interrupt" // [Interrupt]
	OpStanding  Op = "standing"  // [Standing]
	OpProgress  Op = "progress"  // [Progress]
	OpResident  Op = "resident"  // [Seat]
	OpBye       Op = "bye"       // [Bye]
)
