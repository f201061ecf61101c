package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/spf13/cobra"
)

func addTimeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	cmd.Flags().Func("timeout", "give up waiting after this `duration`, such as 90 or 10m; nothing is cancelled", func(text string) (err error) {
		*timeout, err = parseTimeout(text)
		return err
	})
}

// parseTimeout reads seconds, or a Go duration.
func parseTimeout(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < 0 {
		return 0, errors.New("give seconds, or a duration such as 10m")
	}
	return timeout, nil
}

func deadlineAfter(timeout time.Duration) (never time.Time) {
	if timeout > 0 {
		return time.Now().Add(timeout)
	}
	return never
}

// lateAnswer is how long after a command's own timeout the sidecar's answer may still arrive.
const lateAnswer = 2 * time.Second

// withDeadline runs do, and ends it soon after the deadline even if the sidecar does not answer. A zero deadline is none.
func withDeadline(ctx context.Context, deadline time.Time, do func(context.Context) error) error {
	if deadline.IsZero() {
		return do(ctx)
	}
	ctx, cancel := context.WithDeadline(ctx, deadline.Add(lateAnswer))
	defer cancel()
	err := do(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		return errors.New("timed out, and the sidecar does not answer; run `bedsit doctor`")
	}
	return err
}
