package wire

import (
	"encoding/binary"
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
)

// appendProtoResponse writes what proto.Marshal would, in one pass where that
// takes three. The difference is a seventh of a streamed decision's cost.
func appendProtoResponse(out []byte, r *toolgatev1.DecideResponse) []byte {
	out = appendScalar(out, 1, protowire.EncodeBool(r.GetAllowed()))
	out = appendScalar(out, 2, uint64(r.GetVerdict()))
	out = appendScalar(out, 3, uint64(r.GetShadowVerdict()))
	out = appendText(out, 4, r.GetReason())
	out = appendText(out, 5, r.GetReasonCode())
	out = appendText(out, 6, r.GetRuleLabel())
	for _, factor := range r.GetRiskFactors() {
		out = protowire.AppendString(protowire.AppendTag(out, 7, protowire.BytesType), factor)
	}
	out = appendText(out, 8, r.GetPolicy())
	out = appendText(out, 9, r.GetPolicyVersion())
	out = appendText(out, 10, r.GetDecisionId())
	out = appendText(out, 11, r.GetSanitizedArgumentsJson())
	out = appendText(out, 12, r.GetApprovalId())
	if r.GetError() != nil {
		out = appendNested(out, 13, r.GetError(), appendProtoError)
	}
	return appendScalar(out, 14, protowire.EncodeBool(r.GetCounted()))
}

func appendProtoError(out []byte, e *toolgatev1.ToolError) []byte {
	out = appendText(out, 1, e.GetCode())
	out = appendScalar(out, 2, uint64(e.GetHttpStatus()))
	out = appendScalar(out, 3, protowire.EncodeBool(e.GetSkipRetry()))
	out = appendText(out, 4, e.GetMessage())
	return appendScalar(out, 5, uint64(e.GetRetryAfterSeconds()))
}

func appendProtoBatch(out []byte, batch *toolgatev1.DecideBatchResponse) []byte {
	for _, response := range batch.GetResponses() {
		out = appendNested(out, 1, response, appendProtoResponse)
	}
	return out
}

func appendScalar(out []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return out
	}
	return binary.AppendUvarint(binary.AppendUvarint(out, protowire.EncodeTag(field, protowire.VarintType)), value)
}

func appendText(out []byte, field protowire.Number, text string) []byte {
	if text == "" {
		return out
	}
	out = binary.AppendUvarint(out, protowire.EncodeTag(field, protowire.BytesType))
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func appendNested[T any](out []byte, field protowire.Number, message T, appendFields func([]byte, T) []byte) []byte {
	out = protowire.AppendTag(out, field, protowire.BytesType)
	start := len(out)
	out = appendFields(out, message)
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(out, start, binary.AppendUvarint(length[:0], uint64(len(out)-start))...)
}

// replyPool is a mem.BufferPool that, unlike grpc-go's, does not clear what it lends.
type replyPool struct{ buffers sync.Pool }

var replies replyPool

func (p *replyPool) Get(length int) *[]byte {
	const leastPooled = 2 << 10 // grpc-go does not give back smaller buffers
	buffer, ok := p.buffers.Get().(*[]byte)
	if !ok || cap(*buffer) < length {
		buffer = new(make([]byte, max(length, leastPooled)))
	}
	*buffer = (*buffer)[:length]
	return buffer
}

func (p *replyPool) Put(buffer *[]byte) {
	const mostPooled = 64 << 10
	if cap(*buffer) <= mostPooled {
		p.buffers.Put(buffer)
	}
}
