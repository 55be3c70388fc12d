package engine

import "strings"

// Waiver names the budgets and sequences that a reviewer was told of. An approval
// lifts those of them that only hold a call, and no others. The zero Waiver names none.
type Waiver string

// WaiveAll stands for a reviewer who was told of every limit.
const WaiveAll Waiver = "*"

const markSize = 8

// Waiver names every limit in the call's way.
func (b *Breach) Waiver() Waiver {
	var marks strings.Builder
	for i := range b.all {
		marks.WriteString(b.all[i].Limit.mark)
	}
	return Waiver(marks.String())
}

func (w Waiver) lifts(b *Breach) bool {
	for i := range b.all {
		if l := b.all[i].Limit; l.Verdict == Deny || w != WaiveAll && !strings.Contains(string(w), l.mark) {
			return false
		}
	}
	return true
}
