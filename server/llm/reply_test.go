package llm_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/strictjson"
	"github.com/toolgate/toolgate/server/llm"
)

func chat(message string) string { return `{"choices":[{"message":{` + message + `}}]}` }
func output(item string) string  { return `{"output":[{"type":"reasoning"},{` + item + `}]}` }
func content(item string) string { return `{"content":[{"type":"text","text":"hi"},{` + item + `}]}` }

// replies has a reply, its one call, and the start of that call's results for the message "no".
var replies = [][3]string{
	{chat(`"tool_calls":[{"id":"c","type":"function","function":{"name":"a","arguments":"{\"n\":1e3"}}]`),
		`a {"n":1e3`, `[{"content":"no","role":"tool","tool_call_id":"c"}]`},
	{chat(`"tool_calls":[{"id":"c","function":{"name":"a","arguments":{"n":1}}}]`), `a {"n":1}`, `[{"content":"no","role":"tool"`},
	{chat(`"tool_calls":[{"id":"c","type":"custom","custom":{"name":"a","input":"ls"}}]`), `a {"input":"ls","command":"ls"}`, `[{"content":"no","role":"tool"`},
	// openai-go encodes a collected stream with every kind's fields.
	{chat(`"function_call":{"arguments":"","name":""},"tool_calls":[{"id":"c","function":{"arguments":"{}","name":"a"},"type":"function","custom":{"input":"","name":""}}]`),
		`a {}`, `[{"content":"no","role":"tool"`},
	{chat(`"tool_calls":[{"id":"c","function":{"arguments":"","name":""},"type":"custom","custom":{"input":"ls","name":"a"}}]`),
		`a {"input":"ls","command":"ls"}`, `[{"content":"no","role":"tool"`},
	{chat(`"tool_calls":[{"id":"c","type":"new"}]`), `new? {"id":"c","type":"new"}`, `[{"content":"no","role":"tool"`},
	{chat(`"tool_calls":null,"function_call":{"name":"a","arguments":"{}"}`), `a {}`, `[{"content":"no","name":"a","role":"function"}]`},
	{output(`"type":"function_call","id":"fc","call_id":"c","namespace":"n","name":"a","arguments":"{}"`),
		`n.a {}`, `[{"call_id":"c","output":"no","type":"function_call_output"}]`},
	{output(`"type":"custom_tool_call","call_id":"c","name":"a","input":"ls"`),
		`a {"input":"ls","command":"ls"}`, `[{"call_id":"c","output":"no","type":"custom_tool_call_output"}]`},
	{output(`"type":"shell_call","call_id":"c","action":{"commands":["ls"]},"environment":{"type":"local"}`), `shell {"commands":["ls"]}`,
		`[{"call_id":"c","output":[{"outcome":{"exit_code":126,"type":"exit"},"stderr":"no","stdout":""}],"type":"shell_call_output"}]`},
	{output(`"type":"local_shell_call","call_id":"c","action":{"command":["ls"]}`),
		`local_shell {"command":["ls"]}`, `[{"call_id":"c","id":"c","output":"no","type":"local_shell_call_output"}]`},
	{output(`"type":"apply_patch_call","call_id":"c","operation":{"path":"a"}`),
		`apply_patch {"path":"a"}`, `[{"call_id":"c","output":"no","status":"failed","type":"apply_patch_call_output"}]`},
	{output(`"type":"computer_call","call_id":"c","action":{"x":1},"actions":[{"x":2}]`),
		`computer {"actions":[{"x":1},{"x":2}]}`, `[{"call_id":"c","output":{"image_url":"data:image/png`},
	{output(`"type":"mcp_approval_request","id":"r","server_label":"crm","name":"a","arguments":"{}"`),
		`crm.a {}`, `[{"approval_request_id":"r","approve":false,"reason":"no","type":"mcp_approval_response"}]`},
	{output(`"type":"tool_search_call","call_id":"c","execution":"client","arguments":{"q":1}`), `tool_search {"q":1}`,
		`[{"call_id":"c","execution":"client","tools":[],"type":"tool_search_output"},{"content":"no","role":"user","type":"message"}]`},
	{output(`"type":"video_read_call","call_id":"c"`), `video_read {"type":"video_read_call","call_id":"c"}`,
		`[{"call_id":"c","execution":"client","output":"no","status":"incomplete","type":"video_read_call_output"}]`},
	{output(`"type":"new_call","call_id":"c"`), `new? {"type":"new_call","call_id":"c"}`, `[{"call_id":"c","output":"no","type":"new_call_output"}]`},
	{output(`"type":"new"`), `new? {"type":"new"}`, `null`},
	{content(`"type":"tool_use","id":"c","name":"a","input":{"n":1,"n":2}`),
		`a {"n":1,"n":2}`, `[{"content":"no","is_error":true,"tool_use_id":"c","type":"tool_result"}]`},
	{content(`"type":"tool_use","id":"c","toolset_name":"browser","name":"a","input":{}`),
		`browser.a {}`, `[{"content":"no","is_error":true,"tool_use_id":"c","toolset_name":"browser"`},
	{content(`"type":"new_use","id":"c"`), `new_use? {"type":"new_use","id":"c"}`, `[{"content":"no","is_error":true`},
}

func TestEveryKindOfCall(t *testing.T) {
	for _, test := range replies {
		calls, err := llm.Calls([]byte(test[0]))
		if err != nil || len(calls) != 1 {
			t.Errorf("%s: %d calls, %v", test[0], len(calls), err)
			continue
		}
		results, _ := json.Marshal(calls[0].Results("no"))
		if got := fmt.Sprint(named(calls[0].Tool), " ", calls[0].Arguments); got != test[1] || !strings.HasPrefix(string(results), test[2]) {
			t.Errorf("%s:\n got %s, %s\nwant %s, %s", test[0], got, results, test[1], test[2])
		}
	}
}

func TestRepliesThatAskNothingOfTheClient(t *testing.T) {
	for _, body := range []string{
		chat(`"content":"hi"`),
		chat(`"content":null,"refusal":"no","tool_calls":null,"function_call":null`),
		chat(`"content":[{"type":"text","text":"hi"},{"type":"refusal","refusal":"no"},{"type":"image_url"}]`),
		chat(`"content":"hi","function_call":{"arguments":"","name":""},"tool_calls":null`),
		content(`"type":"thinking","thinking":"hm","signature":"s"`),
		output(`"type":"mcp_call","name":"a"`),
		output(`"type":"tool_search_call","execution":"server"`),
		output(`"type":"shell_call","environment":{"type":"container_reference"}`),
		content(`"type":"server_tool_use","name":"web_search"`),
		content(`"type":"web_search_tool_result"`),
	} {
		if calls, err := llm.Calls([]byte(body)); err != nil || calls != nil {
			t.Errorf("%s: %v, %v", body, calls, err)
		}
	}
}

func TestRepliesThatAreRefused(t *testing.T) {
	const call = `{"function":{"name":"a"}}`
	for _, test := range [][2]string{
		{"data: {}\n\n", "stream"},
		{"event: message_start\ndata: {}\n\n", "stream"},
		{`{"choices":[{"delta":{"tool_calls":[]}}]}`, "stream"},
		{`{"type":"response.completed","response":{"output":[]}}`, "stream"},
		{`{"type":"content_block_start","content_block":{}}`, "stream"},
		{`{"error":{}}`, "it is not an OpenAI"},
		{`{"messages":[]}`, "it is not an OpenAI"},
		{`{"role":"assistant","content":[],"tool_calls":[` + call + `]}`, "whole completion"},
		{`{"choices":[{"text":"hi"}]}`, `"message" is missing`},
		{`{"output":{"message":{}}}`, "not a list"},
		{chat(`"tool_calls":[],"Tool_Calls":[` + call + `]`), "taken for"},
		{chat(`"tool_calls":[{"function":{"name":"a"},"custom":{"name":"b"}}]`), "one of"},
		{chat(`"tool_calls":[{"function":{"name":"a"},"custom":{"name":"","input":"ls"}}]`), "one of"},
		{output(`"type":"function_call","name":"a","arguments":{"OfString":"{\"n\":1}","OfResponseToolSearchCallArguments":"{\"n\":1}"}`), "RawJSON"},
		{output(`"type":"tool_search_call","arguments":{"OfString":"","OfResponseToolSearchCallArguments":{"q":1}}`), "RawJSON"},
		{output(`"type":"message","type":"function_call"`), "repeated"},
		{output(`"name":"a"`), `"type" is missing`},
		{output(`"type":"shell_call","commands":["ls"]`), `"action" is missing`},
		{chat(`"tool_calls":[` + strings.Repeat(call+",", llm.MaxCalls) + call + `]`), "more than 1000 tool calls"},
	} {
		if calls, err := llm.Calls([]byte(test[0])); calls != nil || err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.100s: got %v; want %q", test[0], err, test[1])
		}
	}
}

// FuzzReaders checks that only JSON is accepted, and that reading leaves the body alone.
func FuzzReaders(f *testing.F) {
	for _, test := range replies {
		f.Add(test[0])
	}
	f.Add(tools(`{"type":"mcp_toolset","mcp_server_name":"a","configs":{"a":{}}},{"type":"namespace","name":"n","tools":[{"name":"a"}]}`))
	f.Add(input(`{"tools":{"add":[{"reference":{"type":"shell"}}]},"content":[{"type":"tool_addition","tool":{"name":"a"}}]}`))
	f.Fuzz(func(t *testing.T, text string) {
		body := []byte(text)
		_, errReply := llm.Calls(body)
		_, errRequest := llm.Tools(strictjson.Read(body))
		if string(body) != text || (errReply == nil || errRequest == nil) && !json.Valid(body) {
			t.Errorf("%q was accepted, or changed to %q", text, body)
		}
	})
}
