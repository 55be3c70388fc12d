// Package load is a closed-loop load client, light enough to saturate a server
// from one core: requests are encoded beforehand, and HTTP/2 is spoken in bare frames.
package load

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// InFlight is how many requests are outstanding over all connections, unless a Target says otherwise.
const InFlight = 50

// stallLimit is how long past its planned end a run may last.
const stallLimit = 60 * time.Second

// Protocol is how requests travel.
type Protocol int

// The protocols.
const (
	HTTP1      Protocol = iota // JSON; needs a connection for each request in flight
	HTTP2                      // JSON
	GRPC                       // unary calls
	GRPCStream                 // one two-way stream a connection, answered in order
)

// Target is an endpoint and the requests to send it, in a cycle.
type Target struct {
	Address, Path string
	Protocol      Protocol
	TLS           *tls.Config // nil for plain text
	Key           string      // a bearer token, if any
	InFlight      int
	Connections   int // must divide InFlight
	Requests      [][]byte
	// Check reports whether response is the right answer to Requests[request].
	Check func(request int, response []byte) bool
}

// run is the state that the connections of one Run share.
type run struct {
	Target
	atLeast int64
	over    atomic.Bool
	taken   atomic.Int64
	checked atomic.Int64
}

// Run loads the target until the duration has passed and atLeast requests are
// answered, and returns how many were. One failed or wrong answer is an error.
func Run(target Target, duration time.Duration, atLeast int) (int, error) {
	target.InFlight = cmp.Or(target.InFlight, InFlight)
	r := &run{Target: target, atLeast: int64(atLeast)}
	defer time.AfterFunc(duration, func() { r.over.Store(true) }).Stop()
	drive := r.driveHTTP2
	if target.Protocol == HTTP1 {
		drive = r.driveHTTP1
	}
	group, failed := errgroup.WithContext(context.Background())
	for range target.Connections {
		group.Go(func() error {
			conn, err := net.DialTimeout("tcp", target.Address, stallLimit)
			if err != nil {
				return err
			}
			defer conn.Close()
			defer context.AfterFunc(failed, func() { conn.Close() })()
			if err := conn.SetDeadline(time.Now().Add(duration + stallLimit)); err != nil {
				return err
			}
			if target.TLS != nil {
				return drive(tls.Client(conn, target.TLS))
			}
			return drive(conn)
		})
	}
	err := group.Wait()
	return int(r.checked.Load()), err
}

func (r *run) finished() bool { return r.over.Load() && r.taken.Load() >= r.atLeast }

func (r *run) take() (request int) { return int(r.taken.Add(1)-1) % len(r.Requests) }

func (r *run) check(request int, response []byte) error {
	if !r.Check(request, response) {
		return fmt.Errorf("wrong answer %.300q to %.300q", response, r.Requests[request])
	}
	r.checked.Add(1)
	return nil
}
