package mail

import "math/bits"

// A seq is scattered before it goes into an id, so that the ids of neighbours start
// differently. That multiplies it by an odd number, modulo 2^48, and can be undone.
const (
	seqMask   = 1<<48 - 1
	scatter   = 0x9e3779b97f4b
	unscatter = 0x393dee219263 // scatter * unscatter = 1, modulo 2^48
)

func scattered(seq int64) uint64     { return (uint64(seq) * scatter) & seqMask }
func unscattered(value uint64) int64 { return int64((value * unscatter) & seqMask) }

// nextScattered returns the least seq, from this one on, whose scattered value is from low to high.
func nextScattered(from int64, low, high uint64) int64 {
	start := scattered(from)
	if low <= start && start <= high {
		return from
	}
	// Each later seq adds scatter once more, so the range is moved to count from start.
	return from + int64(firstMultiple(scatter, seqMask+1, (low-start)&seqMask, (high-start)&seqMask))
}

// firstMultiple returns the least x for which step*x mod modulus is from low to high. It needs
// 0 < low <= high < modulus, and step and modulus without a common factor.
func firstMultiple(step, modulus, low, high uint64) uint64 {
	x := (low + step - 1) / step
	if step*x <= high {
		return x
	}
	// The range lies between two multiples of step, so step*x must first pass the modulus some
	// number of times. That number answers the same question for smaller values, as in Euclid's algorithm.
	passes := firstMultiple(modulus%step, step, step-high%step, step-low%step)
	// x is (modulus*passes + low) / step, rounded up. The product needs 128 bits.
	upper, lower := bits.Mul64(modulus, passes)
	lower, carry := bits.Add64(lower, low+step-1, 0)
	x, _ = bits.Div64(upper+carry, lower, step)
	return x
}
