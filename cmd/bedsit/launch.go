package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/launcher"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/adapters"
	"github.com/bedsit-dev/bedsit/resident"
)

func launchCommands(a *app) []*cobra.Command {
	keep := &cobra.Command{
		Use: "keep", Short: "Run one launched agent for the sidecar", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return resident.Supervise(os.Stdin) },
	}
	return []*cobra.Command{launchCommand(a), openCommand(a), stopCommand(a), resumeCommand(a), keep}
}

// launching is what the sidecar needs to know of the hosts, and of this binary.
func launching() launcher.Config {
	binary, _ := os.Executable() // without it, each launch says that it cannot start a supervisor
	return launcher.Config{
		Hosts:      adapters.Launchers(binary),
		Supervisor: []string{binary, "keep"},
	}
}

// launchFlags are the flags of `launch`.
type launchFlags struct {
	agent                         frame.LaunchAgent
	roles, requestID              string
	count                         int
	root, newWorktree, plan, wait bool
	timeout                       time.Duration
}

func launchCommand(a *app) *cobra.Command {
	var f launchFlags
	cmd := &cobra.Command{
		Use:   "launch HOST [TASK...]",
		Short: "Start an agent, with a first task if you like",
		Long: "Start a host (" + strings.Join(adapters.Names(), ", ") + ") in this checkout or another. It runs in a tmux\n" +
			"server of its own, or headless if there is no tmux. A TASK of - is read from standard input.",
		Example: "  bedsit launch claude --role fixer --new-worktree 'Fix the flaky login test.'\n" +
			"  git diff | bedsit launch codex --plan --headless --wait -\n" +
			"  bedsit launch pi --machine box --wait 'Fix the build, and push your branch.'",
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, words []string) (err error) {
			f.agent.Host = words[0]
			if f.agent.Task, err = textOf(cmd.Context(), words[1:]); err != nil {
				return err
			}
			args, err := f.args()
			if err != nil {
				return err
			}
			if err := a.offerRunAllowanceFor(cmd.Context(), args.Agents[0]); err != nil {
				return err
			}
			return a.launch(cmd.Context(), args, f.wait, f.timeout)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.roles, "role", "r", "", "its `role`, or several with commas for one agent each")
	flags.IntVarP(&f.count, "count", "n", 1, "start this many, with fresh roles")
	flags.StringVarP(&f.agent.Model, "model", "m", "", "the `model`, as the host names it")
	flags.StringVar(&f.agent.Project, "project", "", "launch into this `project`, by path or folder name")
	flags.StringVar(&f.agent.Machine, "machine", "", "run on another `machine`, in a new worktree of its own clone")
	flags.BoolVar(&f.root, "root", false, "run in the project's own folder")
	flags.StringVar(&f.agent.Path, "worktree", "", "run in the existing worktree at this `path`")
	flags.BoolVar(&f.newWorktree, "new-worktree", false, "run in a new worktree")
	flags.StringVar(&f.agent.Branch, "branch", "", "the new worktree's `branch`; elsewhere, refuse unless it is checked out")
	flags.StringVar(&f.agent.Base, "base", "", "start the new worktree at this `ref`")
	flags.BoolVar(&f.agent.FromOrigin, "from-origin", false, "fetch the base from origin first")
	flags.StringVar((*string)(&f.agent.Runtime), "mode", "", "the `mode`: approval-required, auto-accept-edits, auto or full-access (default: "+usualModes()+")")
	flags.BoolVar(&f.plan, "plan", false, "let it only read and plan")
	flags.BoolVar(&f.agent.Headless, "headless", false, "run the task without a terminal, into a log")
	flags.BoolVar(&f.agent.Land, "land", false, "land its worktree, by default a new one, when the task is done")
	flags.StringVar(&f.requestID, "request-id", "", "a `key` that makes repeating this command harmless")
	flags.BoolVarP(&f.wait, "wait", "w", false, "print the task's result; exit 0 only if it is done")
	addTimeoutFlag(cmd, &f.timeout)
	cmd.MarkFlagsMutuallyExclusive("role", "count")
	cmd.MarkFlagsMutuallyExclusive("root", "worktree", "new-worktree")
	cmd.MarkFlagsMutuallyExclusive("root", "land")
	return cmd
}

// usualModes names the default modes, each with its hosts.
func usualModes() string {
	hosts := map[frame.RuntimeMode][]string{}
	for _, host := range adapters.Launchers("") {
		hosts[host.Usual] = append(hosts[host.Usual], host.Name)
	}
	var phrases []string
	for _, mode := range slices.Sorted(maps.Keys(hosts)) {
		phrases = append(phrases, string(mode)+" for "+strings.Join(hosts[mode], ", "))
	}
	return strings.Join(phrases, "; ")
}

func (f launchFlags) args() (frame.LaunchArgs, error) {
	args := frame.LaunchArgs{RequestID: cmp.Or(f.requestID, host.NewOpID())}
	switch {
	case f.count < 1 || f.count > frame.MaxLaunchBatch:
		return args, usagef("--count must be from 1 to %d", frame.MaxLaunchBatch)
	case f.wait && f.agent.Task == "":
		return args, usagef("--wait needs a task; give it as an argument, or - to read it from standard input")
	case f.root:
		f.agent.Workspace = frame.InRoot
	case f.newWorktree:
		f.agent.Workspace = frame.InNewWorktree
	}
	if f.plan {
		f.agent.Interaction = frame.Plan
	}
	roles := frame.Names(f.roles).List()
	args.Agents = slices.Repeat([]frame.LaunchAgent{f.agent}, max(f.count, len(roles)))
	for i, role := range roles {
		args.Agents[i].Role = role
	}
	return args, nil
}

// launchedAndWaited is what `launch --wait` prints as JSON for each agent.
type launchedAndWaited struct {
	frame.Launched
	frame.Waited
	Landing *frame.Landing `json:"landing,omitempty"`
}

func (a *app) launch(ctx context.Context, args frame.LaunchArgs, wait bool, timeout time.Duration) error {
	result, err := a.launchUnlessHung(ctx, args, timeout)
	if err != nil {
		return err
	}
	for _, agent := range result.Data.Agents {
		result.Text = shorten(result.Text, agent.TaskID)
	}
	if !wait {
		return cmp.Or(a.print(result.Data, fitTerminal(os.Stdout, result.Text)), failureToMount(result.Data))
	}
	notice(result.Text)
	var failure error
	deadline := deadlineAfter(timeout)
	for _, agent := range result.Data.Agents {
		if agent.TaskID == "" { // the request id was first used without a task
			return fmt.Errorf("%s was launched with no task to wait for", agent.Role)
		}
		task := frame.WaitArgs{ID: agent.TaskID}
		err := a.awaitThen(ctx, task, deadline, func(waited frame.Waited) error {
			if err := failureOf(task, waited); err != nil {
				failure = errors.Join(failure, fmt.Errorf("%w; %s shows its output", err, agent.Opener()))
			}
			line, text := launchedAndWaited{Launched: agent, Waited: waited}, answerOf(waited)
			if agent.Land && waited.Outcome == frame.OutcomeDone {
				landing, told, err := a.awaitLandingOf(ctx, agent, deadline)
				line.Landing, text, failure = landing, strings.TrimSpace(text+"\n"+told), errors.Join(failure, err)
			}
			if len(result.Data.Agents) > 1 && text != "" {
				text = agent.Role + ": " + text
			}
			return a.print(line, text)
		})
		if err != nil {
			return err
		}
	}
	return failure
}

// awaitLandingOf returns an error too if the agent's work has not landed.
func (a *app) awaitLandingOf(ctx context.Context, agent frame.Launched, deadline time.Time) (*frame.Landing, string, error) {
	if !deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	landing, text, err := a.awaitLanding(ctx, agent.TaskID)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, "", fmt.Errorf("gave up waiting; the landing of %s goes on, and `bedsit worktree ls` shows how far it is", agent.Branch)
	case err != nil:
		return nil, "", err
	case !landing.Outcome.OK():
		err = fmt.Errorf("%s has not landed: %s", agent.Branch, landing.Outcome)
	}
	return &landing, text, err
}

func failureToMount(launches frame.Launches) error {
	if slices.ContainsFunc(launches.Agents, func(l frame.Launched) bool { return l.State == frame.LaunchFailed }) {
		return errors.New("an agent ended before it mounted; its output says why")
	}
	return nil
}

// launchUnlessHung lets a launch outlast its timeout, which cancels nothing, for as long as the sidecar answers.
func (a *app) launchUnlessHung(ctx context.Context, args frame.LaunchArgs, timeout time.Duration) (frame.Result[frame.Launches], error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for pause := timeout; pause > 0; pause = time.Second {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
			greet := func(ctx context.Context) error { return a.persist(ctx, func(*host.Conn) error { return nil }) }
			if err := withDeadline(ctx, time.Now(), greet); err != nil {
				cancel(err)
			}
		}
	}()
	result, err := a.launchTool(ctx, args)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return result, err
}

// launchTool calls the launch tool, across restarts of the sidecar.
func (a *app) launchTool(ctx context.Context, args frame.LaunchArgs) (result frame.Result[frame.Launches], err error) {
	err = a.persist(ctx, func(conn *host.Conn) error {
		result, err = host.Call[frame.Launches](ctx, conn, host.ToolCall{Tool: frame.ToolLaunch, Args: args, Env: os.Environ()})
		return err
	})
	return result, err
}
