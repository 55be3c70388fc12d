package wire

import (
	"bytes"
	"errors"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// CheckRequest is what Toolgate reads of an envoy.service.auth.v3.CheckRequest. Envoy's
// generated types would cost every start of the binary, and every check a map of headers.
type CheckRequest struct {
	Method string
	// Size is the body's, or -1 if the proxy does not know it.
	Size int64
	// Body and RawBody share the memory of the message.
	Body, RawBody []byte

	// The headers that matter, from either form. Repeats are joined by commas.
	ContentType, ContentEncoding, ContentLength, TransferEncoding, Upgrade, PartialBody, RunID string

	// Policy and ToolPrefix are context extensions.
	Policy, ToolPrefix string
	// Principal is the peer's certificate identity, and Subject the sub of a verified JWT.
	Principal, Subject string

	subjectKey []byte
	broken     bool
}

// RunIDHeader is the header in which a client may name its run.
const RunIDHeader = "x-toolgate-run-id"

// Read decodes a message. Like the generated code, it merges a message field that is repeated.
func (c *CheckRequest) Read(data []byte) error {
	c.each(data, 1, c.readAttributes)
	if c.broken {
		return errors.New("the check is not a CheckRequest")
	}
	return nil
}

// each calls read with every length-delimited field that has the number.
func (c *CheckRequest) each(message []byte, number protowire.Number, read func([]byte)) {
	fields := protoFields{rest: message}
	for fields.next() {
		if fields.is(number, protowire.BytesType) {
			read(fields.bytes)
		}
	}
	c.broken = c.broken || fields.err != nil
}

// entry reads a map entry or a HeaderValue, whose raw_value is field 3.
func (c *CheckRequest) entry(message []byte) (key, value []byte) {
	fields := protoFields{rest: message}
	for fields.next() {
		switch {
		case fields.is(1, protowire.BytesType):
			key = fields.bytes
		case fields.is(2, protowire.BytesType), fields.is(3, protowire.BytesType):
			value = fields.bytes
		}
	}
	c.broken = c.broken || fields.err != nil
	return key, value
}

func (c *CheckRequest) readAttributes(message []byte) {
	const source, request, contextExtensions, metadataContext = 1, 4, 10, 11
	const principal, http, filterMetadata = 4, 2, 1
	fields := protoFields{rest: message}
	for fields.next() {
		switch {
		case fields.is(source, protowire.BytesType):
			c.each(fields.bytes, principal, func(text []byte) { c.Principal = string(text) })
		case fields.is(request, protowire.BytesType):
			c.each(fields.bytes, http, c.readHTTP)
		case fields.is(metadataContext, protowire.BytesType):
			c.each(fields.bytes, filterMetadata, c.readFilterMetadata)
		case fields.is(contextExtensions, protowire.BytesType):
			switch key, value := c.entry(fields.bytes); string(key) {
			case "policy":
				c.Policy = string(value)
			case "tool_prefix":
				c.ToolPrefix = string(value)
			}
		}
	}
	c.broken = c.broken || fields.err != nil
}

func (c *CheckRequest) readHTTP(message []byte) {
	const method, headers, size, body, rawBody, headerMap = 2, 3, 9, 11, 12, 13
	fields := protoFields{rest: message}
	for fields.next() {
		switch {
		case fields.is(headers, protowire.BytesType):
			c.readHeader(fields.bytes)
		case fields.is(headerMap, protowire.BytesType):
			c.each(fields.bytes, 1, c.readHeader)
		case fields.is(method, protowire.BytesType):
			c.Method = string(fields.bytes)
		case fields.is(size, protowire.VarintType):
			c.Size = int64(fields.scalar)
		case fields.is(body, protowire.BytesType):
			c.Body = fields.bytes
		case fields.is(rawBody, protowire.BytesType):
			c.RawBody = fields.bytes
		}
	}
	c.broken = c.broken || fields.err != nil
}

// maxJoinedBytes bounds the copying that repeats of one header cause.
const maxJoinedBytes = 4 << 10

func (c *CheckRequest) readHeader(message []byte) {
	key, value := c.entry(message)
	if slices.ContainsFunc(key, func(b byte) bool { return 'A' <= b && b <= 'Z' }) {
		key = bytes.ToLower(key)
	}
	var header *string
	switch string(key) {
	case "content-type":
		header = &c.ContentType
	case "content-encoding":
		header = &c.ContentEncoding
	case "content-length":
		header = &c.ContentLength
	case "transfer-encoding":
		header = &c.TransferEncoding
	case "upgrade", ":protocol":
		header = &c.Upgrade
	case "x-envoy-auth-partial-body":
		header = &c.PartialBody
	case RunIDHeader:
		header = &c.RunID
	default:
		return
	}
	switch {
	case *header == "":
		*header = string(value)
	case len(*header) > maxJoinedBytes:
		c.broken = true
	default:
		*header += "," + string(value)
	}
}

// readFilterMetadata finds the subject of a token that jwt_authn has verified. The operator
// chooses the key of each payload, so of several the least is taken, whatever their order.
func (c *CheckRequest) readFilterMetadata(message []byte) {
	const structFields, stringValue, structValue = 1, 3, 5
	namespace, payloads := c.entry(message)
	if string(namespace) != "envoy.filters.http.jwt_authn" {
		return
	}
	c.each(payloads, structFields, func(entry []byte) {
		key, payload := c.entry(entry)
		if c.Subject != "" && bytes.Compare(key, c.subjectKey) > 0 {
			return
		}
		c.each(payload, structValue, func(claims []byte) {
			c.each(claims, structFields, func(claim []byte) {
				if name, value := c.entry(claim); string(name) == "sub" {
					c.each(value, stringValue, func(text []byte) { c.Subject, c.subjectKey = string(text), key })
				}
			})
		})
	})
}
