package frame

import (
	"errors"
	"fmt"
	"strings"
)

// Code says why a request was refused.
type Code string

// Codes of the base protocol.
const (
	Invalid          Code = "invalid"
	UnknownOp        Code = "unknown_op"
	BadFrame         Code = "bad_frame"
	FrameTooLarge    Code = "frame_too_large"
	ProtocolVersion  Code = "protocol_version"
	Unauthorized     Code = "unauthorized"
	Forbidden        Code = "forbidden"
	NotAdmin         Code = "not_admin"
	ACLDenied        Code = "acl_denied"
	UnknownRole      Code = "unknown_role"
	RecipientOffline Code = "recipient_offline"
	Duplicate        Code = "duplicate"
	Conflict         Code = "conflict"
	CodeInternal     Code = "internal"
)

// Codes that refuse a session its claim.
const (
	Subagent    Code = "subagent"
	Nested      Code = "nested"
	NotResident Code = "not_resident"
	RoleTaken   Code = "role_taken"
)

// Codes of mail, tasks and launches.
const (
	InboxFull                   Code = "inbox_full"
	TaskNotFound                Code = "task_not_found"
	ProjectNotFound             Code = "project_not_found"
	ParentNotActive             Code = "parent_not_active"
	InvalidRequest              Code = "invalid_request"
	NotInterruptible            Code = "not_interruptible"
	RuntimeEscalationDenied     Code = "runtime_mode_escalation_denied"
	InteractionEscalationDenied Code = "interaction_mode_escalation_denied"
)

// Codes of work across machines.
const (
	NotJoined              Code = "not_joined"
	UnknownMachine         Code = "unknown_machine"
	MachineDenied          Code = "machine_denied"
	CodeMachineUnreachable Code = "machine_unreachable"
	InviteInvalid          Code = "invite_invalid"
	HubMismatch            Code = "hub_mismatch"
	MachineInUse           Code = "machine_in_use"
	MachineForked          Code = "machine_forked"
	MachineTooOld          Code = "machine_too_old"
	CommitNotFound         Code = "commit_not_found"
)

// Error is a refusal. Its message is written for a person or a model to act on.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Field   string `json:"field,omitempty"`
	// Fix is the next step, if one is known. Message ends with it too, for clients that show only that.
	Fix string `json:"fix,omitempty"`
}

// Errorf builds a refusal.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Invalidf refuses the value of one field.
func Invalidf(field, format string, args ...any) *Error {
	return &Error{Code: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// WithFix returns a copy of the refusal that names this next step.
func (e *Error) WithFix(format string, args ...any) *Error {
	fixed := *e
	fixed.Fix = fmt.Sprintf(format, args...)
	fixed.Message = e.Cause() + "; " + fixed.Fix
	return &fixed
}

// Cause returns the message without the fix.
func (e *Error) Cause() string { return strings.TrimSuffix(e.Message, "; "+e.Fix) }

func (e *Error) Error() string { return string(e.Code) + ": " + e.Message }

// Failure is a fault that is no refusal of the request, such as a full disk. It is sent as an [CodeInternal] error.
type Failure struct {
	Cause string
	// Fix is the next step, if one is known.
	Fix string
}

func (f *Failure) Error() string {
	if f.Fix == "" {
		return f.Cause
	}
	return f.Cause + "; " + f.Fix
}

// AsError returns the refusal inside err, or else err as an [CodeInternal] one.
func AsError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	internal := &Error{Code: CodeInternal, Message: err.Error()}
	if failure, ok := errors.AsType[*Failure](err); ok {
		internal.Fix = failure.Fix
	}
	return internal
}

// CodeOf returns the code of the refusal inside err, or "" if there is none.
func CodeOf(err error) Code {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal.Code
	}
	return ""
}
