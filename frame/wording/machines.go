package wording

import (
	"fmt"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
)

// Span gives a length of time in its largest unit.
func Span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", max(d, 0)/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%dm", d/time.Minute)
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	}
	return fmt.Sprintf("%dd", d/(24*time.Hour))
}

// Since gives the [Span] from a timestamp until now.
func Since(timestamp string) string {
	then, _ := time.Parse(time.RFC3339, timestamp) // the sidecar wrote it
	return Span(time.Since(then))
}

// Machine says in one line how another machine is, and how much mail waits for it.
func Machine(m frame.MachineInfo) string {
	text := m.Name + ": " + string(m.State)
	if m.State == frame.MachineUnreachable && m.LastContact != "" {
		text += ", last seen " + Since(m.LastContact) + " ago"
	}
	if m.Waiting > 0 {
		text += fmt.Sprintf("; %d waiting for %s", m.Waiting, Since(m.WaitingSince))
	}
	if m.Problem != "" {
		text += "; " + m.Problem
	}
	return text
}
