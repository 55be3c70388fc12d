package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// Lines are read in batches of about this size.
const batchBytes = 256 << 10

// callsFile is a file of JSON lines, or standard input.
type callsFile struct {
	name string
	in   io.ReadCloser
}

func openCalls(cmd *cobra.Command, path string) (*callsFile, error) {
	if path == "-" {
		return &callsFile{"standard input", io.NopCloser(cmd.InOrStdin())}, nil
	}
	file, err := os.Open(path)
	return &callsFile{path, file}, err
}

// lineBatch is some lines that are not blank, and then what was read from them.
type lineBatch[Item any] struct {
	text          []byte
	ends, numbers []int
	items         []Item
	parsed        sync.WaitGroup
}

// readLines has parse read each line that is not blank, on several cores, and
// hands the results to take in order. They last until take returns. A batch is
// handed over before any read that may wait, so that a program can converse through a pipe.
func readLines[Item any](ctx context.Context, file *callsFile, parse func(number int, line []byte, item *Item), take func([]Item) error) error {
	defer file.in.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	const mostAhead = 8 // A batch may hold a line of 16 MiB.
	ahead := min(2*runtime.GOMAXPROCS(0), mostAhead)
	batches, spare := make(chan *lineBatch[Item], ahead), make(chan *lineBatch[Item], ahead)
	for range ahead {
		spare <- new(lineBatch[Item])
	}
	var readErr error
	go func() {
		defer close(batches)
		lines := bufio.NewReaderSize(transform.NewReader(file.in, unicode.BOMOverride(transform.Nop)), batchBytes)
		for number := 0; readErr == nil; {
			select {
			case batch := <-spare:
				if readErr = batch.fill(lines, &number); readErr != nil {
					readErr = fmt.Errorf("%s:%d: %w", file.name, number, readErr)
				}
				batch.parsed.Go(func() { batch.parse(parse) })
				batches <- batch
			case <-ctx.Done():
				readErr = ctx.Err()
			}
		}
	}()
	for batch := range batches {
		batch.parsed.Wait()
		if err := take(batch.items); err != nil {
			return err
		}
		spare <- batch
	}
	if errors.Is(readErr, io.EOF) {
		return nil
	}
	return readErr
}

func (b *lineBatch[Item]) fill(lines *bufio.Reader, number *int) (err error) {
	b.text, b.ends, b.numbers = b.text[:0], b.ends[:0], b.numbers[:0]
	for {
		start := len(b.text)
		*number++
		b.text, err = readLine(lines, b.text)
		whole := err == nil || errors.Is(err, io.EOF)
		if line := b.text[start:]; whole && (len(line) > wire.MaxMessageBytes || len(bytes.TrimSpace(line)) > 0) {
			b.ends, b.numbers = append(b.ends, len(b.text)), append(b.numbers, *number)
		} else {
			b.text = b.text[:start]
		}
		if err != nil || len(b.text) >= batchBytes || len(b.ends) == wire.MaxBatchCalls || !hasLine(lines) {
			return err
		}
	}
}

func (b *lineBatch[Item]) parse(parse func(int, []byte, *Item)) {
	b.items = append(b.items[:0], make([]Item, len(b.ends))...)
	start := 0
	for i, end := range b.ends {
		parse(b.numbers[i], b.text[start:end], &b.items[i])
		start = end
	}
}

// readLine appends the next line to text. Of one that is too long for a
// message it keeps only enough to show that.
func readLine(lines *bufio.Reader, text []byte) ([]byte, error) {
	for start := len(text); ; {
		part, err := lines.ReadSlice('\n')
		if len(text)-start <= wire.MaxMessageBytes {
			text = append(text, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return text, err
		}
	}
}

func hasLine(lines *bufio.Reader) bool {
	waiting, _ := lines.Peek(lines.Buffered())
	return bytes.IndexByte(waiting, '\n') >= 0
}

var errNoToolName = errors.New("the line has no tool_name")

// readCall fails on a line that could not be sent to a server, so that a file
// gets the same answers offline and online. The record may be nil.
func readCall(line []byte, request *pipeline.Request, record *wire.Record) error {
	if len(line) > wire.MaxMessageBytes {
		return fmt.Errorf("the line is longer than %d MiB", wire.MaxMessageBytes>>20)
	}
	if !utf8.Valid(line) {
		return errors.New("the line is not UTF-8: save the file as UTF-8")
	}
	if err := wire.ReadRecord(line, request, record); err != nil {
		return err
	}
	switch {
	case request.Refusal != nil:
		return errors.New(request.Refusal.Reason)
	case request.Tool == "" && !bytes.Contains(line, []byte(`"tool_name"`)) && !bytes.Contains(line, []byte(`"toolName"`)):
		return errNoToolName
	}
	return nil
}
