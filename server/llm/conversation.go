package llm

import "github.com/toolgate/toolgate/internal/strictjson"

// conversation adds the tools that are offered between messages. Calls that were
// made earlier are history, and are passed over.
func (o *offer) conversation(items strictjson.Value) {
	if items.Kind() == '"' {
		return
	}
	for value := range items.Items() {
		if value.Kind() != '{' {
			continue
		}
		item := value.Object()
		switch tools := item.Get("tools"); {
		case item.Get("type").Text() == "mcp_list_tools": // What a server has, not what is offered.
		case tools.Kind() == '{':
			update := tools.Object()
			o.update(update.Get("add"))
			o.update(update.Get("replace"))
		default:
			o.list(tools)
		}
		o.blocks(item.Get("content"), true)
	}
}

// update reads the entries of a configuration_update. A reference to a whole
// group adds nothing: the group is read where it is declared.
func (o *offer) update(entries strictjson.Value) {
	for value := range entries.Items() {
		entry := value.Object()
		reference := entry.Get("reference").Object()
		if entry.Get("definition").Present() || !reference.Present() {
			o.tool(required(o.doc, entry, "definition").Object(), "")
		}
		switch referenceType := reference.Get("type").Text(); {
		case referenceType == "mcp" && reference.Get("name").Present():
			o.addMember(reference.Get("server_label").Text(), reference.Get("name").Text())
		case reference.Present() && referenceType != "mcp" && referenceType != "namespace":
			o.tool(reference, reference.Get("namespace").Text())
		}
	}
}

func (o *offer) blocks(content strictjson.Value, isOutermost bool) {
	if content.Kind() != '[' {
		return
	}
	for value := range content.Items() {
		if value.Kind() != '{' {
			continue
		}
		switch block := value.Object(); block.Get("type").Text() {
		case "tool_addition":
			o.addition(block.Get("tool").Object())
		case "compaction":
			if isOutermost {
				o.blocks(block.Get("tool_changes"), false)
			}
		}
	}
}

func (o *offer) addition(tool strictjson.Object) {
	switch tool.Get("type").Text() {
	case "tool_definition":
		o.tool(tool.Get("definition").Object(), "")
	case "tool_reference":
		o.named(tool, "")
	case "mcp_tool_reference":
		o.addMember(tool.Get("server_name").Text(), tool.Get("name").Text())
	case "mcp_toolset_reference": // The toolset is read where it is declared.
	default:
		o.tool(tool, "")
	}
}
