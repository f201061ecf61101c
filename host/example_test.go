package host_test

import (
	"context"
	"fmt"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/host"
	"github.com/bedsit-dev/bedsit/host/fake/rig"
)

func ExampleMount() {
	_, place, stop := rig.ForExample() // a real program calls socket.Locate
	defer stop()
	ctx, inbox := context.Background(), make(chan frame.Assign, 1)

	session, err := host.Mount(ctx, host.Config{
		Options: host.Options{Place: place, Hello: frame.Hello{
			Mount:  frame.Mount{Role: "archivist", Session: "S1"},
			Origin: frame.Origin{Host: "example", Reason: frame.Startup},
		}},
		OnMail: func(mail frame.Assign) error {
			inbox <- mail
			return nil // the receipt
		},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	defer session.Close()

	_, err = host.Call[frame.SendResult](ctx, session, host.ToolCall{
		Tool: frame.ToolSend, Args: frame.SendArgs{To: "archivist", Text: "Buy ink."},
	})
	fmt.Println((<-inbox).Envelope.Body.Text, err)

	err = session.Switch(ctx, "S2", frame.New)
	fmt.Println("generation", session.Welcome().Generation, err)
	// Output:
	// Buy ink. <nil>
	// generation 2 <nil>
}
