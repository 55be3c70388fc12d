package main

import (
	"cmp"
	"fmt"
	"slices"
)

// contender takes one sample of a cost each time that it is called.
type contender func() (figure, error)

// interleave samples the contenders in turn, round after round, so that a
// machine that drifts treats them alike. It returns the median of each.
func (b *bench) interleave(contenders ...contender) ([]figure, error) {
	samples := make([][]figure, len(contenders))
	for range b.rounds {
		for i, sample := range contenders {
			f, err := sample()
			if err != nil {
				return nil, fmt.Errorf("%s: %w", f.name, err)
			}
			samples[i] = append(samples[i], f)
		}
	}
	medians := make([]figure, len(contenders))
	for i, figures := range samples {
		slices.SortFunc(figures, byValue)
		medians[i] = figures[len(figures)/2]
	}
	return medians, nil
}

func best(figures []figure) figure { return slices.MinFunc(figures, byValue) }

func byValue(a, b figure) int { return cmp.Compare(a.value, b.value) }

// briefly is the same run with three rounds, for tables of many figures or slow ones.
func (b *bench) briefly() *bench {
	brief := *b
	brief.rounds = 3
	return &brief
}
