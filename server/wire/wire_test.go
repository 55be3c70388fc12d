package wire

import (
	"bytes"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

// fill sets every field but a Struct, so that a field which the proto gains and the codecs lack fails a test.
func fill(message protoreflect.Message) {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		text := protoreflect.ValueOfString(field.TextName() + " \"é\"\n\\")
		switch {
		case field.IsList():
			message.Mutable(field).List().Append(text)
			message.Mutable(field).List().Append(text)
		case field.Message() == nil:
			message.Set(field, map[protoreflect.Kind]protoreflect.Value{
				protoreflect.StringKind: text,
				protoreflect.BoolKind:   protoreflect.ValueOfBool(true),
				protoreflect.EnumKind:   protoreflect.ValueOfEnum(1),
				protoreflect.Int32Kind:  protoreflect.ValueOfInt32(400),
				protoreflect.Int64Kind:  protoreflect.ValueOfInt64(-1<<60 - 1),
			}[field.Kind()])
		case field.Message().Name() != "Struct":
			fill(message.Mutable(field).Message())
		}
	}
}

func TestEveryRequestFieldIsRead(t *testing.T) {
	want := new(toolgatev1.DecideRequest)
	fill(want.ProtoReflect())
	for name, c := range map[string]struct {
		marshal   func(proto.Message) ([]byte, error)
		unmarshal func([]byte, any) error
	}{
		"binary":     {proto.Marshal, Proto{}.Unmarshal},
		"camel case": {protojson.Marshal, JSON("json").Unmarshal},
		"snake case": {protojson.MarshalOptions{UseProtoNames: true, UseEnumNumbers: true, Multiline: true}.Marshal, JSON("json").Unmarshal},
	} {
		data, _ := c.marshal(&toolgatev1.DecideBatchRequest{Requests: []*toolgatev1.DecideRequest{{}, want}})
		var batch Batch
		if err := c.unmarshal(data, &batch); err != nil || len(batch.Requests) != 2 {
			t.Fatalf("%s: %d requests, %v", name, len(batch.Requests), err)
		}
		clear(data) // The transports reuse their buffers.
		if got := Message(&batch.Requests[1]); !proto.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestEveryResponseFieldIsWritten(t *testing.T) {
	full := new(toolgatev1.DecideResponse)
	fill(full.ProtoReflect())
	batch := &toolgatev1.DecideBatchResponse{Responses: []*toolgatev1.DecideResponse{full, {Allowed: true}}}
	ours, _ := JSON("json").Marshal(batch)
	stock, _ := protojson.Marshal(batch)
	var got, want any
	if json.Unmarshal(ours, &got) != nil || json.Unmarshal(stock, &want) != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %s\nwant %s", ours, stock)
	}

	full.Reason, full.RiskFactors = strings.Repeat("long ", 5000), []string{"", "a"}
	ours, _ = Proto{}.Marshal(batch)
	if stock, _ = proto.Marshal(batch); !bytes.Equal(ours, stock) {
		t.Errorf("got  %.300q\nwant %.300q", ours, stock)
	}
}

// agree holds a request that was accepted against what the protobuf runtime reads in the same bytes.
func agree(t *testing.T, request *pipeline.Request, stock *toolgatev1.DecideRequest) {
	got := Message(request)
	if stock.GetArguments() != nil {
		got.Arguments = new(structpb.Struct)
		if protojson.Unmarshal([]byte(got.GetArgumentsJson()), got.GetArguments()) != nil {
			// Only a duplicate key may explain this. The engine denies those.
			if !json.Valid([]byte(got.GetArgumentsJson())) {
				t.Errorf("not JSON: %s", got.GetArgumentsJson())
			}
			return
		}
		got.ArgumentsJson = ""
	}
	if stock.GetSurface() == toolgatev1.Surface_SURFACE_RESPONSE {
		stock.Surface = toolgatev1.Surface_SURFACE_UNSPECIFIED
	}
	if !proto.Equal(got, stock) {
		t.Errorf("got %v, want %v", got, stock)
	}
}

const seedRequest = `{"tool_name":"a","surface":2,"cost_cents":3,"arguments":{"":[null,true,false,-0.5,1e-9,"é\n",[],{}],"b":{"c":12}}}`

func FuzzProtoRequest(f *testing.F) {
	seed := new(toolgatev1.DecideRequest)
	if err := protojson.Unmarshal([]byte(seedRequest), seed); err != nil {
		f.Fatal(err)
	}
	data, _ := proto.Marshal(seed)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var request pipeline.Request
		stock := new(toolgatev1.DecideRequest)
		err := Proto{}.Unmarshal(data, &request)
		if (proto.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(data, stock) == nil && err == nil && request.Refusal == nil {
			agree(t, &request, stock)
		}
	})
}

func FuzzJSONRequest(f *testing.F) {
	f.Add([]byte(seedRequest))
	f.Fuzz(func(t *testing.T, data []byte) {
		var request pipeline.Request
		stock := new(toolgatev1.DecideRequest)
		err := JSON("json").Unmarshal(data, &request)
		if protojson.Unmarshal(data, stock) == nil && err == nil && request.Refusal == nil {
			agree(t, &request, stock)
		}
	})
}
