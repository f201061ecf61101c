package frame

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
)

const (
	prefixSize = 4
	readBuffer = 4 << 10
)

// Request is the body of a request or, without an ID, of a notification.
type Request struct {
	ID   int64 `json:"id,omitempty"`
	Op   Op    `json:"op"`
	Args any   `json:"args"`
}

// Reply is the body of the answer to a request.
type Reply struct {
	ReplyTo int64  `json:"reply_to"`
	OK      bool   `json:"ok"`
	Data    any    `json:"data,omitempty"`
	Error   *Error `json:"error,omitempty"`
}

// Message is a received [Request] or [Reply]. Args and Data are decoded
// with [Codec.Unmarshal] once the op says what they are.
type Message struct {
	ID      *int64 `json:"id"`
	Op      Op     `json:"op"`
	Args    Raw    `json:"args"`
	ReplyTo *int64 `json:"reply_to"`
	OK      bool   `json:"ok"`
	Data    Raw    `json:"data"`
	Error   *Error `json:"error"`
}

// Reader takes messages off a stream. The first one sets the codec.
type Reader struct {
	in    *bufio.Reader
	codec Codec
}

// NewReader returns a Reader on r.
func NewReader(r io.Reader) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, readBuffer)}
}

// Codec returns the stream's codec, which is JSON until a frame has arrived.
func (r *Reader) Codec() Codec { return max(r.codec, JSON) }

// Read returns the next message. A frame that breaks the rules is an [*Error],
// after which the stream is unusable; a stream that ends between frames is [io.EOF].
func (r *Reader) Read() (Message, error) {
	var m Message
	body, err := r.body()
	if err != nil {
		return m, err
	}
	if r.codec == 0 {
		r.codec = codecOf(body[0])
	}
	if !isObject(r.codec, body) {
		return m, Errorf(BadFrame, "the body is not a %s object", r.codec)
	}
	if r.codec == JSON {
		if err := scanJSON(body); err != nil {
			return m, err
		}
	}
	if err = r.codec.Unmarshal(body, &m); err != nil && CodeOf(err) == "" {
		err = Errorf(BadFrame, "the body is not a valid %s message: %s", r.codec, Excerpt(err.Error(), 200))
	}
	return m, err
}

func isObject(c Codec, body []byte) bool {
	if c == JSON {
		return bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("{"))
	}
	return body[0]&0xf0 == 0x80 || body[0] == 0xde || body[0] == 0xdf
}

// body returns the next frame's bytes, which are valid until the next call.
func (r *Reader) body() ([]byte, error) {
	prefix, err := r.in.Peek(prefixSize)
	if err != nil {
		if len(prefix) > 0 {
			err = midFrame(err)
		}
		return nil, err
	}
	announced := binary.BigEndian.Uint32(prefix)
	if announced == 0 {
		return nil, Errorf(BadFrame, "the frame is empty")
	}
	if announced > MaxFrame {
		return nil, tooLarge(uint64(announced))
	}
	size := int(announced)
	_, _ = r.in.Discard(prefixSize) // peeked above
	body, err := r.in.Peek(min(size, readBuffer))
	if err != nil {
		return nil, midFrame(err)
	}
	_, _ = r.in.Discard(len(body))
	// Room is made as bytes arrive, so that announcing a length costs nothing.
	for len(body) < size {
		have := len(body)
		want := min(size, 8*have)
		body = slices.Grow(body[:have:have], want-have)[:want]
		if _, err := io.ReadFull(r.in, body[have:]); err != nil {
			return nil, midFrame(err)
		}
	}
	return body, nil
}

func midFrame(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func tooLarge(size uint64) error {
	return Errorf(FrameTooLarge, "a frame of %d bytes is over the limit of %d (8 MiB)", size, MaxFrame)
}
