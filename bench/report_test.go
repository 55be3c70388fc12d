package main

import "testing"

func TestRowJudgesItsGoal(t *testing.T) {
	ours, peer := figure{value: 2}, figure{name: "peer", value: 20}
	for want, r := range map[string]row{
		"|  | 2 | peer: 20 | 10x | 10x | met |":                   {ours: ours, theirs: peer, goal: timesBetter(10)},
		"|  | 2 | peer: 20 | 10x | 11x | **missed** |":            {ours: ours, theirs: peer, goal: timesBetter(11)},
		"|  | 2 | peer: 20 | 10x | 10x | **missed**: lost |":      {ours: ours, theirs: peer, goal: timesBetter(10), fault: "lost"},
		"|  | 2 | peer: 20 | 0.1x | at most 0.5x | met |":         {ours: ours, theirs: peer, goal: atMost(0.5)},
		"|  | 2 | peer: 20 | 0.1x | at most 0.05x | **missed** |": {ours: ours, theirs: peer, goal: atMost(0.05)},
		"|  | 20 | peer: 20 | 1x | below 1x | **missed** |":       {ours: peer, theirs: peer, goal: below},
		"|  | 2 |  |  | 0 | **missed** |":                         {ours: ours, goal: zero},
		"|  |  |  |  | 0 | skipped: no data |":                    {goal: zero, skipped: "no data"},
	} {
		if got := r.String(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
