package llm

// answer builds the items that tell the model that the call with an id has failed.
type answer func(id, message string) []any

type object = map[string]any

// Chat Completions: messages.

func toolMessage(id, message string) []any {
	return []any{object{"role": "tool", "tool_call_id": id, "content": message}}
}

func functionMessage(name string) answer {
	return func(_, message string) []any {
		return []any{object{"role": "function", "name": name, "content": message}}
	}
}

// Anthropic Messages: content blocks of the next user message.

func toolResult(toolset string) answer {
	return func(id, message string) []any {
		block := object{"type": "tool_result", "tool_use_id": id, "is_error": true, "content": message}
		if toolset != "" {
			block["toolset_name"] = toolset
		}
		return []any{block}
	}
}

// Responses: input items.

func outputItem(itemType string) answer {
	return func(id, message string) []any {
		return []any{object{"type": itemType, "call_id": id, "output": message}}
	}
}

func mcpRefusal(id, message string) []any {
	return []any{object{"type": "mcp_approval_response", "approval_request_id": id, "approve": false, "reason": message}}
}

func shellOutput(id, message string) []any {
	const cannotExecute = 126
	chunk := object{"stdout": "", "stderr": message, "outcome": object{"type": "exit", "exit_code": cannotExecute}}
	return []any{object{"type": "shell_call_output", "call_id": id, "output": []any{chunk}}}
}

// localShellOutput has the call's id twice: the SDKs' types name it id, and every other output call_id.
func localShellOutput(id, message string) []any {
	return []any{object{"type": "local_shell_call_output", "id": id, "call_id": id, "output": message}}
}

func patchOutput(id, message string) []any {
	return []any{object{"type": "apply_patch_call_output", "call_id": id, "status": "failed", "output": message}}
}

func videoOutput(callType string) answer {
	return func(id, message string) []any {
		item := object{"type": callType + "_output", "call_id": id, "execution": "client", "output": message}
		if callType == "video_read_call" {
			item["status"] = "incomplete"
		}
		return []any{item}
	}
}

// blankScreen is one white pixel.
const blankScreen = "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="

// The next two outputs have no place for text, so a message follows them.

func computerOutput(id, message string) []any {
	screenshot := object{"type": "computer_screenshot", "image_url": blankScreen}
	return []any{object{"type": "computer_call_output", "call_id": id, "status": "incomplete", "output": screenshot}, note(message)}
}

func toolSearchOutput(id, message string) []any {
	return []any{object{"type": "tool_search_output", "call_id": id, "execution": "client", "tools": []any{}}, note(message)}
}

func note(message string) object {
	return object{"type": "message", "role": "user", "content": message}
}
