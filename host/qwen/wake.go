package qwen

import (
	"context"
	"errors"

	"github.com/bedsit-dev/bedsit/host/internal/hook"
)

// Wake implements [hook.Adapter]. The prompt's hook fetches the mail.
func (a *Adapter) Wake(_ context.Context, _ hook.SeatState, prompt string) error {
	if a.oneShot() {
		return hook.ErrOneShot
	}
	return a.channel().submit(prompt)
}

// sleeper is for a process without a [channel]. Its inbox socket could wake it, but Qwen Code
// submits a message from there again and again, without a pause, for as long as the provider refuses it.
type sleeper struct{ *Adapter }

// WhyUnwakeable implements [hook.Sleeper].
func (sleeper) WhyUnwakeable() string {
	return "mail wakes Qwen Code only in a terminal that `bedsit as` or a launch has started"
}

// Wake implements [hook.Adapter].
func (s sleeper) Wake(context.Context, hook.SeatState, string) error {
	return errors.New(s.WhyUnwakeable())
}
