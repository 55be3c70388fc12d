package e2e_test

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/timestamppb"

	v1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/redistest"
	"github.com/toolgate/toolgate/internal/servertest"
)

var soakTime = flag.Duration("soak", 6*time.Second, "how long TestSoak sends traffic; from a minute on, it also checks for growth")

// soak is two replicas under mixed traffic. soak_traffic_test.go has the traffic.
type soak struct {
	t        *testing.T
	replicas [2]atomic.Pointer[replica]

	// answered decisions must be in the record, and unanswered ones may be.
	answered, unanswered atomic.Int64
	granted, changes     atomic.Int64
	// stored and lost count the record up to countedTo.
	stored, lost int64
	countedTo    time.Time
	// labels has the label of the probe's rule in each version of the policy.
	labels sync.Map
	// tokens are the latest ones. They belong to raceForToken.
	tokens []*soakToken
}

type replica struct {
	*servertest.Server
	agent, admin *grpc.ClientConn
}

func (s *soak) use(i int, server *servertest.Server) {
	s.replicas[i].Store(&replica{server, server.Dial(""), server.Dial(servertest.AdminKey)})
}

func (s *soak) replica(n int) *replica { return s.replicas[n%2].Load() }

// Replicas restart only in the first half, so that the second can show a leak. Redis is killed throughout.
// Events are kept briefly, since the summaries in memory grow with them until they reach their cap.
func TestSoak(t *testing.T) {
	t.Parallel()
	redis, s := redistest.Start(t, redistest.Durable...), &soak{t: t, countedTo: time.Now().Truncate(time.Second)}
	for i := range s.replicas {
		s.use(i, servertest.Start(t, servertest.Config{Redis: patiently(redis), Args: []string{"--events-max-age=3m"}}))
	}
	s.changePolicy(t.Context(), 0)

	ctx, stop := context.WithCancel(t.Context())
	var traffic sync.WaitGroup
	defer traffic.Wait()
	defer stop()
	for _, kind := range []struct {
		pause time.Duration
		send  func(context.Context, int)
	}{
		{2 * time.Millisecond, s.probe}, {50 * time.Millisecond, s.probeInBatch}, {50 * time.Millisecond, s.probeInStream},
		{50 * time.Millisecond, s.raceForToken}, {50 * time.Millisecond, s.raceForBudget},
		{200 * time.Millisecond, s.browse}, {500 * time.Millisecond, s.changePolicy},
	} {
		traffic.Go(func() {
			for n := 1; ctx.Err() == nil; n++ {
				round, cancel := context.WithTimeout(t.Context(), time.Minute)
				kind.send(round, n)
				cancel()
				time.Sleep(kind.pause)
			}
		})
	}

	rounds := max(2, int(*soakTime/(30*time.Second)))
	pause := *soakTime / time.Duration(rounds) / 3
	var sizes [2][]size
	for round := range rounds {
		end := time.Now().Add(3 * pause)
		time.Sleep(pause)
		redis.Kill()
		time.Sleep(min(pause, 3*time.Second) / 2)
		redis.Restart()
		time.Sleep(pause)
		for i := range s.replicas {
			if round < rounds/2 {
				s.restart(i)
			} else {
				sizes[i] = append(sizes[i], s.sizeOf(i))
			}
		}
		time.Sleep(max(pause/2, time.Until(end)))
		s.countRecord(time.Now().Add(-time.Minute))
	}
	stop()
	traffic.Wait()

	s.restart(0)
	s.restart(1)
	s.checkRecord()
	t.Logf("%d restarts of Redis and %d of replicas, %d policy changes, %d tokens spent", rounds, rounds/2*2, s.changes.Load(), s.granted.Load())
	if s.granted.Load() == 0 || s.changes.Load() < 2 {
		t.Error("the traffic did not get through")
	}
	if *soakTime >= time.Minute {
		checkFlat(t, sizes[0])
		checkFlat(t, sizes[1])
	}
}

func (s *soak) restart(i int) {
	old := s.replica(i)
	if status := old.Stop(); status != 0 {
		s.t.Errorf("a replica stopped with status %d", status)
	}
	s.use(i, old.Restart())
}

// countRecord counts on, up to a time from before which no event can still arrive.
func (s *soak) countRecord(until time.Time) {
	for until = until.Truncate(time.Second); s.countedTo.Before(until); {
		end := s.countedTo.Add(min(time.Minute, until.Sub(s.countedTo)))
		counted, err := v1.NewEventServiceClient(s.replica(0).admin).CountEvents(s.t.Context(),
			&v1.CountEventsRequest{Since: timestamppb.New(s.countedTo), Until: timestamppb.New(end)})
		check(s.t, err)
		for _, step := range counted.GetSteps() {
			c := step.GetCounts()
			s.stored, s.lost = s.stored+c.GetAllow()+c.GetAudit()+c.GetDeny()+c.GetPendingApproval(), s.lost+step.GetLost()
		}
		s.countedTo = end
	}
}

func (s *soak) checkRecord() {
	s.countRecord(time.Now().Add(time.Second))
	stored, lost := s.stored, s.lost
	answered, unanswered := s.answered.Load(), s.unanswered.Load()
	account := fmt.Sprintf("%d decisions answered and %d cut off; %d events stored and %d marked as lost", answered, unanswered, stored, lost)
	if stored+lost < answered || stored > answered+unanswered {
		s.t.Error(account)
	}
	s.t.Log(account)
}

type size struct{ goroutines, megabytes int }

func (s *soak) sizeOf(i int) size {
	metrics := fetch(s.t, "GET", s.replica(i).URL()+"/metrics", "")
	value := func(name string) int {
		number, err := strconv.ParseFloat(regexp.MustCompile(`\n` + name + ` (\S+)`).FindStringSubmatch(metrics)[1], 64)
		check(s.t, err)
		return int(number)
	}
	return size{value("go_goroutines"), value("go_memstats_next_gc_bytes") >> 20}
}

// checkFlat compares the low points of two halves, since calls in flight and queues only add to them.
func checkFlat(t *testing.T, sizes []size) {
	t.Logf("goroutines, and the heap's target in MiB: %v", sizes)
	lowest := func(part []size) size {
		return size{
			slices.MinFunc(part, func(a, b size) int { return a.goroutines - b.goroutines }).goroutines,
			slices.MinFunc(part, func(a, b size) int { return a.megabytes - b.megabytes }).megabytes,
		}
	}
	early, late := lowest(sizes[:(len(sizes)+1)/2]), lowest(sizes[len(sizes)/2:])
	if late.goroutines > early.goroutines+10 || late.megabytes > early.megabytes*11/10 {
		t.Errorf("a replica grew from %+v to %+v", early, late)
	}
}
