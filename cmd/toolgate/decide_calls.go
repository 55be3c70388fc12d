package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/toolgate/toolgate/server/pipeline"
	"github.com/toolgate/toolgate/server/wire"
)

// readTime reads the time of a line. It is zero if the line has none.
func readTime(text string) (time.Time, error) {
	at, err := parseStamp(text)
	if err != nil && text != "" {
		return at, fmt.Errorf("the time %q is not like 2030-01-31T09:00:00Z", pipeline.Clip(text))
	}
	return at, nil
}

// decideFile streams --calls through answer. A bad line is reported, and the rest go on.
func (o *decideOptions) decideFile(cmd *cobra.Command, answer func([]call) error, printer *decisionPrinter) error {
	file, err := openCalls(cmd, o.calls)
	if err != nil {
		return err
	}
	parse := func(number int, line []byte, c *call) {
		var record wire.Record
		c.line, c.request = number, o.base
		if c.fault = readCall(line, &c.request, &record); c.fault == nil {
			c.request.Time, c.fault = readTime(record.Time)
		}
		c.keyID = record.KeyID
	}
	err = readLines(cmd.Context(), file, parse, func(calls []call) error {
		for len(calls) > 0 {
			good := slices.IndexFunc(calls, func(c call) bool { return c.fault != nil })
			if good < 0 {
				return answer(calls)
			}
			if good > 0 {
				if err := answer(calls[:good]); err != nil {
					return err
				}
			}
			bad := calls[good]
			printLine(cmd.ErrOrStderr(), "toolgate: %s:%d: %v", file.name, bad.line, bad.fault)
			if err := printer.printBadLine(bad.line, bad.fault); err != nil {
				return err
			}
			calls = calls[good+1:]
		}
		return nil
	})
	if err == nil {
		printer.printSummary(cmd.ErrOrStderr())
	}
	return err
}
