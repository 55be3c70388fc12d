// Package wire holds the codecs of the API.
//
// Decision requests are read straight into a pipeline.Request, because the
// stock decoders would lose what a firewall must see. They fail a whole batch or
// stream on one bad byte, round numbers, drop misspelt JSON fields, and build
// hundreds of megabytes from a hostile 16 MiB message. Other messages take the stock path.
package wire

import (
	"bytes"
	"fmt"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/server/pipeline"
)

// Limits on a message.
const (
	MaxMessageBytes = 16 << 20
	MaxBatchCalls   = 1000
)

// Batch is a decoded DecideBatchRequest.
type Batch struct {
	Requests []pipeline.Request
	// TooLong is set when decoding stopped at MaxBatchCalls.
	TooLong bool
}

// add makes room for one more request, or returns nil past the limit.
func (b *Batch) add() *pipeline.Request {
	if b.TooLong = len(b.Requests) == MaxBatchCalls; b.TooLong {
		return nil
	}
	b.Requests = append(b.Requests, pipeline.Request{})
	return &b.Requests[len(b.Requests)-1]
}

// Proto is connect-go's codec for binary protobuf.
type Proto struct{}

// Name is the codec's content subtype.
func (Proto) Name() string { return grpcproto.Name }

// Marshal encodes a protobuf message.
func (p Proto) Marshal(value any) ([]byte, error) { return p.MarshalAppend(nil, value) }

// MarshalAppend encodes a protobuf message into a pooled buffer.
func (Proto) MarshalAppend(out []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case *toolgatev1.DecideResponse:
		return appendProtoResponse(out, value), nil
	case *toolgatev1.DecideBatchResponse:
		return appendProtoBatch(out, value), nil
	case *CheckResponse:
		return value.appendProto(out), nil
	}
	message, err := asMessage(value)
	if err != nil {
		return nil, err
	}
	return proto.MarshalOptions{}.MarshalAppend(out, message)
}

// Unmarshal decodes into a *pipeline.Request, a *Batch or a protobuf message.
func (Proto) Unmarshal(data []byte, value any) error {
	switch value := value.(type) {
	case *pipeline.Request:
		return readProtoRequest(data, value)
	case *Batch:
		return readProtoBatch(data, value)
	}
	return readStock(data, value, proto.Unmarshal)
}

// GRPC returns Proto as a codec for grpc-go.
func GRPC() encoding.CodecV2 { return grpcCodec{} }

type grpcCodec struct{}

func (grpcCodec) Name() string { return grpcproto.Name }

func (grpcCodec) Marshal(value any) (_ mem.BufferSlice, err error) {
	buffer := replies.Get(0)
	if *buffer, err = (Proto{}).MarshalAppend(*buffer, value); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(buffer, &replies)}, nil
}

func (grpcCodec) Unmarshal(data mem.BufferSlice, value any) error {
	buffer := data.MaterializeToBuffer(mem.DefaultBufferPool())
	defer buffer.Free()
	return Proto{}.Unmarshal(buffer.ReadOnlyData(), value)
}

// ReplyBytes is quick for a decision, and at most the size of an encoded reply.
func ReplyBytes(value any) (size int) {
	switch value := value.(type) {
	case *toolgatev1.DecideResponse:
		return len(value.GetSanitizedArgumentsJson()) + len(value.GetReason()) + len(value.GetError().GetMessage())
	case *toolgatev1.DecideBatchResponse:
		for _, response := range value.GetResponses() {
			size += ReplyBytes(response)
		}
	case *CheckResponse:
		return len(value.Body)
	case proto.Message:
		return proto.Size(value)
	}
	return size
}

// JSON is connect-go's codec for JSON, under the content subtype that it holds.
// It refuses unknown fields, and always writes `allowed`.
type JSON string

// Name is the codec's content subtype.
func (j JSON) Name() string { return string(j) }

// Marshal encodes a protobuf message.
func (j JSON) Marshal(value any) ([]byte, error) { return j.MarshalAppend(nil, value) }

// MarshalAppend encodes a protobuf message into connect-go's pooled buffer.
func (JSON) MarshalAppend(out []byte, value any) ([]byte, error) {
	switch value := value.(type) {
	case *toolgatev1.DecideResponse:
		return AppendResponse(out, value), nil
	case *toolgatev1.DecideBatchResponse:
		return appendBatchResponse(out, value), nil
	}
	message, err := asMessage(value)
	if err != nil {
		return nil, err
	}
	return protojson.MarshalOptions{}.MarshalAppend(out, message)
}

// Unmarshal decodes into a *pipeline.Request, a *Batch or a protobuf message.
func (JSON) Unmarshal(data []byte, value any) error {
	switch value := value.(type) {
	case *pipeline.Request:
		return readJSON(data, false, func(r *jsonReader) error { return r.request(value) })
	case *Batch:
		return readJSON(data, false, func(r *jsonReader) error { return r.batch(value) })
	}
	return readStock(bytes.TrimPrefix(data, []byte("\uFEFF")), value, protojson.Unmarshal)
}

// maxWatchBytes is several times what the most ids that a watch may name take.
// Decoded, a list of 16 MiB of empty ones would take hundreds of megabytes.
const maxWatchBytes = 256 << 10

func readStock(data []byte, value any, unmarshal func([]byte, proto.Message) error) error {
	if _, isWatch := value.(*toolgatev1.WatchApprovalsRequest); isWatch && len(data) > maxWatchBytes {
		return fmt.Errorf("a watch request has %d bytes, and may have %d: name fewer approval_ids", len(data), maxWatchBytes)
	}
	message, err := asMessage(value)
	if err != nil {
		return err
	}
	return unmarshal(data, message)
}

func asMessage(value any) (proto.Message, error) {
	message, ok := value.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a protobuf message", value)
	}
	return message, nil
}
