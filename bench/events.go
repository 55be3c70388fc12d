package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"time"
)

// adminKey is that of every Toolgate that is started here.
const adminKey = "admin-key-of-the-benchmarks"

// redis starts a Redis that keeps nothing on disk, and returns its URL. It shares
// the servers' core, and its own CPU time is in no row.
func (f *fleet) redis() string {
	address := f.address()
	host, port, _ := net.SplitHostPort(address)
	f.start("redis-server", address, nil, "--bind", host, "--port", port, "--save", "")
	return "redis://" + address
}

// unstored says, for each server of the routes that has not stored an event for
// every decision, how many it lacks. A server that sheds events would look cheap.
func unstored(routes []*route) (map[*server]string, error) {
	made, faults := map[*server]int{}, map[*server]string{}
	for _, r := range routes {
		made[r.server] += r.answered * r.decisions
	}
	time.Sleep(time.Second) // An event may wait that long.
	for s, decisions := range made {
		stored, err := s.storedEvents()
		if err != nil {
			return nil, err
		}
		if stored < decisions {
			faults[s] = fmt.Sprintf("%s of %s events are not stored", thousands(decisions-stored), thousands(decisions))
		}
	}
	return faults, nil
}

var storedEventsLine = regexp.MustCompile(`(?m)^toolgate_events_stored_total (\S+)$`)

func (s *server) storedEvents() (int, error) {
	response, err := (&http.Client{Timeout: time.Minute}).Get("http://" + s.address + "/metrics") //nolint:noctx // It has a timeout.
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err
	}
	match := storedEventsLine.FindSubmatch(metrics)
	if match == nil {
		return 0, fmt.Errorf("the metrics do not count stored events: %.200s", metrics)
	}
	stored, err := strconv.ParseFloat(string(match[1]), 64)
	return int(stored), err
}
