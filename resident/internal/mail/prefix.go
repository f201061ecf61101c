package mail

import (
	"encoding/binary"
	"math/bits"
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
	digits := strings.ReplaceAll(prefix, "-", "")
	digits = digits[:min(len(digits), seqDigits)]
	value, err := strconv.ParseUint(digits, 16, 64)
	if err != nil {
		return nil
	}
	free := 4 * (seqDigits - len(digits)) // the bits that the prefix leaves open
	for at, key := range s.ids.keys {
		last := s.last
		if at+1 < len(s.ids.keys) {
			last = s.ids.keys[at+1].first - 1
		}
		low := (value ^ binary.BigEndian.Uint64(key.key[:])>>16>>free) << free
		for from := max(key.first, 1); len(found) < limit; {
			seq := nextScattered(from, low, low+1<<free-1)
			if seq > last {
				break
			}
			stored := tx.Int(`SELECT min(seq) FROM messages WHERE seq >= ?`, seq)
			if stored == 0 {
				return found
			}
			m, _ := header(tx, seq)
			if stored == seq && m.letterID == "" && strings.HasPrefix(s.ids.of(seq), prefix) {
				found = append(found, s.ids.of(seq))
			}
			from = max(stored, seq+1) // past whatever was pruned
		}
	}
	return found
}

// nextScattered returns the least seq, from this one on, whose scattered value is from low to high.
func nextScattered(from int64, low, high uint64) int64 {
	start := uint64(from) * scatter & seqMask
	if low <= start && start <= high {
		return from
	}
	return from + int64(firstMultiple(scatter, seqMask+1, (low-start)&seqMask, (high-start)&seqMask))
}

// firstMultiple returns the least x for which a*x mod m is from low to high. It needs
// 0 < low <= high < m, and a and m without a common factor. Its steps are those of Euclid's algorithm.
func firstMultiple(a, m, low, high uint64) uint64 {
	x := (low + a - 1) / a
	if a*x <= high {
		return x
	}
	// The range lies between two multiples of a, so a*x must first wrap around m. Find how often.
	wraps := firstMultiple(m%a, a, a-high%a, a-low%a)
	upper, lower := bits.Mul64(m, wraps)
	lower, carry := bits.Add64(lower, low+a-1, 0)
	x, _ = bits.Div64(upper+carry, lower, a)
	return x
}
