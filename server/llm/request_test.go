package llm_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/strictjson"
	"github.com/toolgate/toolgate/server/llm"
)

func (n named) String() string {
	if n.Unknown {
		return n.Name + "?"
	}
	return n.Name
}

// named prints a tool of an unknown kind with a question mark.
type named llm.Tool

func tools(list string) string { return `{"model":"m","tools":[` + list + `]}` }
func input(item string) string { return `{"input":["hi",{"role":"user","content":"hi"},` + item + `]}` }
func block(item string) string { return `{"messages":[{"role":"system","content":[` + item + `]}]}` }

func TestEveryPlaceThatOffersATool(t *testing.T) {
	const server = `{"mcp_servers":[{"type":"url","name":"crm"}],"tools":[{"type":"mcp_toolset","mcp_server_name":"crm"`
	for _, test := range [][2]string{
		{`{"messages":[{"role":"assistant","content":null,"tool_calls":[{"function":{"name":"old"}}]}],"tools":null}`, ""},
		{`{"messages":[{"content":"half a pair: \ud83d"}],"functions":[{"name":"a"}],"web_search_options":{}}`, "a web_search"},
		{tools(`{"type":"function","function":{"name":"a"}},{"type":"custom","custom":{"name":"b"}}`), "a b"},
		{tools(`{"type":"function","name":"a"},{"type":"custom","name":"b"},{"name":"c","input_schema":{"x":1,"x":2}},{"name":"\u0061"}`), "a b c"},
		{tools(`{"type":"function","name":"a","function":{"name":"b"}}`), "a b"},
		{tools(`{"type":"namespace","name":"crm","tools":[{"type":"function","name":"a"},{"type":"custom","name":"b"}]}`), "crm.a crm.b"},
		{tools(`{"type":"namespace","name":"mcp__crm__","tools":[{"name":"a"}]},{"type":"namespace","name":"mcp__crm","tools":[{"name":"b"}]}`), "mcp__crm__a mcp__crm__b"},
		{tools(`{"type":"shell"},{"type":"computer_use_preview"},{"type":"web_search_preview_2025_03_11"}`), "shell computer computer_use_preview web_search web_search_preview_2025_03_11"},
		{tools(`{"type":"bash_20990101","name":"bash"},{"type":"text_editor_20250728","name":"str_replace_based_edit_tool"}`), "bash str_replace_based_edit_tool"},
		{tools(`{"type":"shell","name":"harmless"}`), "shell harmless"},
		{tools(`{"type":"browser_toolset_20260801"}`), "browser.*"},
		{tools(`{"type":"teleport"},{"type":"Function","function":{"name":"a"}}`), "teleport? Function? a"},
		{tools(`{"type":"mcp","server_label":"crm"},{"type":"mcp","server_label":"hr","allowed_tools":{"read_only":true}}`), "crm.* hr.*"},
		{tools(`{"type":"mcp","server_label":"crm","allowed_tools":["a"]},{"type":"mcp","server_label":"hr","allowed_tools":{"tool_names":["b"]}}`), "crm.a hr.b"},
		{server + `,"configs":{"a":{"enabled":false},"b":{}}}]}`, "crm.b crm.*"},
		{server + `,"default_config":{"enabled":false},"configs":{"a":{"enabled":true},"b":{}}}]}`, "crm.a"},
		{server + `,"tools":[{"name":"a"},{"name":"b"}],"configs":{"a":{"enabled":false}}}]}`, "crm.b"},
		{`{"mcp_servers":[{"name":"a"},{"name":"b","tool_configuration":{"allowed_tools":["x"]}},{"name":"c","tool_configuration":{"enabled":false}}]}`, "a.* b.x"},
		{input(`{"type":"additional_tools","role":"developer","tools":[{"type":"function","name":"a"}]}`), "a"},
		{input(`{"type":"tool_search_output","tools":[{"type":"namespace","name":"n","tools":[{"name":"a"}]}]}`), "n.a"},
		{input(`{"type":"mcp_list_tools","server_label":"crm","tools":[{"name":"a"}]}`), ""},
		{input(`{"type":"configuration_update","tools":{"replace":[{"definition":{"type":"shell"}}]}}`), "shell"},
		{input(`{"type":"configuration_update","tools":{"remove":[{"type":"shell"}],"add":[{"reference":{"type":"function","name":"a","namespace":"n"}},` +
			`{"reference":{"type":"mcp","server_label":"crm","name":"b"}},{"reference":{"type":"namespace","name":"n"}}]}}`), "n.a crm.b"},
		{block(`{"type":"tool_addition","tool":{"type":"tool_definition","definition":{"name":"a"}}}`), "a"},
		{block(`{"type":"compaction","tool_changes":[{"type":"tool_addition","tool":{"type":"mcp_tool_reference","server_name":"crm","name":"a"}}]}`), "crm.a"},
	} {
		found, err := llm.Tools(strictjson.Read([]byte(test[0])))
		var names []string
		for _, tool := range found {
			names = append(names, named(tool).String())
		}
		if got := strings.Join(names, " "); err != nil || got != test[1] {
			t.Errorf("%s: got %q, %v; want %q", test[0], got, err, test[1])
		}
	}
}

func TestRequestsThatAreRefused(t *testing.T) {
	many := make([]string, llm.MaxTools+1)
	for i := range many {
		many[i] = fmt.Sprintf(`{"name":"t%d"}`, i)
	}
	for _, test := range [][2]string{
		{`{}`, "it is not an OpenAI"},
		{`null`, "it is not an OpenAI"},
		{`[]`, "not an object"},
		{`{"messages":[],"toolConfig":{}}`, "it is not an OpenAI"},
		{`{"requests":[{"params":{"messages":[]}}]}`, "it is not an OpenAI"},
		{`{"output":[],"tools":[]}`, "reply"},
		{`{"messages":[],"method":"tools/call"}`, "JSON-RPC"},
		{`{"messages":[],"tools":[],"tools":[{"name":"a"}]}`, "repeated"},
		{`{"messages":[],"toolſ":[{"name":"a"}]}`, `taken for "tools"`},
		{`{"messages":[],"tools":{"name":"a"}}`, "not a list"},
		{`{"messages":[],"tools":"[{\"name\":\"a\"}]"}`, "not a list"},
		{tools(`{"function":{"name":"a","Name":"b"}}`), `taken for "name"`},
		{tools(`{"name":["a"]}`), "not a string"},
		{tools(`{"functionDeclarations":[{"name":"a"}]}`), "no name"},
		{tools(`{"type":"mcp"}`), `"server_label" is missing`},
		{input(`{"type":"message","Tools":[{"name":"a"}]}`), `taken for "tools"`},
		{tools(strings.Join(many, ",")), "more than 10000 tools"},
	} {
		if found, err := llm.Tools(strictjson.Read([]byte(test[0]))); found != nil || err == nil || !strings.Contains(err.Error(), test[1]) {
			t.Errorf("%.100s: got %v; want %q", test[0], err, test[1])
		}
	}
}

func BenchmarkConversation(b *testing.B) {
	message := `{"role":"user","content":[{"type":"text","text":"` + strings.Repeat(`Some words.\n`, 30) + `"}]},`
	for _, messages := range []int{300, 30_000} {
		body := []byte(`{"messages":[` + strings.Repeat(message, messages) + `{}],"tools":[{"name":"a"}]}`)
		b.Run(fmt.Sprint(messages), func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if _, err := llm.Tools(strictjson.Read(body)); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
