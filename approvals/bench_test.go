package approvals_test

import (
	"fmt"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/toolgate/toolgate/approvals"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/store/storetest"
)

// bench is two replicas, and a Redis for the bare round trip with which to compare them.
type bench struct {
	*testing.B
	backEnd     string
	here, there replica
	redis       *redis.Client
	samples     map[string][]time.Duration
}

// bareScript is the least that a script can do with a key.
var bareScript = redis.NewScript(`return redis.call('GET', KEYS[1])`)

func eachBackEnd(b *testing.B, run func(*bench)) {
	for _, backEnd := range []string{"redis", "bolt"} {
		b.Run(backEnd, func(b *testing.B) {
			x := newBench(b, backEnd)
			run(x)
			x.report()
		})
	}
}

func newBench(b *testing.B, backEnd string) *bench {
	server := redistest.Start(b)
	server.Do("SET", "bare", "value")
	x := &bench{B: b, backEnd: backEnd, redis: server.Client, samples: map[string][]time.Duration{}}
	if backEnd == "redis" {
		x.here, x.there = start(b, storetest.Redis(b, server.URL())), start(b, storetest.Redis(b, server.URL()))
	} else {
		st := storetest.Bolt(b)
		x.here, x.there = start(b, st), start(b, st)
	}
	return x
}

func (x *bench) time(name string, work func() error) {
	began := time.Now()
	err := work()
	x.samples[name] = append(x.samples[name], time.Since(began))
	must(x, err)
}

func (x *bench) timeBareTrip() {
	x.time("bare", func() error { return bareScript.Run(x.Context(), x.redis, []string{"bare"}).Err() })
}

// report gives each median in microseconds and in bare round trips, which were timed in between.
func (x *bench) report() {
	median := func(name string) float64 {
		slices.Sort(x.samples[name])
		return float64(x.samples[name][len(x.samples[name])/2]) / float64(time.Microsecond)
	}
	x.ReportMetric(0, "ns/op")
	for name := range x.samples {
		if x.ReportMetric(median(name), name+"-µs"); name != "bare" {
			x.ReportMetric(median(name)/median("bare"), name+"-trips")
		}
	}
}

// BenchmarkLife times each step of a hold. A step is cold on a replica that has
// not read the hold, as the reviewer's list or the agent's wait would have.
func BenchmarkLife(b *testing.B) {
	eachBackEnd(b, func(x *bench) {
		for n := 0; x.Loop(); n++ {
			call := request(n)
			var opened approvals.Approval
			x.timeBareTrip()
			x.time("open", func() (err error) { opened, err = x.here.Open(x.Context(), call); return err })
			resolver, redeemer, resolve, redeem := x.here, x.here, "resolve", "redeem"
			switch n % 3 {
			case 1:
				resolver, resolve = x.there, "cold-resolve"
			case 2:
				redeemer, redeem = x.there, "cold-redeem"
			}
			x.time(resolve, func() error { return resolver.resolve(opened.ID, true) })
			_, token := x.here.get(opened.ID)
			x.time(redeem, func() error { _, err := redeemer.Redeem(x.Context(), token, call.Call); return err })
		}
	})
}

// BenchmarkWatch times a resolution from its start until a watcher on another replica has it.
func BenchmarkWatch(b *testing.B) {
	for name, masked := range map[string]bool{"plain arguments": false, "secret arguments": true} {
		b.Run(name, func(b *testing.B) {
			eachBackEnd(b, func(x *bench) {
				w := x.there.watch(reviewer, "")
				heard := make(chan time.Time, 1)
				go func() {
					for _, err := w.Next(x.Context()); err == nil; _, err = w.Next(x.Context()) {
						heard <- time.Now()
					}
				}()
				for n := 0; x.Loop(); n++ {
					call := request(n)
					if !masked {
						call.Arguments = call.MaskedArguments
					}
					id := x.here.open(call).ID
					<-heard
					x.timeBareTrip()
					began := time.Now()
					must(x, x.here.resolve(id, true))
					x.samples["heard"] = append(x.samples["heard"], (<-heard).Sub(began))
				}
			})
		})
	}
}

// BenchmarkIdleWatchers gives the memory of 10,000 watchers, each with a goroutine, and their cost to another hold.
func BenchmarkIdleWatchers(b *testing.B) {
	inUse := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapInuse + stats.StackInuse)
	}
	eachBackEnd(b, func(x *bench) {
		ids := x.here.openMany(10_000)
		before := inUse()
		var idle sync.WaitGroup
		for _, id := range ids {
			w := x.there.watch(agent, "", id)
			w.want(id, approvals.Pending)
			idle.Add(1)
			go func() { idle.Done(); _, _ = w.Next(x.Context()) }()
		}
		idle.Wait()
		megabytes := (inUse() - before) / 1e6
		for n := 0; x.Loop(); n++ {
			call := request(n)
			call.Owner = fmt.Sprint("other-", n)
			x.timeBareTrip()
			x.time("open", func() error { _, err := x.here.Open(x.Context(), call); return err })
		}
		x.ReportMetric(megabytes, "MB")
	})
}

// BenchmarkFirstPage lists 50 pending holds out of 100 and out of 100,000, in turns.
func BenchmarkFirstPage(b *testing.B) {
	eachBackEnd(b, func(x *bench) {
		few, many := x.there, newBench(x.B, x.backEnd).there
		for r, holds := range map[*replica]int{&few: 100, &many: 100_000} {
			inParallel(100, func(worker int) {
				for n := range holds / 100 {
					call := request(n)
					call.Owner = fmt.Sprint("key-", worker)
					_, err := r.Open(x.Context(), call)
					wantError(x, "open", err, nil)
				}
			})
		}
		timePage := func(name string, r replica) {
			x.timeBareTrip()
			x.time(name, func() error {
				_, err := r.List(x.Context(), reviewer, approvals.Query{State: approvals.Pending})
				return err
			})
		}
		for x.Loop() {
			timePage("few", few)
			timePage("many", many)
		}
	})
}
