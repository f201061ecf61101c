package mcp

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// drainTime is how long the calls in progress may go on once the input has ended.
const drainTime = 5 * time.Second

// draining is a transport that holds back the end of its input until the
// requests before it are answered. The SDK alone would drop them without a
// word, and a script closes its pipe right after the last one.
type draining struct {
	sdk.Transport
	sdk.Connection
	// ended is called when the input ends.
	ended func()

	open     sync.Map // for the id of each unanswered request, whether the client still wants the answer
	answered chan struct{}
}

func (d *draining) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	d.answered = make(chan struct{}, 1)
	d.Connection, err = d.Transport.Connect(ctx)
	return d, err
}

func (d *draining) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := d.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
		d.open.Store(request.ID, true)
	} else if ok && request.Method == "notifications/cancelled" {
		d.noteCancelled(request.Params)
	}
	if err != nil {
		d.ended()
		d.drain(ctx)
	}
	return message, err
}

// noteCancelled marks a request whose answer must not be sent. A client may take one for a broken server.
func (d *draining) noteCancelled(params json.RawMessage) {
	var cancelled sdk.CancelledParams
	_ = json.Unmarshal(params, &cancelled) // then it names no request
	if id, err := jsonrpc.MakeID(cancelled.RequestID); err == nil {
		d.open.CompareAndSwap(id, true, false)
	}
}

func (d *draining) Write(ctx context.Context, message jsonrpc.Message) (err error) {
	response, ok := message.(*jsonrpc.Response)
	if !ok {
		return d.Connection.Write(ctx, message)
	}
	wanted, _ := d.open.Load(response.ID)
	if wanted != false {
		err = d.Connection.Write(ctx, message)
	}
	d.open.Delete(response.ID)
	select {
	case d.answered <- struct{}{}:
	default:
	}
	return err
}

func (d *draining) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTime)
	defer cancel()
	for id := range d.open.Range {
		for _, open := d.open.Load(id); open; _, open = d.open.Load(id) {
			select {
			case <-d.answered:
			case <-ctx.Done():
				return
			}
		}
	}
}
