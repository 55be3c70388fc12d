package events

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolgate/toolgate/engine"
)

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

var (
	quiet  = slog.New(slog.DiscardHandler)
	sample = &Event{
		Time: time.Now(), DecisionID: "74e2c7a1b3d9480f74e2c7a1b3d9480f", Policy: "support", PolicyVersion: "5f2c9a1b3d94", Tool: "pay\xff\n",
		Reason: `denied by rule "cap payment amount"`, ReasonCode: "rule_matched", RuleLabel: "cap payment amount", RiskFactors: []string{"money", "argument:$.cents"},
	}
)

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
		log := NewLog(writerFunc(func(p []byte) (int, error) { written <- string(p); return len(p), nil }), quiet)
		defer log.Close(t.Context())
		start := time.Now()
		log.Record(sample)
		if decisions, _, _ := tally(<-written); decisions != 1 || time.Since(start) > time.Second {
			t.Errorf("%d decisions after %v", decisions, time.Since(start))
		}
	})
}

func TestOverloadIsCountedAndMarked(t *testing.T) {
	var out bytes.Buffer
	stalled := make(chan struct{})
	log := NewLog(writerFunc(func(p []byte) (int, error) { <-stalled; return out.Write(p) }), quiet)
	big := *sample
	big.Reason = strings.Repeat("x", 64<<10)
	total := 3 * maxQueueBytes / big.size()
	for range total {
		log.Record(&big)
	}
	close(stalled)
	if err := log.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if decisions, lost, torn := tally(out.String()); lost == 0 || uint64(lost) != log.Lost() || decisions+lost != total || torn > 0 {
		t.Errorf("of %d: %d written, %d marked, %d counted, %d torn", total, decisions, lost, log.Lost(), torn)
	}
}

func TestAFullDiskIsCountedAndMarked(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		freed := time.Now().Add(time.Second)
		log := NewLog(writerFunc(func(p []byte) (int, error) {
			if room := len(sample.appendLine(nil)) + 20 - out.Len(); time.Now().Before(freed) && len(p) > room {
				out.Write(p[:room])
				return room, errors.New("no space left on device")
			}
			return out.Write(p)
		}), quiet)
		for range 3 {
			log.Record(sample)
		}
		time.Sleep(2 * time.Second)
		log.Record(sample)
		if err := log.Close(t.Context()); err != nil {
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
			log := NewLog(writerFunc(func([]byte) (int, error) { time.Sleep(delay); return 0, os.ErrClosed }), quiet)
			log.Record(sample)
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if log.Close(ctx) == nil {
				t.Errorf("a loss after %v went unreported", delay)
			}
			cancel()
			<-log.done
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

func BenchmarkAppendLine(b *testing.B) {
	var line []byte
	event, call := *sample, engine.Call{Tool: "pay", Arguments: `{"account":"acct_1042","amount_cents":250000,"memo":"refund for a damaged parcel","password":"hunter2"}`}
	for b.Loop() {
		event.Arguments = ArgumentsOf(call, nil)
		line = event.appendLine(line[:0])
	}
}

func TestLargeArgumentsDoNotCrowdOutEvents(t *testing.T) {
	var out bytes.Buffer
	stalled := make(chan struct{})
	log := NewLog(writerFunc(func(p []byte) (int, error) { <-stalled; return out.Write(p) }), quiet)
	call := engine.Call{Tool: "pay", Arguments: `{"password":"hunter2","text":"` + strings.Repeat("é", 1<<19) + `"}`}
	const total = 3 * maxQueueBytes >> 20
	for range total {
		log.Record(&Event{Arguments: ArgumentsOf(call, nil)})
	}
	close(stalled)
	if err := log.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if decisions, _, _ := tally(out.String()); decisions != total || out.Len() > total*(maxArgumentsBytes+300) || strings.Contains(out.String(), "hunter2") {
		t.Errorf("%d of %d decisions, in %d bytes: %.200s", decisions, total, out.Len(), &out)
	}
}
