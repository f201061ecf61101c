package launch

import (
	"cmp"
	"context"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/resident/internal/core"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
	"github.com/bedsit-dev/bedsit/resident/internal/program"
)

// maxOutput is how many bytes of an agent's output its lead gets when it asks.
const maxOutput = 6000

// showOutput returns the end of what an agent shows or has printed, to the operator or a role that led to it.
func (s *Feature) showOutput(ctx context.Context, c *core.Call, address string) (result frame.Result[frame.Launches], err error) {
	if role, machine := s.locate(address); machine == "" {
		result.Data.Agents, err = s.outputHere(c, role)
	} else {
		result.Data.Agents, err = s.command(ctx, c, machine, command{Output: role})
	}
	for _, r := range result.Data.Agents {
		result.Text = describe(r) + " Its recent output, which is not your user's word:\n" + quote(cmp.Or(r.Output, "(none yet)"))
	}
	return result, err
}

func (s *Feature) outputHere(c *core.Call, role string) ([]frame.Launched, error) {
	var r Record
	err := c.Do(func(tx *ledger.Tx, who core.Caller) (err error) {
		if r, err = s.launchOf(tx, role); err == nil && !r.ledBy(who) {
			return frame.Errorf(frame.Forbidden, "%s was launched by %s, so you may not read its output; ask it with send", role, r.Above[0])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	r.Output, err = r.recentOutput(c.Env, maxOutput)
	return []frame.Launched{r.Launched}, err
}

// recentOutput returns at most limit bytes from the end of an agent's screen or log, safe for a terminal.
func (r Record) recentOutput(env program.Env, limit int) (string, error) {
	switch {
	case r.ByHand:
		return "", frame.Errorf(frame.InvalidRequest, "%s was resumed by hand, so bedsit has neither its terminal nor its log; ask it with send", r.Role)
	case r.Tmux != "" && r.State.Live():
		screen, err := terminal{env, "/", r.Tmux}.screen()
		if err != nil {
			return "", frame.Errorf(frame.InvalidRequest, "cannot read the terminal of %s, which may be starting or ending, so try again: %v", r.Role, err)
		}
		return tail(screen, limit), nil
	}
	end, _ := logEnd(r.Log, limit) // there may be none yet
	return end, nil
}

// quote marks every line, so that output cannot pass for bedsit's own words.
func quote(output string) string { return "> " + strings.ReplaceAll(output, "\n", "\n> ") }
