package number

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
)

const (
	limbDigits = 18
	limbBase   = 1e18
)

// Amount is a decimal from 0 to 10^36 with 18 places, in three limbs of 18
// digits. Sums are exact, and stop at 10^36, which stands for anything larger.
type Amount [3]uint64

// Huge is the amount at which sums stop.
var Huge = Amount{limbBase}

// Whole returns n as an amount.
func Whole(n uint64) Amount { return Amount{n / limbBase, n % limbBase} }

// Negative reports whether the number is below zero.
func (n Number) Negative() bool { return n.sign < 0 }

// Amount returns the number's size, rounded up if it is not exact, in constant time.
func (n Number) Amount() (a Amount, exact bool) {
	if n.exponent > 2*limbDigits {
		return Huge, false
	}
	length, lead := int64(n.length()), 2*limbDigits-n.exponent // lead is the place of the first digit
	for place := lead; place < 3*limbDigits; place++ {
		limb := &a[place/limbDigits]
		if *limb *= 10; place-lead < length {
			*limb += uint64(n.digit(int(place-lead)) - '0')
		}
	}
	if lead+length > 3*limbDigits {
		return a.Plus(Amount{2: 1}), false
	}
	return a, true
}

// Plus returns the sum, or Huge.
func (a Amount) Plus(b Amount) Amount {
	var carry uint64
	for i := 2; i > 0; i-- {
		a[i] += b[i] + carry
		if carry = 0; a[i] >= limbBase {
			a[i], carry = a[i]-limbBase, 1
		}
	}
	if a[0] += b[0] + carry; a[0] >= limbBase {
		return Huge
	}
	return a
}

// Compare returns -1, 0 or 1 as a is less than, equal to or greater than b.
func (a Amount) Compare(b Amount) int {
	return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1]), cmp.Compare(a[2], b[2]))
}

// String spells the amount with no exponent and no needless zero.
func (a Amount) String() string {
	text := strconv.FormatUint(a[1], 10)
	if a[0] > 0 {
		text = fmt.Sprintf("%d%018d", a[0], a[1])
	}
	if a[2] > 0 {
		text += strings.TrimRight(fmt.Sprintf(".%018d", a[2]), "0")
	}
	return text
}

// Append adds the amount's stored form, which is short for a small whole number.
func (a Amount) Append(out []byte) []byte {
	if a[0] == 0 && a[2] == 0 {
		return binary.AppendUvarint(out, a[1]<<1)
	}
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(out, a[1]<<1|1), a[0]), a[2])
}

// ReadAmount undoes Append, given a reader of unsigned varints.
func ReadAmount(next func() uint64) Amount {
	first := next()
	if first&1 == 0 {
		return Amount{1: first >> 1}
	}
	return Amount{next(), first >> 1, next()}
}
