package host

import (
	"context"
	"net"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/socket"
)

// writer puts a connection's frames on the wire, whole and in order.
type writer struct {
	socket *net.UnixConn
	codec  frame.Codec
	// turn is a lock that a context can stop waiting for. It guards the buffer.
	turn   chan struct{}
	buffer []byte
}

func newWriter(conn *net.UnixConn, codec frame.Codec) *writer {
	return &writer{socket: conn, codec: codec, turn: make(chan struct{}, 1)}
}

func (w *writer) write(ctx context.Context, body *frame.Request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case w.turn <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-w.turn }()
	encoded, err := w.codec.Append(w.buffer[:0], body)
	if err != nil {
		return err
	}
	if cap(encoded) <= 64<<10 {
		w.buffer = encoded
	}
	written := socket.Offer(w.socket, encoded)
	if written < len(encoded) {
		return w.finish(ctx, encoded[written:])
	}
	return nil
}

// finish waits for room for the rest of a frame. Nothing can follow half a frame, so giving up closes the connection.
func (w *writer) finish(ctx context.Context, rest []byte) error {
	stop := context.AfterFunc(ctx, func() { w.socket.Close() })
	_, err := w.socket.Write(rest)
	switch {
	case !stop():
		return ctx.Err()
	case err != nil:
		return ErrLost
	}
	return nil
}
