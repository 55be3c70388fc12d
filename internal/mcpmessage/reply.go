package mcpmessage

import (
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// JSON-RPC error codes.
const (
	CodeParseError     = -32700
	CodeInvalidRequest = -32600
	CodeInternalError  = -32603
)

// Stop answers a tools/call that was not run. A client that expects a task
// would take a tool's result for malformed, and lose the text, so it gets an error.
func (m *Message) Stop(text string) []byte {
	if m.Call.AsTask {
		return ProtocolError(m.ID, CodeInvalidRequest, text)
	}
	return ToolError(m.ID, text)
}

// ToolError is the isError result that shows text to the model, on one line.
// It is valid in every revision: those before 2026-07-28 ignore resultType.
func ToolError(id []byte, text string) []byte {
	reply := append(startReply(id, text), `"result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":`...)
	return append(appendText(reply, text), "}]}}"...)
}

// ProtocolError is a JSON-RPC error, on one line. A nil id is written as null.
func ProtocolError(id []byte, code int, text string) []byte {
	reply := append(startReply(id, text), `"error":{"code":`...)
	reply = append(strconv.AppendInt(reply, int64(code), 10), `,"message":`...)
	return append(appendText(reply, text), "}}"...)
}

func startReply(id []byte, text string) []byte {
	if id == nil {
		id = []byte("null")
	}
	const room = 144 // for the fixed parts and a few escapes
	reply := append(make([]byte, 0, room+len(id)+len(text)), `{"jsonrpc":"2.0","id":`...)
	return append(append(reply, id...), ',')
}

func appendText(reply []byte, text string) []byte {
	reply, _ = jsontext.AppendQuote(reply, text) // invalid UTF-8 is replaced
	return reply
}
