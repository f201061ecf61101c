package report

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/bedsit-dev/bedsit/frame/lazy"
)

var declaredEncoding = lazy.Regexp(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)

// legalXML turns a report into UTF-8 that holds only what XML allows. Runners
// quote coloured, binary and Latin-1 output as it was printed. An escape becomes
// DEL, which XML allows, and any other such character a question mark.
func legalXML(file io.Reader) io.Reader {
	const declarationBytes = 200
	buffered := bufio.NewReader(file)
	var decoder transform.Transformer = transform.Nop
	start, _ := buffered.Peek(declarationBytes) // a report may be shorter
	match := declaredEncoding().FindSubmatch(start)
	if match != nil && !strings.HasPrefix(strings.ToLower(string(match[1])), "utf") {
		if encoding, err := htmlindex.Get(string(match[1])); err == nil {
			decoder = encoding.NewDecoder()
		}
	}
	// runes.Map also replaces each byte that is not UTF-8.
	text := transform.NewReader(buffered, transform.Chain(unicode.BOMOverride(decoder), runes.Map(legalRune)))
	return &references{source: bufio.NewReaderSize(text, 64<<10)}
}

func legalRune(r rune) rune {
	switch {
	case r == '\x1b':
		return '\x7f'
	case r < ' ' && r != '\t' && r != '\n' && r != '\r', r == 0xFFFE, r == 0xFFFF:
		return '?'
	}
	return r
}

// references does the same for characters that are written as a number, such as &#27;.
type references struct {
	source *bufio.Reader
	piece  []byte
	err    error
}

func (r *references) Read(p []byte) (int, error) {
	if len(r.piece) == 0 && r.err == nil {
		r.piece, r.err = r.source.ReadSlice(';')
		if errors.Is(r.err, bufio.ErrBufferFull) {
			r.err = nil
		}
		r.piece = withLegalEnd(r.piece)
	}
	if len(r.piece) == 0 {
		return 0, r.err
	}
	n := copy(p, r.piece)
	r.piece = r.piece[n:]
	return n, nil
}

func withLegalEnd(piece []byte) []byte {
	end := last(piece, len("&#x0000FFFF;"))
	i := bytes.LastIndex(end, []byte("&#"))
	if i < 0 || end[len(end)-1] != ';' {
		return piece
	}
	digits, isHex := strings.CutPrefix(string(end[i+2:len(end)-1]), "x")
	base := 10
	if isHex {
		base = 16
	}
	number, err := strconv.ParseInt(digits, base, 32)
	legal := legalRune(rune(number))
	if err == nil && legal != rune(number) {
		return append(piece[:len(piece)-len(end)+i], byte(legal))
	}
	return piece
}
