package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake"
)

func demoCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch fake agents use bedsit; needs no agent, key or network",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

// demoStep is one thing that happens, and what the sidecar said to it.
type demoStep struct {
	Step string   `json:"step"`
	Said []string `json:"said"`
}

type demo struct {
	ctx           context.Context
	binary, dir   string
	place         socket.Place
	sidecar       *exec.Cmd
	lead, builder *fake.Host
	others        []*fake.Host
	task          string
	said          []string
	events        int // how many of the sidecar's events have been shown
}

func (a *app) demo(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	d := &demo{ctx: ctx}
	if d.binary, err = os.Executable(); err != nil {
		return err
	}
	if d.dir, err = os.MkdirTemp("", "bedsit-demo"); err != nil {
		return err
	}
	defer d.cleanUp()
	if err := os.Setenv(frame.EnvNotify, "off"); err != nil { // for its sidecar
		return err
	}
	if d.place, err = socket.At(filepath.Join(d.dir, "state")); err != nil {
		return err
	}
	var steps []demoStep
	for i, scene := range append(d.scenes(), d.landingScenes()...) {
		d.said = nil
		if err := scene.play(); err != nil {
			return fmt.Errorf("the demo failed at %q: %w", scene.title, err)
		}
		steps = append(steps, demoStep{scene.title, d.said})
		if !a.json {
			title := wrap(fmt.Sprintf("%2d. %s", i+1, scene.title), screenWidth(), 4)
			said := fit(strings.ReplaceAll("\n"+strings.Join(d.said, "\n"), "\n", "\n      "))
			if err := a.print(nil, "\n"+title+said); err != nil {
				return err
			}
		}
	}
	return a.print(steps, "\nOne resident throughout, nothing lost, and only tested work on main.\nNext: `bedsit install`, then start your agents.")
}

type scene struct {
	title string
	play  func() error
}

func (d *demo) scenes() []scene {
	return []scene{
		{"A sidecar starts in a temporary folder, and two agents connect and take their roles.", d.mount},
		{"The builder starts a subagent, which inherits everything.", func() error {
			sub := &frame.Agent{Kind: frame.AgentSub, ID: "explore", ParentID: "main"}
			return d.refused(fake.Command{Session: "B1-sub", Origin: frame.Origin{Agent: sub}}, frame.Subagent)
		}},
		{"A second session starts in the builder's process, and declares nothing.", func() error {
			return d.refused(fake.Command{Session: "B1-side"}, frame.NotResident)
		}},
		{"The lead gives the builder a task.", d.giveTask},
		{"The builder's person types /new. The claim moves, and the task with it.", func() error {
			if err := d.builder.Do(d.ctx, fake.Command{Do: fake.DoRestart, Next: "B2", Reason: frame.New}, nil); err != nil {
				return err
			}
			return errors.Join(d.showEvents(), d.showMail(d.builder))
		}},
		{"The sidecar is killed with SIGKILL, and another starts. The replaced session tries again.", func() error {
			_ = d.sidecar.Process.Kill()
			_ = d.sidecar.Wait() // which reports the kill
			if err := d.serve(); err != nil {
				return err
			}
			return d.refused(fake.Command{Session: "B1"}, frame.NotResident)
		}},
		{"The builder's new session completes the task, and the lead gets the result.", func() error {
			done := frame.CompleteArgs{Outcome: frame.OutcomeDone, Summary: "The parser takes empty files now.", TaskID: d.task}
			if err := d.builder.Call(d.ctx, frame.ToolComplete, done, nil); err != nil {
				return err
			}
			return d.showMail(d.lead)
		}},
	}
}

func (d *demo) command(args ...string) *exec.Cmd {
	cmd := exec.Command(d.binary, args...)
	cmd.Dir, cmd.Env = d.dir, d.place.Environ()
	return cmd
}

func (d *demo) dial() (*host.Conn, error) {
	return host.Dial(d.ctx, host.Options{Place: d.place, Hello: frame.Hello{Kind: frame.KindCLI}})
}

func (d *demo) serve() error {
	sidecar := d.command("serve", "--detached")
	err := host.StartSidecar(d.ctx, d.place, sidecar)
	if err == nil {
		d.sidecar, d.events = sidecar, 0
	}
	return err
}

func (d *demo) mount() (err error) {
	if err = d.serve(); err == nil {
		d.lead, err = fake.Start(d.command("fake-host"))
	}
	if err == nil {
		d.builder, err = fake.Start(d.command("fake-host"))
	}
	if err != nil {
		return err
	}
	return errors.Join(
		d.lead.Do(d.ctx, fake.Command{Do: fake.DoStart, Role: "lead", Session: "L1"}, nil),
		d.builder.Do(d.ctx, fake.Command{Do: fake.DoStart, Role: "builder", Session: "B1"}, nil),
		d.showEvents())
}

func (d *demo) refused(start fake.Command, want frame.Code) error {
	start.Do, start.Role, start.Reason = fake.DoStart, "builder", frame.Startup
	if err := d.builder.Do(d.ctx, start, nil); frame.CodeOf(err) != want {
		return errors.Join(fmt.Errorf("session %s was not refused as %s", start.Session, want), err)
	}
	return d.showEvents()
}

func (d *demo) giveTask() error {
	var result frame.Result[frame.SendResult]
	if err := d.lead.Call(d.ctx, frame.ToolSend, frame.SendArgs{To: "builder", Kind: frame.Task, Text: "Make the parser take empty files."}, &result); err != nil {
		return err
	}
	d.task = result.Data.Sent[0].TaskID
	if err := d.showMail(d.builder); err != nil {
		return err
	}
	// The story needs the task to have been seen before /new, so the receipt must not lag.
	return d.builder.Request(d.ctx, frame.OpAck, frame.Ack{TaskID: d.task}, nil)
}

func (d *demo) showMail(h *fake.Host) error {
	var assign frame.Assign
	err := h.Next(d.ctx, frame.OpAssign, &assign)
	d.said = append(d.said, assign.Envelope.To.Role.Role+" reads: "+assign.Text)
	return err
}

func (d *demo) showEvents() error {
	conn, err := d.dial()
	if err != nil {
		return err
	}
	defer conn.Close()
	var overview frame.Overview
	if err := conn.Request(d.ctx, frame.OpOverview, frame.OverviewQuery{Recent: 50}, &overview); err != nil {
		return err
	}
	for _, e := range overview.Events[d.events:] {
		d.said = append(d.said, "sidecar: "+strings.TrimSpace(string(e.Kind)+" "+e.Role)+": "+e.Text)
	}
	d.events = len(overview.Events)
	return nil
}

func (d *demo) cleanUp() {
	for _, h := range append(d.others, d.lead, d.builder) {
		if h != nil {
			h.Kill()
		}
	}
	if d.sidecar != nil {
		_ = d.sidecar.Process.Signal(syscall.SIGTERM) // it may have been killed
		_ = d.sidecar.Wait()
	}
	os.RemoveAll(d.dir)
}
