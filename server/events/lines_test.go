package events

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolgate/toolgate/store/storetest"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

var (
	sample = Event{
		Time: time.Now(), DecisionID: "74e2c7a1b3d9480f74e2c7a1b3d9480f", Policy: "support", PolicyVersion: "5f2c9a1b3d94", Tool: "pay\xff\n",
		Reason: `denied by rule "cap payment amount"`, ReasonCode: "rule_matched", RuleLabel: "cap payment amount", RiskFactors: []string{"money", "argument:$.cents"},
	}
)

func openLines(t *testing.T, write writerFunc) testLog {
	return open(t, storetest.Bolt(t), Config{Lines: write})
}

// tally counts a log's decisions, the losses that it marks, and its lines that are not JSON.
func tally(log string) (decisions, lost, torn int) {
	for line := range strings.Lines(log) {
		var entry struct {
			Type string
			Lost int
		}
		if json.Unmarshal([]byte(line), &entry) != nil {
			torn++
		} else if lost += entry.Lost; entry.Type == "decision" {
			decisions++
		}
	}
	return decisions, lost, torn
}

func TestAnEventIsWrittenWithinASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		written := make(chan string, 1)
		log := openLines(t, func(p []byte) (int, error) { written <- string(p); return len(p), nil })
		start := time.Now()
		log.record(sample)
		if decisions, _, _ := tally(<-written); decisions != 1 || time.Since(start) > time.Second {
			t.Errorf("%d decisions after %v", decisions, time.Since(start))
		}
	})
}

func TestOverloadIsCountedAndMarked(t *testing.T) {
	var out bytes.Buffer
	stalled := make(chan struct{})
	log := openLines(t, func(p []byte) (int, error) { <-stalled; return out.Write(p) })
	big := sample
	big.Arguments = `{"a":"` + strings.Repeat("x ", 2000) + `"}`
	total := 2 * lineBacklogBytes / 4000
	for range total {
		log.record(big)
	}
	if log.Flush(t.Context()); log.writer.storedEvents.Load() != int64(total) {
		t.Errorf("the stalled log has kept events from the store: it has %d of %d", log.writer.storedEvents.Load(), total)
	}
	close(stalled)
	if err := log.close(); err != nil {
		t.Fatal(err)
	}
	counted, _ := log.lines.backlog.state()
	if decisions, lost, torn := tally(out.String()); lost == 0 || int64(lost) != counted || decisions+lost != total || torn > 0 {
		t.Errorf("of %d: %d written, %d marked, %d counted, %d torn", total, decisions, lost, counted, torn)
	}
}

func TestAFullDiskIsCountedAndMarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		freed := time.Now().Add(time.Second)
		log := openLines(t, func(p []byte) (int, error) {
			if room := bytes.IndexByte(p, '\n') + 20 - out.Len(); time.Now().Before(freed) && len(p) > room {
				room = max(room, 0)
				out.Write(p[:room])
				return room, errors.New("no space left on device")
			}
			return out.Write(p)
		})
		for range 3 {
			log.record(sample)
		}
		time.Sleep(2 * time.Second)
		log.record(sample)
		if err := log.close(); err != nil {
			t.Fatal(err)
		}
		if decisions, lost, torn := tally(out.String()); decisions != 2 || lost != 2 || torn != 1 {
			t.Errorf("%d written, %d marked, %d torn:\n%s", decisions, lost, torn, &out)
		}
	})
}

func TestCloseReportsAWriterThatIsStuckOrBroken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, delay := range []time.Duration{0, time.Minute} {
			log := Open(Config{Store: storetest.Bolt(t), Logger: quiet, Lines: writerFunc(func([]byte) (int, error) { time.Sleep(delay); return 0, os.ErrClosed })})
			log.Record(new(sample), nil)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if log.Close(ctx) == nil {
				t.Errorf("a loss after %v went unreported", delay)
			}
			cancel()
			<-log.lines.done
		}
	})
}

func TestOpenFileEndsALineThatACrashCut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	for _, text := range []string{"whole\n", "cut", "next\n"} {
		file, err := OpenFile(path)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = file.WriteString(text)
		file.Close()
	}
	if got, _ := os.ReadFile(path); string(got) != "whole\ncut\nnext\n" {
		t.Errorf("got %q", got)
	}
}

func TestLargeArgumentsDoNotCrowdOutEvents(t *testing.T) {
	var out bytes.Buffer
	stalled := make(chan struct{})
	log := openLines(t, func(p []byte) (int, error) { <-stalled; return out.Write(p) })
	call := Event{Tool: "pay", Arguments: `{"password":"hunter2","text":"` + strings.Repeat("é", 1<<19) + `"}`}
	const total = 3 * maxQueueBytes >> 20
	for range total {
		log.record(call)
	}
	close(stalled)
	if err := log.close(); err != nil {
		t.Fatal(err)
	}
	if decisions, _, _ := tally(out.String()); decisions != total || out.Len() > total*(maxArgumentsBytes+300) || strings.Contains(out.String(), "hunter2") {
		t.Errorf("%d of %d decisions, in %d bytes: %.200s", decisions, total, out.Len(), &out)
	}
}

func TestAStalledStoreDoesNotHoldUpTheLog(t *testing.T) {
	written, s := make(chan struct{}, 1), stalledStore{storetest.Bolt(t), make(chan struct{})}
	defer close(s.letGo)
	log := open(t, s, Config{Lines: writerFunc(func(p []byte) (int, error) { signal(written); return len(p), nil })})
	for range 2 {
		log.record(sample)
		<-written
	}
}
