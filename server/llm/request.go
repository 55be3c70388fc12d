package llm

import (
	"slices"
	"strings"

	"github.com/toolgate/toolgate/internal/strictjson"
)

// MaxTools is the most tools that a request may offer.
const MaxTools = 10_000

// Tool is a tool that a request offers to the model.
type Tool struct {
	Name string
	// Unknown is set for a kind of tool that this package does not know. Name is then its type.
	Unknown bool
}

var requestKeys = []string{"messages", "input", "tools", "functions", "mcp_servers", "prompt", "previous_response_id", "conversation"}

// Claims reports whether a provider might take the object for a request.
func Claims(root strictjson.Object) bool { return hasAny(root, requestKeys...) }

func hasAny(object strictjson.Object, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return object.Get(key).Present() })
}

// Tools returns the tools that a request offers, each once, or why the body is no request.
func Tools(doc *strictjson.Document) ([]Tool, error) {
	root := doc.Root().Object()
	switch {
	case hasAny(root, "jsonrpc", "method"):
		doc.Fail("it has the keys of a JSON-RPC message, which no LLM request has")
	case hasAny(root, "choices", "output"):
		doc.Fail("it is a model's reply, not a request")
	case !Claims(root) || hasAny(root, "toolConfig"): // Bedrock's Converse has messages too.
		doc.Fail("it is not an OpenAI Chat Completions, OpenAI Responses or Anthropic Messages request")
	}
	offer := offer{doc: doc, seen: map[Tool]bool{}, configured: map[string]bool{}}
	offer.list(root.Get("tools"))
	offer.list(root.Get("functions"))
	if root.Get("web_search_options").Present() {
		offer.add(Tool{Name: "web_search"})
	}
	offer.conversation(root.Get("input"))
	offer.conversation(root.Get("messages"))
	offer.mcpServers(root.Get("mcp_servers"))
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return offer.tools, nil
}

// offer gathers the tools of one request.
type offer struct {
	doc   *strictjson.Document
	tools []Tool
	seen  map[Tool]bool
	// configured has the MCP servers whose tools an mcp_toolset has named.
	configured map[string]bool
}

func (o *offer) add(tool Tool) {
	switch {
	case o.seen[tool]:
	case len(o.tools) == MaxTools:
		o.doc.Fail("it offers more than %d tools", MaxTools)
	default:
		o.seen[tool] = true
		o.tools = append(o.tools, tool)
	}
}

func (o *offer) addMember(group, name string) { o.add(Tool{Name: qualify(group, name)}) }

func (o *offer) list(tools strictjson.Value) {
	for tool := range tools.Items() {
		o.tool(tool.Object(), "")
	}
}

func (o *offer) tool(tool strictjson.Object, namespace string) {
	toolType := tool.Get("type").Text()
	switch {
	case toolType == "" || toolType == "function" || toolType == "custom":
		o.named(tool, namespace)
	case toolType == "namespace" && namespace == "":
		name := required(o.doc, tool, "name").Text()
		if name == "" {
			o.doc.Fail("a namespace has no name")
		}
		for member := range tool.Get("tools").Items() {
			o.tool(member.Object(), name)
		}
	case toolType == "mcp":
		o.mcpServer(required(o.doc, tool, "server_label").Text(), tool.Get("allowed_tools"))
	case toolType == "mcp_toolset":
		o.mcpToolset(tool)
	default:
		o.builtIn(tool, toolType)
	}
}

// named adds a function or custom tool under every name that it has.
func (o *offer) named(tool strictjson.Object, namespace string) {
	found := false
	for _, holder := range [...]strictjson.Object{tool, tool.Get("function").Object(), tool.Get("custom").Object()} {
		if name := holder.Get("name"); name.Present() {
			o.addMember(namespace, name.Text())
			found = true
		}
	}
	if !found {
		o.doc.Fail("a tool has no name: see %s", tool.Value)
	}
}

func (o *offer) builtIn(tool strictjson.Object, toolType string) {
	family := family(toolType)
	hasName := hasAny(tool, "name", "function", "custom")
	switch {
	case family == "browser_toolset" || family == "computer_toolset":
		o.addMember(strings.TrimSuffix(family, "_toolset"), anyMember)
	case !builtIn[family]:
		o.add(Tool{Name: toolType, Unknown: true})
	case !hasName || family == toolType:
		// A rule on either spelling must hold.
		o.add(Tool{Name: family})
		o.add(Tool{Name: toolType})
	}
	if hasName {
		o.named(tool, "")
	}
}

// mcpServer adds the tools of a server that the provider calls itself.
func (o *offer) mcpServer(server string, allowed strictjson.Value) {
	if allowed.Kind() == '{' {
		allowed = allowed.Object().Get("tool_names")
	}
	listed := false
	for name := range allowed.Items() {
		o.addMember(server, name.Text())
		listed = true
	}
	if !listed {
		o.addMember(server, anyMember)
	}
}

func (o *offer) mcpToolset(toolset strictjson.Object) {
	server := required(o.doc, toolset, "mcp_server_name").Text()
	o.configured[server] = true
	byDefault := isEnabled(toolset.Get("default_config"), true)
	enabled := map[string]bool{}
	pinned := toolset.Get("tools")
	for name, config := range toolset.Get("configs").Object().Members() {
		if enabled[name] = enabled[name] || isEnabled(config, byDefault); enabled[name] {
			o.addMember(server, name)
		}
	}
	if !byDefault {
		return
	}
	if !pinned.Present() {
		o.addMember(server, anyMember)
	}
	for tool := range pinned.Items() {
		name := tool.Object().Get("name").Text()
		if _, configured := enabled[name]; !configured {
			o.addMember(server, name)
		}
	}
}

func isEnabled(config strictjson.Value, byDefault bool) bool {
	if enabled := config.Object().Get("enabled"); enabled.Present() {
		return enabled.Kind() != 'f'
	}
	return byDefault
}

// mcpServers adds Anthropic's servers that no toolset speaks for.
func (o *offer) mcpServers(servers strictjson.Value) {
	for item := range servers.Items() {
		server := item.Object()
		name, config := required(o.doc, server, "name").Text(), server.Get("tool_configuration")
		if (config.Present() || !o.configured[name]) && isEnabled(config, true) {
			o.mcpServer(name, config.Object().Get("allowed_tools"))
		}
	}
}

func required(doc *strictjson.Document, object strictjson.Object, key string) strictjson.Value {
	value := object.Get(key)
	if !value.Present() {
		doc.Fail("%q is missing from %s", key, object.Value)
	}
	return value
}
