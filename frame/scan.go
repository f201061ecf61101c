package frame

import "bytes"

func tooDeep() error {
	return Errorf(BadFrame, "the frame is nested deeper than the limit of %d", MaxNesting)
}

func tooMany() error {
	return Errorf(BadFrame, "the frame holds more than the limit of %d values", MaxElements)
}

func cutShort() error {
	return Errorf(BadFrame, "a MessagePack value is longer than the frame that holds it")
}

func (c Codec) scan(body []byte) error {
	if c == JSON {
		return scanJSON(body)
	}
	return scanMessagePack(body)
}

// scanMessagePack accepts exactly one well-formed value within the limits.
// The library allocates whatever a header announces and recurses without a
// bound, so five unchecked bytes could abort the process.
func scanMessagePack(body []byte) error {
	rest, err := skipValue(body)
	if err == nil && len(rest) > 0 {
		return Errorf(BadFrame, "%d bytes follow the MessagePack value", len(rest))
	}
	return err
}

// skipValue checks the value at the start of body, and returns what follows it.
func skipValue(body []byte) ([]byte, error) {
	var outer [MaxNesting]uint64 // values still due in each enclosing container
	depth, due, total := 0, uint64(1), uint64(0)
	for due > 0 {
		header, payload, children, err := nextValue(body)
		if err != nil {
			return nil, err
		}
		if header+payload > uint64(len(body)) {
			return nil, cutShort()
		}
		body = body[header+payload:]
		due--
		if children >= 0 {
			total += uint64(children)
			if uint64(children) > uint64(len(body)) {
				return nil, cutShort()
			} else if total > MaxElements {
				return nil, tooMany()
			}
			if depth == MaxNesting {
				return nil, tooDeep()
			}
			outer[depth], due = due, uint64(children)
			depth++
		}
		for due == 0 && depth > 0 {
			depth--
			due = outer[depth]
		}
	}
	return body, nil
}

const scalar = -1

// nextValue sizes up the value at the start of b: its header, the bytes that
// follow it, and how many values it contains, or scalar.
func nextValue(b []byte) (header, payload uint64, children int64, err error) {
	if len(b) == 0 {
		return 0, 0, 0, cutShort()
	}
	c := b[0]
	switch {
	case c < 0x80 || c >= 0xe0 || c == 0xc0 || c == 0xc2 || c == 0xc3: // fixint, nil, bool
		return 1, 0, scalar, nil
	case c < 0x90: // fixmap
		return 1, 0, 2 * int64(c&0x0f), nil
	case c < 0xa0: // fixarray
		return 1, 0, int64(c & 0x0f), nil
	case c < 0xc0: // fixstr
		return 1, uint64(c & 0x1f), scalar, nil
	case c >= 0xca && c <= 0xd3: // float, uint, int: the low bits give the width
		return 1, 1 << (c & 3), scalar, nil
	case c >= 0xc4 && c <= 0xc6: // bin
		header, payload = counted(b, 1<<(c-0xc4))
		return header, payload, scalar, nil
	case c >= 0xd9 && c <= 0xdb: // str
		header, payload = counted(b, 1<<(c-0xd9))
		return header, payload, scalar, nil
	case c >= 0xdc: // array and map, 16 and 32
		header, n := counted(b, 2<<(c&1))
		if c >= 0xde {
			n *= 2
		}
		return header, 0, int64(n), nil
	default:
		return 0, 0, 0, Errorf(BadFrame, "MessagePack type 0x%02x is not used by this protocol", c)
	}
}

// counted reads the big-endian count of the given width after a type byte.
// If b ends first, the header is longer than b, which the caller refuses.
func counted(b []byte, width int) (header, n uint64) {
	for _, digit := range b[1:min(1+width, len(b))] {
		n = n<<8 | uint64(digit)
	}
	return uint64(1 + width), n
}

// scanJSON applies the nesting and size limits. Syntax is left to the decoder.
func scanJSON(body []byte) error {
	depth, total := 0, 0
	for i := 0; i < len(body); i++ {
		switch body[i] {
		case '"':
			i = closingQuote(body, i)
		case '{', '[':
			depth++
			if depth > MaxNesting {
				return tooDeep()
			}
		case '}', ']':
			depth--
		case ',', ':':
			total++
			if total > MaxElements {
				return tooMany()
			}
		}
	}
	return nil
}

func closingQuote(body []byte, at int) int {
	for {
		next := bytes.IndexByte(body[at+1:], '"')
		if next < 0 {
			return len(body)
		}
		at += 1 + next
		escapes := 0
		for body[at-1-escapes] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return at
		}
	}
}
