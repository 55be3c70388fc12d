package load

import "testing"

// fill opens an owner's streams until one is refused.
func fill(t *testing.T, gate *Gate, owner string) (opened int) {
	for {
		if err := gate.OpenStream(owner); IsRefusal(err) {
			return opened
		} else if err != nil {
			t.Fatal(err)
		}
		opened++
	}
}

func TestEachOwnerLeavesAnEighthOfThePlaces(t *testing.T) {
	for limit, shares := range map[int64][]int{
		409_600_000: {10_938, 1367, 171, 21, 3, 0},
		64 << 30:    {87_500, 10_938},
		0:           {87_500, 10_938},
	} {
		gate, _, _ := connected(t, limit)
		for i, want := range shares {
			if got := fill(t, gate, string(rune('a'+i))); got != want {
				t.Errorf("under a limit of %d, owner %d got %d streams, want %d", limit, i, got, want)
			}
		}
		for owner, held := range gate.streams.held {
			for range held {
				gate.CloseStream(owner)
			}
		}
		if len(gate.streams.held) != 0 || fill(t, gate, "z") != shares[0] {
			t.Errorf("under a limit of %d, closed streams left something behind", limit)
		}
	}
}

func TestShortMemoryLeavesEachOwnerAFewStreams(t *testing.T) {
	gate, _, _ := connected(t, 409_600_000)
	gate.relief.short.Store(true)
	for _, owner := range []string{"a", "b"} {
		if got := fill(t, gate, owner); got != fewStreams {
			t.Errorf("%s got %d streams", owner, got)
		}
	}
}
