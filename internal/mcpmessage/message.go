// Package mcpmessage reads the JSON-RPC envelopes of the Model Context Protocol,
// in every revision, and writes the replies that stop a call.
package mcpmessage

import (
	"slices"
	"strings"
	"unicode"

	"github.com/toolgate/toolgate/internal/strictjson"
)

// Kind says what a message is.
type Kind uint8

// The kinds of message.
const (
	// Invalid comes with an error.
	Invalid Kind = iota
	// ToolCall is tools/call, with or without an id.
	ToolCall
	// ToolList is tools/list.
	ToolList
	// Other is any other request or notification.
	Other
	// Response is a result or an error.
	Response
	// Batch is a list of messages.
	Batch
)

// MaxBatch is the most messages that a batch may hold.
const MaxBatch = 1000

// Message is one JSON-RPC message. It shares the memory of the text it was read from.
type Message struct {
	Kind Kind
	// ID is the id as it was written, or nil if there is none.
	ID     []byte
	Method string
	// Params and Result are absent where the message has none. A fault met in
	// reading them further shows in the Err of the message's strictjson.Document.
	Params, Result strictjson.Value
	// Call is set for a ToolCall.
	Call Call
	// Items is set for a Batch.
	Items []Message
}

// Call is the parameters of a tools/call.
type Call struct {
	Name string
	// Arguments is any JSON value, or absent, and is not looked into: the engine
	// judges it. Its Span is the place for sanitized arguments.
	Arguments strictjson.Value
	// ProgressToken is as it was written, or nil.
	ProgressToken []byte
	// AsTask says that the client expects a task in place of the tool's result, as 2025-11-25 allows.
	AsTask bool
}

// Read reads a message, and refuses one that two programs could read
// differently. Beside an error, only ID and Method are set, as far as they were read.
func Read(text []byte) (Message, error) { return FromDocument(strictjson.Read(text)) }

// FromDocument is Read for a caller that reads more of the text itself.
func FromDocument(doc *strictjson.Document) (Message, error) {
	var message Message
	if root := doc.Root(); root.Kind() == '[' {
		message = readBatch(doc, root)
	} else {
		message = readOne(doc, root)
	}
	if err := doc.Err(); err != nil {
		return Message{ID: message.ID, Method: message.Method}, err
	}
	return message, nil
}

// Claims reports whether a server might take the document for JSON-RPC.
func Claims(doc *strictjson.Document) bool {
	if doc.Root().Kind() == '[' {
		return true
	}
	envelope := doc.Root().Object()
	return envelope.Get("jsonrpc").Present() || envelope.Get("method").Present()
}

func readBatch(doc *strictjson.Document, list strictjson.Value) Message {
	batch := Message{Kind: Batch}
	for item := range list.Items() {
		if len(batch.Items) == MaxBatch {
			doc.Fail("the batch has more than %d messages", MaxBatch)
			break
		}
		batch.Items = append(batch.Items, readOne(doc, item))
	}
	if len(batch.Items) == 0 {
		doc.Fail("the batch is empty")
	}
	return batch
}

const callMethod = "tools/call"

func readOne(doc *strictjson.Document, value strictjson.Value) Message {
	envelope := value.Object()
	var message Message
	switch id := envelope.Get("id"); id.Kind() {
	case 0, '"', '0', 'n':
		message.ID = id.Raw()
	default:
		doc.Fail("%s is not a string or a number", id)
	}
	method := envelope.Get("method")
	message.Method = method.Text()
	message.Params, message.Result = envelope.Get("params"), envelope.Get("result")
	failure := envelope.Get("error")
	if envelope.Get("jsonrpc").Text() != "2.0" {
		doc.Fail(`the message lacks "jsonrpc":"2.0"`)
	}

	switch {
	case message.Method == callMethod:
		message.Kind, message.Call = ToolCall, readCall(doc, message.Params.Object())
	case strictjson.Confusable(strings.TrimSpace(message.Method), callMethod):
		doc.Fail("%s could be taken for %q", method, callMethod)
	case message.Method == "tools/list":
		message.Kind = ToolList
	case method.Present():
		message.Kind = Other
	case message.Result.Raw() != nil || failure.Present():
		message.Kind = Response
	default:
		doc.Fail(`the message has no "method", "result" or "error"`)
	}
	return message
}

func readCall(doc *strictjson.Document, params strictjson.Object) Call {
	name := params.Get("name")
	call := Call{Name: name.Text(), Arguments: params.Get("arguments"), AsTask: params.Get("task").Kind() == '{'}
	if !name.Present() {
		doc.Fail("the tools/call has no params.name")
	}
	switch token := params.Get("_meta").Object().Get("progressToken"); token.Kind() {
	case '"', '0':
		call.ProgressToken = token.Raw()
	default:
	}
	return call
}

// HasCall reports whether the message is a tools/call or a batch with one in it.
func (m *Message) HasCall() bool {
	return m.Kind == ToolCall || slices.ContainsFunc(m.Items, func(item Message) bool { return item.Kind == ToolCall })
}

// Qualify puts a prefix, such as "crm.", before a tool's name. A name that is
// empty or starts in white space stays bare, so that the engine still refuses it.
func Qualify(prefix, name string) string {
	if name == "" || strings.TrimLeftFunc(name, unicode.IsSpace) != name {
		return name
	}
	return prefix + name
}
