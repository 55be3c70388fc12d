package main

// clientRows needs what clients/setup.sh installs, and skips a language without it.
func clientRows(b *bench) ([]row, error) {
	overhead := suite{pkg: "./clients/conformance", pattern: "Overhead", benchtime: "1x", rounds: 1}
	for _, language := range []string{"go", "python", "python-async", "typescript"} {
		name := "Overhead/" + language
		overhead.targets = append(overhead.targets, target{
			name: "A call through `guard`: " + language, unit: "µs",
			ours: reading{name, "guard-µs"}, theirs: reading{name, "bare-µs"}, against: "the bare RPC", goal: atMost(1.2),
		})
	}
	return b.suiteRows([]suite{overhead})
}

// goRows holds the Go benchmarks that lie beside the code to their targets.
func goRows(b *bench) ([]row, error) {
	const perOp = "ns/op"
	timed := func(name, ours, theirs, against string, most float64) target {
		return target{name: name, unit: "µs", ours: reading{ours, perOp}, theirs: reading{theirs, perOp}, against: against, goal: atMost(most)}
	}
	trips := func(name, bench, unit string, most float64) target {
		return target{name: name, unit: "µs", ours: reading{bench, unit}, theirs: reading{bench, "bare-µs"}, against: "a scripted round trip", goal: atMost(most)}
	}
	var holds []target
	for _, s := range [][2]string{{"redis", "Redis"}, {"bolt", "the embedded store"}} {
		for _, step := range []string{"open", "resolve", "redeem", "cold-resolve", "cold-redeem"} {
			holds = append(holds, trips("A step of a hold in "+s[1]+": "+step, "Life/"+s[0], step+"-µs", 3))
		}
		holds = append(holds, trips("A resolution reaches a watcher through "+s[1], "Watch/*/"+s[0], "heard-µs", 5))
	}
	return b.suiteRows([]suite{
		{"./engine", "ShellPreset|Detectors|RecordedCalls|PresetGrowth", "20ms", 9, []target{
			timed("The shell preset", "ShellPreset/*/decide", "ShellPreset/*/parse", "the bare parse", 2),
			timed("`tight` on the tau-bench calls", "RecordedCalls/tight", "RecordedCalls/plain", "a plain decision", 3),
			timed("`detect` on 256 KB", "Detectors/*/detect", "Detectors/*/scan", "a strict JSON scan", 3),
			timed("`sanitize` on 256 KB", "Detectors/*/sanitize", "Detectors/*/scan", "a strict JSON scan", 3),
			timed("The presets on ten times the input", "PresetGrowth/*/10", "PresetGrowth/*/1", "a tenth of it", 12),
		}},
		{"./engine", "ShellNesting//^30{0,3}$", "50ms", 7, []target{
			timed("A script nested 30 deep", "ShellNesting/*/30", "ShellNesting/*/3", "3 deep", 12),
			timed("A script nested 300 deep", "ShellNesting/*/300", "ShellNesting/*/30", "30 deep", 12),
			timed("A script nested 3,000 deep", "ShellNesting/*/3000", "ShellNesting/*/300", "300 deep", 12),
		}},
		{"./approvals", "Life|Watch$", "300x", 3, holds},
		{"./approvals", "FirstPage", "200x", 1, []target{{
			name: "The first page of 100,000 holds", unit: "µs", against: "of 100", goal: atMost(1.2),
			ours: reading{"FirstPage/*", "many-µs"}, theirs: reading{"FirstPage/*", "few-µs"},
		}}},
		{"./internal/e2e", "IdleWatchers/=1000", "1x", 1, []target{{
			name: "Memory of a server with 10,000 idle watchers", unit: "MB", ours: reading{"IdleWatchers/*", "resident-MB"}, against: "the bound", bound: 400, goal: below,
		}}},
		{"./server/events", "Queries//ordinary/^(all|run|agent|tool|verdict|shadow|runs|chart)$", "9x", 1, []target{{
			name: "A first page, the runs or the chart of a million events", unit: "ms", against: "of 10,000", goal: atMost(3),
			ours: reading{"Queries/*", "1M-ms"}, theirs: reading{"Queries/*", "10k-ms"},
		}}},
		{"./server/replay", "Stored", "1x", 1, []target{{
			name: "CPU to replay each of a million events", unit: "µs", against: "the engine alone", goal: atMost(2),
			ours: reading{"Stored/*", "replay-ns/event"}, theirs: reading{"Stored/*", "engine-ns/call"},
		}}},
	})
}
