package mcpmessage_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/mcpmessage"
)

const call = `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":{"name":"pay","arguments":{"a":1}}}`

func TestKinds(t *testing.T) {
	for text, want := range map[string]mcpmessage.Kind{
		call:                  mcpmessage.ToolCall,
		" \n" + call + "\r\n": mcpmessage.ToolCall,
		`{"jsonrpc":"2.0","m\u0065thod":"tools\/c\u0061ll","params":{"name":"pay"}}`:       mcpmessage.ToolCall,
		`{"jsonrpc":"2.0","id":1,"result":{},"method":"tools/call","params":{"name":"x"}}`: mcpmessage.ToolCall,
		`{"jsonrpc":"2.0","id":"a","method":"tools/list"}`:                                 mcpmessage.ToolList,
		`{"jsonrpc":"2.0","method":"notifications/x","params":[1],"later":true}`:           mcpmessage.Other,
		`{"jsonrpc":"2.0","id":1,"result":{"text":"\ud83d"}}`:                              mcpmessage.Response,
		`{"jsonrpc":"2.0","id":1,"result":null}`:                                           mcpmessage.Response,
		`{"jsonrpc":"2.0","id":null,"error":{"code":1}}`:                                   mcpmessage.Response,
		"[" + call + "]": mcpmessage.Batch,
	} {
		if message, err := mcpmessage.Read([]byte(text)); err != nil || message.Kind != want {
			t.Errorf("%s: kind %d, %v; want %d", text, message.Kind, err, want)
		}
	}
}

func TestCallKeepsItsText(t *testing.T) {
	const arguments = `{"a":1, "a":9007199254740993}`
	text := `{"id": 9007199254740993,"jsonrpc":"2.0","method":"tools/call","params":{"_meta":{"progressToken":"p"},"arguments": ` + arguments + ` ,"name":"p\u0061y"}}`
	message, err := mcpmessage.Read([]byte(text))
	start, end := message.Call.Arguments.Span()
	if err != nil || string(message.ID) != "9007199254740993" || message.Call.Name != "pay" ||
		text[start:end] != arguments || string(message.Call.ProgressToken) != `"p"` {
		t.Errorf("got %+v, %v", message, err)
	}
}

func TestRefusals(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(call, from, to, 1) }
	for text, want := range map[string]string{
		"":                                     "ends early",
		call[:40]:                              "ends early",
		call + call:                            "more text follows",
		"\uFEFF" + call:                        "byte order mark",
		edit("pay", "p\xffy"):                  "UTF-8",
		edit("pay", `p\ud800`):                 "not valid Unicode",
		edit(`"id":7`, `"id":7,"id":8`):        `"id" is repeated`,
		edit(`"id":7`, `"id":[7]`):             "not a string or a number",
		edit(`"id":7`, `"\u006dethod":"ping"`): `"method" is repeated`,
		edit(`"method"`, `"method":"ping","Method"`):               `taken for "method"`,
		edit(`"method"`, `"result":1,"method\u0000"`):              `taken for "method"`,
		edit(`"params"`, `"params":{"name":"ok"},"paramſ"`):        `taken for "params"`,
		edit(`"name"`, `"name":"ok","name"`):                       `"name" is repeated`,
		edit(`"arguments"`, `"ARGUMENTS"`):                         `taken for "arguments"`,
		edit("tools/call", "Tools/Call "):                          `taken for "tools/call"`,
		edit(`"tools/call"`, `["tools/call"]`):                     "not a string",
		edit(`"name":"pay",`, ""):                                  "no params.name",
		edit(`"2.0"`, `"1.0"`):                                     "lacks",
		`{"jsonrpc":"2.0","method":"tools/call","params":["pay"]}`: "not an object",
		`{"jsonrpc":"2.0","id":1}`:                                 `no "method"`,
		"[]":                                                       "empty",
		"[[" + call + "]]":                                         "not an object",
		"[" + strings.Repeat(call+",", 1000) + call + "]":          "more than 1000 messages",
		"{" + strings.Repeat(`"a":1,`, 1000) + call[1:]:            "more than 1000 keys",
	} {
		message, err := mcpmessage.Read([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || message.Kind != mcpmessage.Invalid {
			t.Errorf("%.120s: kind %d, %v; want %q", text, message.Kind, err, want)
		}
	}
}

func TestQualify(t *testing.T) {
	for name, want := range map[string]string{"get": "crm.get", "": "", "\u00a0get": "\u00a0get"} {
		if got := mcpmessage.Qualify("crm.", name); got != want {
			t.Errorf("Qualify(%q) = %q", name, got)
		}
	}
}

func TestReplies(t *testing.T) {
	for _, test := range [][2]string{
		{string(mcpmessage.ToolError([]byte(`"a"`), "no\n\"")), `{"jsonrpc":"2.0","id":"a","result":{"resultType":"complete","isError":true,"content":[{"type":"text","text":"no\n\""}]}}`},
		{string(mcpmessage.ProtocolError(nil, mcpmessage.CodeParseError, "bad")), `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"bad"}}`},
	} {
		if test[0] != test[1] {
			t.Errorf("got %s, want %s", test[0], test[1])
		}
	}
}

// FuzzLenientReaderAgrees holds Read against encoding/json, which ignores letter
// case and keeps the last of two keys.
func FuzzLenientReaderAgrees(f *testing.F) {
	f.Add([]byte(call))
	f.Add([]byte(`{"jsonrpc":"2.0","method":"ping","Xethod":"tools/call","params":{"name":"a","Xame":"b"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		message, err := mcpmessage.Read(text)
		if err != nil || message.Kind == mcpmessage.Batch {
			return
		}
		var lenient struct {
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		_ = json.Unmarshal(text, &lenient) // other methods have other params
		if lenient.Method != message.Method {
			t.Fatalf("method %q, but %q to encoding/json", message.Method, lenient.Method)
		}
		if message.Kind == mcpmessage.ToolCall && (lenient.Params.Name != message.Call.Name ||
			string(lenient.Params.Arguments) != string(message.Call.Arguments.Raw())) {
			t.Fatalf("call %+v, but %+v to encoding/json", message.Call, lenient.Params)
		}
	})
}
