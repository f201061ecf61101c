package frame

import (
	"bytes"
	"encoding/binary"
	"io"
	"sync"

	"github.com/segmentio/encoding/json"
	"github.com/vmihailenco/msgpack/v5"
)

// Codec is the encoding of a connection's frame bodies.
type Codec uint8

// The two codecs. Both use the keys in the types' json tags.
const (
	JSON Codec = iota + 1
	MessagePack
)

func (c Codec) String() string {
	if c == MessagePack {
		return "msgpack"
	}
	return "json"
}

// codecOf tells the codec from a body's first byte: JSON starts in ASCII,
// and no MessagePack map does.
func codecOf(first byte) Codec {
	if first < 0x80 {
		return JSON
	}
	return MessagePack
}

// packer is a reusable MessagePack encoder and decoder over byte slices.
type packer struct {
	out bytes.Buffer
	in  source
	enc *msgpack.Encoder
	dec *msgpack.Decoder
}

// source lets a [Raw] take its bytes straight from what is being decoded.
type source struct {
	bytes.Reader
	all []byte
}

func (s *source) reset(data []byte) {
	s.all = data
	s.Reset(data)
}

var packers = sync.Pool{New: func() any {
	p := new(packer)
	p.enc = msgpack.NewEncoder(&p.out)
	p.enc.SetCustomStructTag("json")
	p.enc.UseCompactInts(true)
	p.dec = msgpack.NewDecoder(&p.in)
	p.dec.SetCustomStructTag("json")
	return p
}}

func (c Codec) appendValue(dst []byte, v any) ([]byte, error) {
	if c == JSON {
		return json.Append(dst, v, json.SortMapKeys)
	}
	p := packers.Get().(*packer)
	p.out = *bytes.NewBuffer(dst)
	err := p.enc.Encode(v)
	dst, p.out = p.out.Bytes(), bytes.Buffer{}
	packers.Put(p)
	return dst, err
}

// Marshal encodes one value, without framing.
func (c Codec) Marshal(v any) (Raw, error) { return c.appendValue(nil, v) }

// Append adds one frame to dst. The body is a [Request] or a [Reply].
// If it fails, it returns dst as it was.
func (c Codec) Append(dst []byte, body any) ([]byte, error) {
	out, err := c.appendValue(append(dst, 0, 0, 0, 0), body)
	if err != nil {
		return dst, err
	}
	size := len(out) - len(dst) - prefixSize
	if size > MaxFrame {
		return dst, tooLarge(uint64(size))
	}
	if size > MaxElements { // a shorter body cannot hold too many
		if err := c.scan(out[len(dst)+prefixSize:]); err != nil {
			return dst, err
		}
	}
	binary.BigEndian.PutUint32(out[len(dst):], uint32(size))
	return out, nil
}

// Unmarshal decodes part of a [Message] into v and ignores unknown fields.
// An absent value leaves v as it is.
func (c Codec) Unmarshal(raw Raw, v any) error { return c.unmarshal(raw, v, false) }

// UnmarshalStrict is [Codec.Unmarshal], but refuses unknown fields.
func (c Codec) UnmarshalStrict(raw Raw, v any) error { return c.unmarshal(raw, v, true) }

func (c Codec) unmarshal(raw Raw, v any, strict bool) error {
	if len(raw) == 0 {
		return nil
	}
	if c == JSON {
		if !strict {
			return json.Unmarshal(raw, v)
		}
		_, err := json.Parse(raw, v, json.DisallowUnknownFields)
		return err
	}
	// The scan is repeated here, cheaply, so that no caller can skip it.
	if err := scanMessagePack(raw); err != nil {
		return err
	}
	p := packers.Get().(*packer)
	p.in.reset(raw)
	p.dec.DisallowUnknownFields(strict)
	err := p.dec.Decode(v)
	p.in.reset(nil)
	if len(raw) <= readBuffer { // the decoder keeps a buffer as large as the longest string
		packers.Put(p)
	}
	return err
}

// Raw is a value still in its connection's codec.
type Raw []byte

// MarshalJSON returns the value as it is.
func (r Raw) MarshalJSON() ([]byte, error) {
	if len(r) == 0 {
		return []byte("null"), nil
	}
	return r, nil
}

// UnmarshalJSON keeps a copy of the value.
func (r *Raw) UnmarshalJSON(data []byte) error {
	*r = bytes.Clone(data)
	return nil
}

// EncodeMsgpack writes the value as it is.
func (r Raw) EncodeMsgpack(enc *msgpack.Encoder) error {
	if len(r) == 0 {
		return enc.EncodeNil()
	}
	_, err := enc.Writer().Write(r)
	return err
}

// DecodeMsgpack keeps a copy of the value.
func (r *Raw) DecodeMsgpack(dec *msgpack.Decoder) error {
	in, ours := dec.Buffered().(*source)
	if !ours {
		raw, err := dec.DecodeRaw()
		*r = Raw(raw)
		return err
	}
	// The library would copy it token by token.
	ahead := in.all[len(in.all)-in.Len():]
	rest, err := skipValue(ahead)
	if err == nil {
		*r = bytes.Clone(ahead[:len(ahead)-len(rest)])
		_, err = in.Seek(int64(len(*r)), io.SeekCurrent)
	}
	return err
}

// decodeWith lets a type with a lenient form serve both codecs from one function.
func decodeWith(dec *msgpack.Decoder, decode func(Codec, Raw) error) error {
	var raw Raw
	if err := raw.DecodeMsgpack(dec); err != nil {
		return err
	}
	return decode(MessagePack, raw)
}
