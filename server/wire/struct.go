package wire

import (
	"fmt"
	"math"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/server/pipeline"
)

// The fields of google.protobuf.Value.
const (
	valueNull protowire.Number = iota + 1
	valueNumber
	valueString
	valueBool
	valueStruct
	valueList
)

// structText turns a binary google.protobuf.Struct into JSON text, without
// building it. If that cannot be done exactly, it refuses the request.
func structText(request *pipeline.Request, data []byte) string {
	w := structWriter{request: request}
	w.container(data, "{}", 1)
	if request.Refusal != nil {
		return ""
	}
	return string(w.out)
}

type structWriter struct {
	request *pipeline.Request
	out     []byte
}

// container writes a Struct or a ListValue. Each repeats its field 1.
func (w *structWriter) container(data []byte, brackets string, depth int) {
	if depth > engine.MaxArgumentsDepth {
		w.request.Refuse(engine.CodeTooLarge, fmt.Sprintf("the arguments are nested more than %d levels deep", engine.MaxArgumentsDepth))
		return
	}
	w.out = append(w.out, brackets[0])
	fields := protoFields{rest: data}
	for first := true; w.request.Refusal == nil && fields.next(); first = false {
		if !first {
			w.out = append(w.out, ',')
		}
		switch {
		case !fields.is(1, protowire.BytesType):
			w.malformed()
		case brackets == "{}":
			w.member(fields.bytes, depth)
		default:
			w.value(fields.bytes, depth)
		}
		if len(w.out) > engine.MaxArgumentsBytes {
			w.request.Refuse(engine.CodeTooLarge, fmt.Sprintf("the arguments are over %d MiB as JSON", engine.MaxArgumentsBytes>>20))
		}
	}
	if fields.err != nil {
		w.malformed()
	}
	w.out = append(w.out, brackets[1])
}

func (w *structWriter) member(entry []byte, depth int) {
	var key, value []byte
	fields := protoFields{rest: entry}
	for fields.next() {
		switch {
		case fields.is(1, protowire.BytesType) && key == nil:
			key = fields.bytes
		case fields.is(2, protowire.BytesType) && value == nil:
			value = fields.bytes
		default:
			w.malformed()
		}
	}
	if fields.err != nil {
		w.malformed()
	}
	w.text(key)
	w.out = append(w.out, ':')
	w.value(value, depth)
}

func (w *structWriter) value(data []byte, depth int) {
	field := protoFields{rest: data}
	switch {
	case !field.next() || len(field.rest) > 0:
		w.malformed()
	case field.is(valueNull, protowire.VarintType):
		w.out = append(w.out, "null"...)
	case field.is(valueNumber, protowire.Fixed64Type):
		number := math.Float64frombits(field.scalar)
		if checkStructNumber(w.request, number); w.request.Refusal == nil {
			w.out = jsontext.AppendFloat(w.out, number, 64)
		}
	case field.is(valueString, protowire.BytesType):
		w.text(field.bytes)
	case field.is(valueBool, protowire.VarintType):
		w.out = strconv.AppendBool(w.out, field.scalar != 0)
	case field.is(valueStruct, protowire.BytesType):
		w.container(field.bytes, "{}", depth+1)
	case field.is(valueList, protowire.BytesType):
		w.container(field.bytes, "[]", depth+1)
	default:
		w.malformed()
	}
}

func (w *structWriter) text(text []byte) {
	var err error
	if w.out, err = jsontext.AppendQuote(w.out, text); err != nil {
		w.request.Refuse(engine.CodeInvalidArguments, "arguments has a string that is not valid UTF-8")
	}
}

func (w *structWriter) malformed() {
	w.request.Refuse(engine.CodeInvalidArguments, "arguments is not a well-formed Struct: each value needs exactly one kind")
}
