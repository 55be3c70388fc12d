package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/toolgate/toolgate/engine"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

// requestFields finds a field of DecideRequest under either of its JSON names.
var requestFields = sync.OnceValue(func() map[string]protoreflect.FieldDescriptor {
	byName := map[string]protoreflect.FieldDescriptor{}
	fields := new(toolgatev1.DecideRequest).ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		byName[field.TextName()], byName[field.JSONName()] = field, field
	}
	return byName
})

type jsonReader struct {
	decoder  jsontext.Decoder
	input    bytes.Buffer
	data     []byte
	recorded bool
	record   *Record // nil unless the caller wants one
}

var jsonReaders = sync.Pool{New: func() any { return new(jsonReader) }}

// Duplicate keys and bad UTF-8 in `arguments` must reach the engine, to be denied.
var passThrough = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func readJSON(data []byte, recorded bool, read func(*jsonReader) error) error {
	r := jsonReaders.Get().(*jsonReader)
	defer jsonReaders.Put(r)
	r.data, r.recorded = bytes.TrimPrefix(data, []byte("\uFEFF")), recorded
	r.input = *bytes.NewBuffer(r.data)
	r.decoder.Reset(&r.input, passThrough...)

	err := read(r)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		// The error's own text has the path, which may be as long as the message.
		return fmt.Errorf("invalid JSON at byte %d: %s", syntax.ByteOffset+1, pipeline.Clip(syntax.Err.Error()))
	}
	switch {
	case errors.Is(err, errBatchFull):
		return nil
	case errors.Is(err, io.EOF):
		return errors.New("expected a JSON object, found nothing")
	case err == nil && len(bytes.TrimSpace(r.data[r.decoder.InputOffset():])) > 0:
		return errors.New("there is more text after the JSON object")
	}
	return err
}

// each reads an object or a list, and has item read each member or element.
func (r *jsonReader) each(open jsontext.Kind, expected string, item func() error) error {
	token, err := r.decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != open {
		return errors.New("expected " + expected)
	}
	for kind := r.decoder.PeekKind(); kind != '}' && kind != ']'; kind = r.decoder.PeekKind() {
		if err := item(); err != nil {
			return err
		}
	}
	_, err = r.decoder.ReadToken()
	return err
}

var errBatchFull = errors.New("the batch is full")

func (r *jsonReader) batch(batch *Batch) error {
	seen := false
	return r.each('{', "a JSON object", func() error {
		name, err := r.text()
		if err != nil {
			return err
		}
		if string(name) != "requests" || seen {
			return fmt.Errorf("unexpected field %q: a batch has one field, requests", pipeline.Clip(string(name)))
		}
		if seen = true; r.decoder.PeekKind() == 'n' {
			return r.decoder.SkipValue()
		}
		return r.each('[', "a list in requests", func() error {
			request := batch.add()
			if request == nil {
				return errBatchFull
			}
			if err := r.request(request); err != nil {
				return fmt.Errorf("requests[%d]: %w", len(batch.Requests)-1, err)
			}
			return nil
		})
	})
}

func (r *jsonReader) request(request *pipeline.Request) error {
	var seen [fieldCostCents + 1]bool
	var arguments, strayObject string
	err := r.each('{', "a JSON object", func() error {
		name, err := r.text()
		if err != nil {
			return err
		}
		if r.record != nil {
			if known, err := r.recordField(name); known {
				return err
			}
		}
		field, known := requestFields()[string(name)]
		if !known {
			isObject, err := r.unknownField(string(name))
			if isObject {
				strayObject = string(name)
			}
			return err
		}
		if seen[field.Number()] {
			return fmt.Errorf("the field %s is given twice", field.Name())
		}
		seen[field.Number()] = true
		switch {
		case r.decoder.PeekKind() == 'n':
			return r.decoder.SkipValue()
		case field.Number() == fieldArguments:
			arguments, err = r.arguments(request)
			return err
		default:
			return r.scalar(request, field)
		}
	})
	if err != nil {
		return err
	}
	if strayObject != "" && !seen[fieldArguments] && !seen[fieldArgumentsJSON] {
		return fmt.Errorf("there is an object in %q but no arguments: rename it, or add \"arguments\": {}", pipeline.Clip(strayObject))
	}
	if arguments != "" {
		setStructArguments(request, arguments)
	}
	return nil
}

// unknownField refuses a field, since a misspelt `arguments` would be decided
// as a call with none. In a recorded call, it passes over a field that is no
// misspelling, and reports whether that holds an object, plainly or as text.
func (r *jsonReader) unknownField(name string) (isObject bool, err error) {
	for known, field := range requestFields() {
		if strings.EqualFold(name, known) {
			return false, fmt.Errorf("unknown field %q: did you mean %s?", name, field.Name())
		}
	}
	if !r.recorded {
		return false, fmt.Errorf("unknown field %q: a call has tool_name, arguments or arguments_json, "+
			"surface, policy, agent_id, run_id, approval_token and cost_cents", pipeline.Clip(name))
	}
	value, err := r.decoder.ReadValue()
	return bytes.HasPrefix(bytes.TrimPrefix(value, []byte(`"`)), []byte("{")), err
}

// arguments returns the next value exactly as it is written.
func (r *jsonReader) arguments(request *pipeline.Request) (string, error) {
	start, depth := r.decoder.InputOffset(), r.decoder.StackDepth()
	for {
		token, err := r.decoder.ReadToken()
		if err != nil {
			return "", err
		}
		if token.Kind() == '0' && !r.recorded {
			number, err := token.Float()
			if err != nil {
				number = math.Inf(1)
			}
			checkStructNumber(request, number)
		}
		if r.decoder.StackDepth() == depth {
			return string(bytes.TrimLeft(r.data[start:r.decoder.InputOffset()], ": \t\r\n")), nil
		}
	}
}

func (r *jsonReader) scalar(request *pipeline.Request, field protoreflect.FieldDescriptor) error {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return err
	}
	text, isString := []byte(value), value.Kind() == '"'
	if isString {
		var short [256]byte
		if text, err = jsontext.AppendUnquote(short[:0], value); err != nil {
			return refuseBadText(request, field)
		}
	}
	switch number := field.Number(); {
	case number == fieldSurface:
		setSurface(request, parseSurface(string(text)))
	case number == fieldCostCents:
		cents, err := parseCents(string(text))
		request.CostCents = &cents
		return err
	case isString:
		*stringField(request, number) = string(text)
	case number == fieldArgumentsJSON:
		request.Refuse(engine.CodeInvalidArguments, "arguments_json must be a string of JSON text: send an object in arguments")
	default:
		return fmt.Errorf("%s must be a string", field.Name())
	}
	return nil
}

var badTextCodes = map[protowire.Number]string{
	fieldToolName:      engine.CodeInvalidToolName,
	fieldArgumentsJSON: engine.CodeInvalidArguments,
}

func refuseBadText(request *pipeline.Request, field protoreflect.FieldDescriptor) error {
	reason := field.TextName() + " is not valid UTF-8"
	code, isBadCall := badTextCodes[field.Number()]
	if !isBadCall {
		return errors.New(reason)
	}
	request.Refuse(code, reason)
	return nil
}

// parseSurface reads an enum's name or number, or the name that policies and
// the decision log use. Anything else gives a value that is no surface.
func parseSurface(text string) toolgatev1.Surface {
	if number, ok := toolgatev1.Surface_value["SURFACE_"+strings.TrimPrefix(strings.ToUpper(text), "SURFACE_")]; ok {
		return toolgatev1.Surface(number)
	}
	if number, err := strconv.ParseInt(text, 10, 32); err == nil {
		return toolgatev1.Surface(number)
	}
	return -1
}

func parseCents(text string) (int64, error) {
	if cents, err := strconv.ParseInt(text, 10, 64); err == nil {
		return cents, nil
	}
	// Many encoders write 100 as 100.0.
	if cents, err := strconv.ParseFloat(text, 64); err == nil && cents == math.Trunc(cents) && math.Abs(cents) < 1<<53 {
		return int64(cents), nil
	}
	return 0, errors.New("cost_cents must be a whole number of at most 64 bits")
}
