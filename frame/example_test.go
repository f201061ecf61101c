package frame_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/bedsit-dev/bedsit/frame"
)

func Example() {
	note := frame.Envelope{Kind: frame.Note, To: frame.To("reviewer"), Body: frame.Body{Text: "Ready."}}
	stream, err := frame.MessagePack.Append(nil, frame.Request{ID: 1, Op: frame.OpSend, Args: note})
	if err != nil {
		log.Fatal(err)
	}

	reader := frame.NewReader(bytes.NewReader(stream))
	message, err := reader.Read()
	if err != nil {
		log.Fatal(err)
	}
	var received frame.Envelope
	if err := reader.Codec().Unmarshal(message.Args, &received); err != nil {
		log.Fatal(err)
	}
	fmt.Println(reader.Codec(), message.Op, received.To.Role.Role, received.Body.Text)
	// Output: msgpack send reviewer Ready.
}
