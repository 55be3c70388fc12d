package wire

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

// protoFields steps through the fields of one binary message.
type protoFields struct {
	rest []byte
	err  error

	number protowire.Number
	kind   protowire.Type
	bytes  []byte // of a BytesType field
	scalar uint64 // of a VarintType or Fixed64Type field
}

func (f *protoFields) next() bool {
	if len(f.rest) == 0 {
		return false
	}
	var n int
	if f.number, f.kind, n = protowire.ConsumeTag(f.rest); n >= 0 {
		f.rest = f.rest[n:]
		switch f.kind {
		case protowire.BytesType:
			f.bytes, n = protowire.ConsumeBytes(f.rest)
		case protowire.VarintType:
			f.scalar, n = protowire.ConsumeVarint(f.rest)
		case protowire.Fixed64Type:
			f.scalar, n = protowire.ConsumeFixed64(f.rest)
		default:
			n = protowire.ConsumeFieldValue(f.number, f.kind, f.rest)
		}
	}
	if n < 0 {
		f.err = protowire.ParseError(n)
		return false
	}
	f.rest = f.rest[n:]
	return true
}

func (f *protoFields) is(number protowire.Number, kind protowire.Type) bool {
	return f.number == number && f.kind == kind
}

// readProtoRequest decodes a DecideRequest. It leaves the checking of UTF-8 to
// the engine, which answers with a deny. The request shares no memory with data.
func readProtoRequest(data []byte, request *pipeline.Request) error {
	var arguments []byte
	hasArguments := false
	fields := protoFields{rest: data}
	for fields.next() {
		switch text := stringField(request, fields.number); {
		case text != nil && fields.kind == protowire.BytesType:
			*text = string(fields.bytes)
		case fields.is(fieldArguments, protowire.BytesType):
			// The parts of a message field merge as if joined.
			arguments, hasArguments = append(arguments, fields.bytes...), true
		case fields.is(fieldSurface, protowire.VarintType):
			setSurface(request, toolgatev1.Surface(fields.scalar))
		case fields.is(fieldCostCents, protowire.VarintType):
			request.CostCents = new(int64(fields.scalar))
		case fields.number <= fieldCostCents:
			return fmt.Errorf("field %d of DecideRequest has the wrong wire type", fields.number)
		}
	}
	if hasArguments {
		setStructArguments(request, structText(request, arguments))
	}
	return fields.err
}

func readProtoBatch(data []byte, batch *Batch) error {
	const fieldRequests = 1
	count := 0
	for fields := (protoFields{rest: data}); count < MaxBatchCalls && fields.next(); {
		count++
	}
	batch.Requests = make([]pipeline.Request, 0, count)

	fields := protoFields{rest: data}
	for fields.next() {
		if fields.number != fieldRequests {
			continue
		}
		if fields.kind != protowire.BytesType {
			return errors.New("field 1 of DecideBatchRequest has the wrong wire type")
		}
		request := batch.add()
		if request == nil {
			return nil
		}
		if err := readProtoRequest(fields.bytes, request); err != nil {
			return err
		}
	}
	return fields.err
}
