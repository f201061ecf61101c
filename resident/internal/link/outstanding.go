package link

import "github.com/bedsit-dev/bedsit/resident/internal/ledger"

// Outstanding returns the number of each record of this kind that no machine has acknowledged yet, by its ref.
func (k Kind[T]) Outstanding(tx *ledger.Tx) map[string]int64 {
	numbers := map[string]int64{}
	for row := range tx.Rows(`SELECT ref, number FROM link_records JOIN links USING (machine) WHERE kind = ? AND number > acked`, k.name) {
		numbers[row.Text(0)] = row.Int64(1)
	}
	return numbers
}
