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

func TestTargetIsJudgedByItsWorstCase(t *testing.T) {
	all := parseResults(`
BenchmarkShell/short/parse-2    10  1000 ns/op  0 B/op
BenchmarkShell/short/decide-2   10  1500 ns/op
BenchmarkShell/long/parse-2     10  2000 ns/op
BenchmarkShell/long/decide-2    10  9000 ns/op
BenchmarkShell/long/decide-2    10  5000 ns/op
BenchmarkShell/long/decide-2    10  1000 ns/op
`)
	for bench, want := range map[string]string{
		"Shell/*":     "| Shell, worst of 2 | 5 (long) | parse: 2 | 2.5x | at most 2x | **missed**: long 2.5x |",
		"Shell/short": "| Shell | 1.5 | parse: 1 | 1.5x | at most 2x | met |",
		"Absent/*":    "| Shell |  |  |  | at most 2x | skipped: the benchmark did not run |",
	} {
		got := all.judge(target{name: "Shell", ours: reading{bench + "/decide", "ns/op"}, theirs: reading{bench + "/parse", "ns/op"}, against: "parse", goal: atMost(2)})
		if got.String() != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}
