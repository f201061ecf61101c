package hook

import (
	"bytes"
	"io"
	"os"
)

// maxScan bounds how much of a transcript is searched for a message.
const maxScan = 32 << 20

// hand notes that the host is being given these messages.
func (m *Memory) hand(turn string, ids []string) {
	if len(ids) == 0 {
		return
	}
	var offset int64
	if info, err := os.Stat(m.Transcript); err == nil {
		offset = info.Size()
	}
	for _, id := range ids {
		m.Handed = append(m.Handed, handed{ID: id, Turn: turn, Offset: offset})
	}
}

// recorder returns a test for whether the transcript has gained a message
// since it was handed over. It looks for the id alone, so the format does not matter.
func (m *Memory) recorder() func(handed) bool {
	var since []byte
	return func(h handed) bool {
		if since == nil {
			since = readPart(m.Transcript, m.Handed[0].Offset, maxScan)
		}
		return bytes.Contains(since, []byte(h.ID))
	}
}

// Tail returns up to size bytes from the end of a transcript, or none if there is no such file.
func Tail(path string, size int64) []byte {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	return readPart(path, max(0, info.Size()-size), size)
}

func readPart(path string, offset, size int64) []byte {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, offset, size)) // what could be read will do
	return data
}
