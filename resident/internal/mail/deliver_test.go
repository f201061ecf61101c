package mail

import (
	"strings"
	"testing"

	"github.com/bedsit-dev/bedsit/frame"
)

func TestEscapeBytesIsNeverLessThanTheEncoderAdds(t *testing.T) {
	for r := range rune(0x10000) {
		text := string(r)
		encoded, err := frame.JSON.Marshal(text)
		must(t, err)
		added := len(encoded) - len(text) - len(`""`)
		if escapeBytes(text) < added || added == 0 && escapeBytes(text) > 0 {
			t.Errorf("%q grows by %d bytes, and is counted as %d", text, added, escapeBytes(text))
		}
	}
}

func BenchmarkEscapeBytes(b *testing.B) {
	text := strings.Repeat("An ordinary line, with a \"quote\" — and a dash.\n", frame.MaxText/50)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		escapeBytes(text)
	}
}
