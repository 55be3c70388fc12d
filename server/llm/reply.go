package llm

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/toolgate/toolgate/internal/strictjson"
)

// MaxCalls is the most tool calls that a reply may make.
const MaxCalls = 1000

var errStream = errors.New("it is a stream of events, or one of them: send the complete reply")

// Call is a tool call that a reply asks the client to run.
type Call struct {
	Tool
	// Arguments is meant to be a JSON object, but the engine judges that.
	Arguments string
	// ID is what the call's result must name. It may be empty.
	ID string
	// Choice is the call's place in a Chat completion's choices.
	Choice int

	answer answer
}

// Results returns what tells the model that the call failed with message, as
// JSON values in its provider's shape. An item that is no call may have none.
func (c *Call) Results(message string) []any {
	if c.answer == nil {
		return nil
	}
	return c.answer(c.ID, message)
}

// Calls returns the calls of a complete reply in order, or why the body is no reply.
func Calls(body []byte) ([]Call, error) {
	doc := strictjson.Read(body)
	if start := bytes.TrimLeft(body, " \t\r\n"); bytes.HasPrefix(start, []byte("data:")) || bytes.HasPrefix(start, []byte("event:")) {
		return nil, errStream
	}
	root := doc.Root().Object()
	choices, output, content := root.Get("choices"), root.Get("output"), root.Get("content")
	switch rootType := root.Get("type").Text(); {
	case strings.HasPrefix(rootType, "response.") || strings.HasPrefix(rootType, "message_") || strings.HasPrefix(rootType, "content_block_"):
		doc.Fail("%w", errStream)
	case hasAny(root, "tool_calls", "function_call"):
		doc.Fail("it is one message of a Chat completion: send the whole completion")
	case !choices.Present() && !output.Present() && !content.Present():
		doc.Fail("it is not an OpenAI Chat Completions, OpenAI Responses or Anthropic Messages reply")
	}
	r := reply{doc: doc}
	for choice := range choices.Items() {
		r.choice(choice.Object())
		r.choices++
	}
	r.choices = 0
	for item := range output.Items() {
		r.item(item.Object())
	}
	for block := range content.Items() {
		r.block(block.Object())
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return r.calls, nil
}

// reply gathers the calls of one reply.
type reply struct {
	doc     *strictjson.Document
	calls   []Call
	choices int // read so far
}

func (r *reply) add(tool Tool, arguments, id string, answer answer) {
	if len(r.calls) == MaxCalls {
		r.doc.Fail("it makes more than %d tool calls", MaxCalls)
		return
	}
	r.calls = append(r.calls, Call{Tool: tool, Arguments: arguments, ID: id, Choice: r.choices, answer: answer})
}

// choice reads one choice of a Chat completion.
func (r *reply) choice(choice strictjson.Object) {
	if choice.Get("delta").Present() {
		r.doc.Fail("%w", errStream)
	}
	message := required(r.doc, choice, "message").Object()
	for value := range message.Get("tool_calls").Items() {
		call := value.Object()
		id, callType := call.Get("id").Text(), call.Get("type").Text()
		function, custom := call.Get("function").Object(), call.Get("custom").Object()
		switch {
		case callType != "" && callType != "function" && callType != "custom":
			r.add(Tool{Name: callType, Unknown: true}, string(value.Raw()), id, toolMessage)
		case function.Present() && isBlank(custom, "input"):
			r.add(nameOf(function, ""), jsonText(function.Get("arguments")), id, toolMessage)
		case custom.Present() && isBlank(function, "arguments"):
			r.add(nameOf(custom, ""), freeText(custom.Get("input")), id, toolMessage)
		default:
			r.doc.Fail(`a tool call must have one of "function" and "custom": see %s`, value)
		}
	}
	if function := message.Get("function_call").Object(); !isBlank(function, "arguments") {
		tool := nameOf(function, "")
		r.add(tool, jsonText(function.Get("arguments")), "", functionMessage(tool.Name))
	}
	// Some compatible servers put Anthropic's blocks here.
	if content := message.Get("content"); content.Kind() == '[' {
		for block := range content.Items() {
			r.block(block.Object())
		}
	}
}

// isBlank reports whether a call is absent, or has neither a name nor arguments, which is how openai-go encodes an absent one.
func isBlank(call strictjson.Object, argumentsKey string) bool {
	arguments := call.Get(argumentsKey)
	return call.Get("name").Text() == "" && (!arguments.Present() || string(arguments.Raw()) == `""`)
}

// isGoUnion reports whether arguments are the struct in which openai-go keeps them, where no rule's path would find them.
func isGoUnion(arguments strictjson.Value) bool {
	return arguments.Kind() == '{' && strictjson.Read(arguments.Raw()).Root().Object().Get("OfString").Present()
}

// item reads one output item of the Responses API.
func (r *reply) item(item strictjson.Object) {
	itemType, id := required(r.doc, item, "type").Text(), item.Get("call_id").Text()
	if inertItems[itemType] {
		return
	}
	if isGoUnion(item.Get("arguments")) {
		r.doc.Fail("it is openai-go's Response encoded anew, which garbles the arguments: send its RawJSON()")
	}
	tool, output := Tool{Name: strings.TrimSuffix(itemType, "_call")}, outputItem(itemType+"_output")
	switch itemType {
	case "function_call":
		r.add(nameOf(item, "namespace"), jsonText(item.Get("arguments")), id, output)
	case "custom_tool_call":
		r.add(nameOf(item, "namespace"), freeText(item.Get("input")), id, output)
	case "mcp_approval_request":
		r.add(nameOf(item, "server_label"), jsonText(item.Get("arguments")), item.Get("id").Text(), mcpRefusal)
	case "shell_call":
		if item.Get("environment").Object().Get("type").Text() != "container_reference" {
			r.add(tool, string(required(r.doc, item, "action").Raw()), id, shellOutput)
		}
	case "local_shell_call":
		r.add(tool, string(required(r.doc, item, "action").Raw()), id, localShellOutput)
	case "apply_patch_call":
		r.add(tool, string(required(r.doc, item, "operation").Raw()), id, patchOutput)
	case "computer_call":
		r.add(tool, computerActions(item), id, computerOutput)
	case "tool_search_call":
		if item.Get("execution").Text() != "server" {
			r.add(tool, jsonText(item.Get("arguments")), id, toolSearchOutput)
		}
	case "video_read_call", "video_metadata_call":
		if item.Get("execution").Text() != "server" {
			r.add(Tool{Name: "video_read"}, string(item.Raw()), id, videoOutput(itemType))
		}
	default:
		if tool.Unknown = true; id == "" {
			output = nil
		}
		r.add(tool, string(item.Raw()), id, output)
	}
}

// block reads one content block of an Anthropic message.
func (r *reply) block(block strictjson.Object) {
	blockType := required(r.doc, block, "type").Text()
	if inertBlocks[blockType] || strings.HasSuffix(blockType, "_tool_result") {
		return
	}
	id := block.Get("id").Text()
	result := toolResult(block.Get("toolset_name").Text())
	switch {
	case blockType == "tool_use":
		r.add(nameOf(block, "toolset_name"), string(block.Get("input").Raw()), id, result)
	case id == "":
		r.add(Tool{Name: blockType, Unknown: true}, string(block.Raw()), id, nil)
	default:
		r.add(Tool{Name: blockType, Unknown: true}, string(block.Raw()), id, result)
	}
}

// nameOf reads a call's name, in the group that is under groupKey if there is one.
func nameOf(call strictjson.Object, groupKey string) Tool {
	name := call.Get("name").Text()
	if groupKey != "" {
		name = qualify(call.Get(groupKey).Text(), name)
	}
	return Tool{Name: name}
}

// jsonText reads arguments that are JSON inside a string, as OpenAI sends them,
// or plain JSON, as some compatible servers do.
func jsonText(arguments strictjson.Value) string {
	if arguments.Kind() == '"' {
		return arguments.Text()
	}
	return string(arguments.Raw())
}

// freeText makes arguments of a custom tool's input. It is the command too,
// which is where rules on shell tools look for a script.
func freeText(input strictjson.Value) string {
	text := cmp.Or(string(input.Raw()), `""`)
	return `{"input":` + text + `,"command":` + text + `}`
}

// computerActions lists a computer call's actions, whether it has one or many.
func computerActions(call strictjson.Object) string {
	var actions []byte
	if action := call.Get("action"); action.Present() {
		actions = append(append(actions, action.Raw()...), ',')
	}
	for action := range call.Get("actions").Items() {
		actions = append(append(actions, action.Raw()...), ',')
	}
	return `{"actions":[` + string(bytes.TrimSuffix(actions, []byte(","))) + `]}`
}
