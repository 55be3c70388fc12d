package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// Calls are decided in batches of about this size.
const batchBytes = 256 << 10

// decideFile streams --calls through answer. A bad line is reported, and the rest go on.
func (o *decideOptions) decideFile(cmd *cobra.Command, answer func([]call) error, printer *decisionPrinter) error {
	name, in := "standard input", cmd.InOrStdin()
	if o.calls != "-" {
		file, err := os.Open(o.calls)
		if err != nil {
			return err
		}
		defer file.Close()
		name, in = o.calls, file
	}
	lines := bufio.NewReaderSize(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), batchBytes)

	var batch []call
	var line []byte
	for number, size, atEnd := 1, 0, false; !atEnd; number++ {
		var err error
		line, err = readLine(lines, line[:0])
		if atEnd = errors.Is(err, io.EOF); err != nil && !atEnd {
			return fmt.Errorf("%s:%d: %w", name, number, err)
		}
		var fault error
		if len(line) > wire.MaxMessageBytes || len(bytes.TrimSpace(line)) > 0 {
			next := call{line: number, request: o.base}
			if fault = readCall(line, &next.request); fault == nil {
				batch, size = append(batch, next), size+len(line)
			}
		}
		// Answer before any read that may wait, so that a program can converse through a pipe.
		due := fault != nil || size >= batchBytes || len(batch) == wire.MaxBatchCalls || !hasLine(lines)
		if due && len(batch) > 0 {
			if err := answer(batch); err != nil {
				return err
			}
			batch, size = batch[:0], 0
		}
		if fault != nil {
			printLine(cmd.ErrOrStderr(), "toolgate: %s:%d: %v", name, number, fault)
			if err := printer.printBadLine(number, fault); err != nil {
				return err
			}
		}
	}
	printer.printSummary(cmd.ErrOrStderr())
	return nil
}

// readLine appends the next line to line. Of one that is too long for a
// message it keeps only enough to show that.
func readLine(lines *bufio.Reader, line []byte) ([]byte, error) {
	for {
		part, err := lines.ReadSlice('\n')
		if len(line) <= wire.MaxMessageBytes {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

func hasLine(lines *bufio.Reader) bool {
	waiting, _ := lines.Peek(lines.Buffered())
	return bytes.IndexByte(waiting, '\n') >= 0
}

// readCall fails on a line that could not be sent to a server, so that a file
// gets the same answers offline and online.
func readCall(line []byte, request *pipeline.Request) error {
	if len(line) > wire.MaxMessageBytes {
		return fmt.Errorf("the line is longer than %d MiB", wire.MaxMessageBytes>>20)
	}
	if !utf8.Valid(line) {
		return errors.New("the line is not UTF-8: save the file as UTF-8")
	}
	if err := wire.ReadRecordedCall(line, request); err != nil {
		return err
	}
	switch {
	case request.Refusal != nil:
		return errors.New(request.Refusal.Reason)
	case request.Tool == "" && !bytes.Contains(line, []byte(`"tool_name"`)) && !bytes.Contains(line, []byte(`"toolName"`)):
		return errors.New("the line has no tool_name")
	}
	return nil
}
