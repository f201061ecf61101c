package mail

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/bedsit-dev/bedsit/frame"
	"github.com/bedsit-dev/bedsit/frame/safetext"
	"github.com/bedsit-dev/bedsit/resident/internal/ledger"
)

const (
	idLength = 36
	// seqDigits is how many of an id's hex digits depend on its seq.
	seqDigits = 12
)

// wholeID returns the id of the one task or message that starts with prefix.
// Whatever is the start of no id is returned as it is.
func (s *Store) wholeID(tx *ledger.Tx, prefix string) (string, error) {
	if prefix == "" || len(prefix) >= idLength {
		return prefix, nil
	}
	start := strings.ToLower(prefix)
	found := s.messageIDs(tx, start, 2)
	for row := range tx.Rows(`SELECT id FROM tasks WHERE id >= ?1 AND id < ?1 || 'g' AND substr(id, 1, length(?1)) = ?1 LIMIT 2`, start) {
		found = append(found, row.Text(0))
	}
	for row := range tx.Rows(`SELECT op_id FROM messages WHERE op_id >= ?1 AND op_id < ?1 || 'g' AND substr(op_id, 1, length(?1)) = ?1 AND instr(sender, '@') LIMIT 2`, start) {
		found = append(found, row.Text(0))
	}
	switch len(found) {
	case 0:
		return prefix, nil
	case 1:
		return found[0], nil
	}
	return "", frame.Invalidf("id", "%q is ambiguous: both %s and %s start with it", safetext.Cut(prefix, idLength), found[0], found[1]).
		WithFix("give more of the id")
}

// messageIDs returns up to limit ids of stored messages that start with prefix. It
// computes which seqs give such an id, so its time does not grow with the history.
func (s *Store) messageIDs(tx *ledger.Tx, prefix string, limit int) (found []string) {
	for at, key := range s.ids.keys {
		low, high, ok := scatteredRange(key, prefix)
		if !ok {
			return nil
		}
		last := s.last // of the seqs that the key serves
		if at+1 < len(s.ids.keys) {
			last = s.ids.keys[at+1].first - 1
		}
		seq := nextScattered(max(key.first, 1), low, high)
		for seq <= last && len(found) < limit {
			stored := tx.Int(`SELECT min(seq) FROM messages WHERE seq >= ?`, seq)
			if stored == 0 {
				return found
			}
			m, exists := header(tx, seq)
			id := s.ids.of(seq)
			if exists && m.letterID == "" && strings.HasPrefix(id, prefix) {
				found = append(found, id)
			}
			seq = nextScattered(max(stored, seq+1), low, high) // past whatever was pruned
		}
	}
	return found
}

// scatteredRange returns the scattered seqs whose ids, under a key, may start with prefix. It returns false if no id does.
func scatteredRange(key idKey, prefix string) (low, high uint64, ok bool) {
	digits := strings.ReplaceAll(prefix, "-", "")
	digits = digits[:min(len(digits), seqDigits)]
	given, err := strconv.ParseUint(digits, 16, 64)
	// An id starts with the key's first bits, exclusive-or the scattered seq. The prefix fixes the high ones.
	keyBits := binary.BigEndian.Uint64(key.key[:]) >> 16
	openBits := 4 * (seqDigits - len(digits))
	low = (given ^ keyBits>>openBits) << openBits
	return low, low + 1<<openBits - 1, err == nil
}
