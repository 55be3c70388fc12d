// Package llm reads the tools that an LLM request offers and the calls that a
// reply makes, in OpenAI Chat Completions, OpenAI Responses and Anthropic Messages.
//
// It never guesses which API a body is for. It looks in every place that any of
// them has, so a body cannot hide a tool by posing as another format.
package llm

import (
	"regexp"
	"strings"
	"sync"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/mcpmessage"
)

// anyMember stands for the tools of a group that does not list them.
const anyMember = "*"

// qualify names a member of a namespace, toolset or MCP server. A group that is
// spelled with "__" keeps that spelling, which globs also match dotted.
func qualify(group, name string) string {
	switch {
	case group == "":
		return name
	case len(group) > engine.MaxToolNameBytes: // Too long already: it is not copied for each member.
		return group
	case strings.Contains(group, "__"):
		return mcpmessage.Qualify(strings.TrimSuffix(group, "__")+"__", name)
	default:
		return mcpmessage.Qualify(group+".", name)
	}
}

var version = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(_use_preview|_preview)?(_\d{8}|_\d{4}_\d\d_\d\d)?$`)
})

// family is a built-in tool's type without its version: web_search for web_search_preview_2025_03_11.
func family(toolType string) string {
	if len(toolType) > engine.MaxToolNameBytes {
		return toolType
	}
	return toolType[:version().FindStringIndex(toolType)[0]]
}

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// builtIn has the families of the providers' own tools.
var builtIn = setOf(`
	apply_patch clock code_interpreter computer file_search image_generation local_shell
	programmatic_tool_calling shell tool_search video_read web_search
	advisor bash code_execution memory text_editor tool_search_tool_bm25 tool_search_tool_regex wait web_fetch`)

// inertItems are the Responses output items that ask nothing of the client:
// text, results, and calls that the provider has already run.
var inertItems = setOf(`
	message agent_message reasoning reasoning_deadline current_time_reminder compaction
	additional_tools configuration_update mcp_list_tools mcp_approval_response
	clock_call code_interpreter_call file_search_call image_generation_call mcp_call multi_agent_call program web_search_call
	apply_patch_call_output clock_call_output computer_call_output custom_tool_call_output function_call_output
	local_shell_call_output multi_agent_call_output program_output shell_call_output tool_search_output
	video_metadata_call_output video_read_call_output`)

// inertBlocks is the same for Anthropic's content blocks, besides those that end in _tool_result,
// and for the parts of a Chat message's content.
var inertBlocks = setOf(`
	text thinking redacted_thinking compaction container_upload fallback mcp_tool_listing mcp_tool_use server_tool_use
	refusal image_url`)
