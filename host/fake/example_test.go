package fake_test

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host/fake"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func Example() {
	binary, place, stop := rig.ForExample()
	defer stop()
	ctx, cmd := context.Background(), exec.Command(binary, "fake-host")
	cmd.Env = place.Environ()
	agent, err := fake.Start(cmd)
	if err != nil {
		fmt.Println(err)
		return
	}
	defer agent.Kill()

	fmt.Println(agent.Do(ctx, fake.Command{Do: fake.DoStart, Role: "lead", Session: "S1"}, nil))

	subagent := fake.Command{Do: fake.DoStart, Session: "S2", Origin: frame.Origin{Agent: &frame.Agent{Kind: frame.AgentSub}}}
	fmt.Println(frame.CodeOf(agent.Do(ctx, subagent, nil)))

	child, _ := agent.Child(ctx)
	fmt.Println(frame.CodeOf(child.Do(ctx, fake.Command{Do: fake.DoStart, Role: "lead", Session: "S3"}, nil)))
	// Output:
	// <nil>
	// subagent
	// nested
}
