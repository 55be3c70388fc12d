package events

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// lineBatchBytes is how much is gathered for one write.
	lineBatchBytes = 128 << 10
	// lineBacklogBytes is how much may wait for a slow decision log before events are lost.
	lineBacklogBytes = 16 << 20
)

// lineWriter writes the decision log.
type lineWriter struct {
	backlog    *backlog
	stop, done chan struct{}

	// The rest belongs to its goroutine.
	out     io.Writer
	logger  *slog.Logger
	torn    bool // the output ends in the middle of a line
	failing bool
	block   unpacked
	lines   []byte
}

func startLineWriter(out io.Writer, logger *slog.Logger) *lineWriter {
	w := &lineWriter{
		backlog: newBacklog(lineBacklogBytes, lineBatchBytes), stop: make(chan struct{}), done: make(chan struct{}), out: out, logger: logger,
	}
	go w.run()
	return w
}

func (w *lineWriter) run() {
	defer close(w.done)
	for {
		select {
		case <-w.backlog.wake:
			w.writeWaiting()
		case <-w.stop:
			w.writeWaiting()
			w.writeWaiting() // The mark of what that has lost.
			return
		}
	}
}

func (w *lineWriter) close(ctx context.Context) error {
	close(w.stop)
	select {
	case <-w.done:
	case <-ctx.Done():
		return fmt.Errorf("the decision log is not taking writes, so its last decisions are lost: %w", ctx.Err())
	}
	if _, missing := w.backlog.state(); missing > 0 {
		return fmt.Errorf("the decision log cannot be written: its last %d decisions are lost", missing)
	}
	return nil
}

func (w *lineWriter) writeWaiting() {
	blocks, _ := w.backlog.waiting()
	var e Event
	for i, b := range blocks {
		_ = w.block.read(b.data) // This process packed it.
		for n := range w.block.rows {
			w.block.fill(&e, &w.block.rows[n])
			w.lines = e.AppendLine(w.lines)
		}
		if b.lost > 0 { // A mark is written alone, since it is not lost as a decision is.
			if w.write() > 0 {
				w.backlog.unmark(b.lost)
			} else {
				w.logger.Warn("the decision log has lost decisions", "lost", b.lost)
			}
		} else if len(w.lines) >= lineBatchBytes || i == len(blocks)-1 || blocks[i+1].lost > 0 {
			if unwritten := w.write(); unwritten > 0 {
				w.backlog.lose(unwritten)
			}
		}
		w.backlog.remove(1)
	}
}

// write writes w.lines and returns how many of them did not get out whole.
func (w *lineWriter) write() (unwritten int64) {
	lines := w.lines
	w.lines = lines[:0]

	var n int
	var err error
	if w.torn {
		_, err = io.WriteString(w.out, "\n")
	}
	if err == nil {
		n, err = w.out.Write(lines)
		w.torn = n > 0 && lines[n-1] != '\n'
	}
	if err != nil && !w.failing {
		w.logger.Error("cannot write the decision log", "error", err)
	}
	w.failing = err != nil
	return int64(bytes.Count(lines[n:], []byte("\n")))
}

// AppendLine appends a masked event as a line of the decision log, without its empty fields.
func (e *Event) AppendLine(line []byte) []byte {
	line = e.Time.UTC().AppendFormat(append(line, `{"time":"`...), time.RFC3339Nano)
	if e.Lost > 0 {
		return append(strconv.AppendInt(append(line, `","type":"loss","lost":`...), e.Lost, 10), "}\n"...)
	}
	line = append(line, `","type":"decision"`...)
	line = appendField(line, `,"decision_id":`, e.DecisionID)
	line = appendField(line, `,"policy":`, e.Policy)
	line = appendField(line, `,"policy_version":`, e.PolicyVersion)
	line = appendField(line, `,"key_id":`, e.KeyID)
	line = appendField(line, `,"key_name":`, e.KeyName)
	line = appendField(line, `,"agent_id":`, e.AgentID)
	line = appendField(line, `,"run_id":`, e.RunID)
	line = appendField(line, `,"tool_name":`, e.Tool)
	line = appendField(line, `,"surface":`, e.Surface.String())
	line = appendField(line, `,"verdict":`, e.Verdict.String())
	if e.Shadowed {
		line = appendField(line, `,"shadow_verdict":`, e.ShadowVerdict.String())
	}
	line = appendField(line, `,"reason_code":`, e.ReasonCode)
	line = appendField(line, `,"reason":`, e.Reason)
	line = appendField(line, `,"rule_label":`, e.RuleLabel)
	if len(e.RiskFactors) > 0 {
		before := `,"risk_factors":[`
		for _, factor := range e.RiskFactors {
			line, _ = jsontext.AppendQuote(append(line, before...), factor)
			before = ","
		}
		line = append(line, ']')
	}
	line = appendField(line, `,"approval_id":`, e.ApprovalID)
	if e.HasCost {
		line = strconv.AppendInt(append(line, `,"cost_cents":`...), e.CostCents, 10)
	}
	if line = appendField(line, `,"arguments_json":`, e.Arguments); e.Masked {
		line = append(line, `,"arguments_masked":true`...)
	}
	if e.Truncated {
		line = append(line, `,"arguments_truncated":true`...)
	}
	return append(line, "}\n"...)
}

func appendField(line []byte, key, value string) []byte {
	if value == "" {
		return line
	}
	// The only error is invalid UTF-8, which is written as U+FFFD.
	line, _ = jsontext.AppendQuote(append(line, key...), value)
	return line
}
