package main

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
	"github.com/bedsit-dev/bedsit/host"
)

// The roles in every crowd.
const (
	// worker takes its mail, and completes each task at once.
	worker = "worker"
	// vacant has quit, so it keeps its mail until someone takes it up.
	vacant = "vacant"
)

// gather mounts residents in another process, which leaves this one the operator.
func (c *sidecar) gather(residents int) error {
	return c.launch(c.program(c.self, "crowd", strconv.Itoa(residents)), func() error {
		return c.ask(frame.OpLog, frame.LogQuery{Role: worker}, nil) // refused until the worker, who comes last, has mounted
	})
}

// runCrowd is that process.
func runCrowd(arg string) error {
	residents, err := strconv.Atoi(arg)
	if err != nil {
		return err
	}
	place, err := socket.Locate()
	if err != nil {
		return err
	}
	ctx := context.Background()
	join := func(role string) (*host.Session, error) {
		var self atomic.Pointer[host.Session] // set before any mail is sent
		s, err := host.Mount(ctx, host.Config{Options: host.Options{Place: place, Hello: seated(role)}, OnMail: func(a frame.Assign) error {
			if a.Envelope.Kind != frame.Task {
				return nil
			}
			done := frame.ReportData{TaskID: a.TaskID, Outcome: frame.OutcomeDone, Head: "done"}
			return self.Load().Request(ctx, frame.OpReport, frame.Report{Kind: frame.ReportComplete, Data: done}, nil)
		}})
		self.Store(s)
		return s, err
	}
	leaver, err := join(vacant)
	if err == nil {
		err = leaver.Detach(ctx, frame.Quit)
	}
	for i := 1; i < residents && err == nil; i++ {
		_, err = join(fmt.Sprint("resident-", i))
	}
	if err == nil {
		_, err = join(worker)
	}
	if err == nil {
		time.Sleep(sectionTime) // it is killed sooner
	}
	return err
}

// newCrowded starts a sidecar with so many residents.
func (s *stage) newCrowded(residents int) (*sidecar, error) {
	c, err := s.newSidecar()
	if err != nil {
		return nil, err
	}
	return c, c.gather(residents)
}
