package frame

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/bedsit-dev/bedsit/frame/safetext"
)

const (
	prefixSize = 4
	readBuffer = 4 << 10
	smallFrame = 8 * readBuffer // the first step by which a body grows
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
	// Guard, if set, limits frames that arrive in parts.
	Guard Guard
}

// Guard bounds the time and the memory that an unfinished frame takes.
type Guard interface {
	// Begin is called when a frame has started to arrive and the reader must wait for the rest.
	Begin()
	// Reserve is called at most once after Begin, before room is made for a frame of more than 32 KiB. It may block.
	Reserve(size int) error
	// End follows each Begin, once the frame is decoded or has failed.
	End()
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
	if _, err := r.in.Peek(1); err != nil {
		return m, err
	}
	if r.Guard != nil && !r.hasFrame() {
		r.Guard.Begin()
		defer r.Guard.End()
	}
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
		err = Errorf(BadFrame, "the body is not a valid %s message: %s", r.codec, safetext.Excerpt(err.Error(), 200))
	}
	return m, err
}

func isObject(c Codec, body []byte) bool {
	if c == JSON {
		return bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("{"))
	}
	return body[0]&0xf0 == 0x80 || body[0] == 0xde || body[0] == 0xdf
}

// hasFrame is true if a whole frame is in the buffer.
func (r *Reader) hasFrame() bool {
	buffered, _ := r.in.Peek(r.in.Buffered())
	return len(buffered) >= prefixSize && uint64(len(buffered)-prefixSize) >= uint64(binary.BigEndian.Uint32(buffered))
}

// body returns the next frame's bytes, which are valid until the next call.
func (r *Reader) body() ([]byte, error) {
	prefix, err := r.in.Peek(prefixSize)
	if err != nil {
		return nil, midFrame(err)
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
		if r.Guard != nil && have == smallFrame {
			if err := r.Guard.Reserve(size); err != nil {
				return nil, err
			}
		}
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
