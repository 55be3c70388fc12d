package wire

import (
	"strings"
	"unicode/utf8"

	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"
)

// CheckResponse is an envoy.service.auth.v3.CheckResponse. Unlike that, its zero value denies.
type CheckResponse struct {
	Allowed bool
	// RemoveHeader, if any, is taken off an allowed request.
	RemoveHeader string

	// Status, Headers and Body are the client's answer to a denied request.
	Status  int
	Headers []Pair
	Body    []byte

	// Metadata is the dynamic metadata. Empty values are left out.
	Metadata []Pair
}

// Pair is a name and its text.
type Pair struct{ Name, Value string }

// appendProto encodes the response. A string that is not UTF-8 would make it a
// failure in Envoy, so such bytes are replaced; Body must be UTF-8 already.
func (r *CheckResponse) appendProto(out []byte) []byte {
	const status, deniedResponse, okResponse, dynamicMetadata = 1, 2, 3, 4
	const code, headersToRemove = 1, 5
	w := protoWriter{out}
	if r.Allowed {
		w.message(status, func() {})
		w.message(okResponse, func() {
			if r.RemoveHeader != "" {
				w.text(headersToRemove, r.RemoveHeader)
			}
		})
	} else {
		w.message(status, func() { w.number(code, int(codes.PermissionDenied)) })
		w.message(deniedResponse, func() { r.writeDenial(&w) })
	}
	w.message(dynamicMetadata, func() { r.writeMetadata(&w) })
	return w.out
}

func (r *CheckResponse) writeDenial(w *protoWriter) {
	const status, headers, body = 1, 2, 3
	const code, header, key, value = 1, 1, 1, 2
	w.message(status, func() { w.number(code, r.Status) })
	for _, pair := range r.Headers {
		w.message(headers, func() {
			w.message(header, func() {
				w.text(key, pair.Name)
				w.text(value, pair.Value)
			})
		})
	}
	w.out = protowire.AppendBytes(protowire.AppendTag(w.out, body, protowire.BytesType), r.Body)
}

func (r *CheckResponse) writeMetadata(w *protoWriter) {
	const fields, key, value, stringValue = 1, 1, 2, 3
	for _, pair := range r.Metadata {
		if pair.Value != "" {
			w.message(fields, func() {
				w.text(key, pair.Name)
				w.message(value, func() { w.text(stringValue, pair.Value) })
			})
		}
	}
}

// protoWriter appends the fields of a binary message.
type protoWriter struct{ out []byte }

func (w *protoWriter) number(field protowire.Number, value int) {
	w.out = protowire.AppendVarint(protowire.AppendTag(w.out, field, protowire.VarintType), uint64(value))
}

func (w *protoWriter) text(field protowire.Number, value string) {
	w.out = protowire.AppendString(protowire.AppendTag(w.out, field, protowire.BytesType), strings.ToValidUTF8(value, string(utf8.RuneError)))
}

// message leaves one byte for the length, and moves the content if that is too few.
func (w *protoWriter) message(field protowire.Number, writeFields func()) {
	w.out = append(protowire.AppendTag(w.out, field, protowire.BytesType), 0)
	start := len(w.out)
	writeFields()
	size := uint64(len(w.out) - start)
	if more := protowire.SizeVarint(size) - 1; more > 0 {
		w.out = append(w.out, make([]byte, more)...)
		copy(w.out[start+more:], w.out[start:])
	}
	protowire.AppendVarint(w.out[:start-1], size)
}
