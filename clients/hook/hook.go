// Package hook answers the PreToolUse hook of Claude Code and of Codex, and
// installs that hook in their settings.
package hook

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	toolgate "github.com/toolgate/toolgate/clients/go"
	toolgatev1 "github.com/toolgate/toolgate/gen/toolgate/v1"
	"github.com/toolgate/toolgate/internal/strictjson"
)

// Agent is a coding agent, by its name on the command line.
type Agent string

// The agents.
const (
	ClaudeCode Agent = "claude-code"
	Codex      Agent = "codex"
)

const (
	event         = "PreToolUse"
	maxPayload    = 32 << 20
	byteOrderMark = "\uFEFF"
)

// Call is the tool call in an agent's payload.
type Call struct {
	Request *toolgatev1.DecideRequest
	// fromGuest marks Copilot CLI or Cursor. They run the hooks in Claude Code's
	// settings too, and may take an answer in its JSON for no objection.
	fromGuest bool
}

// BlockedError is the reason for a stop that the agent only heeds as exit status 2.
type BlockedError string

func (e BlockedError) Error() string { return string(e) }

// ReadCall reads an agent's payload to its end.
func ReadCall(input io.Reader) (*Call, error) {
	text, err := io.ReadAll(io.LimitReader(input, maxPayload+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("cannot read the payload: %w", err)
	case len(text) > maxPayload:
		return nil, fmt.Errorf("the payload is over %d MiB", maxPayload>>20)
	}
	doc := strictjson.Read(bytes.TrimPrefix(text, []byte(byteOrderMark)))
	payload := doc.Root().Object()
	name, fired := payload.Get("tool_name"), cmp.Or(payload.Get("hook_event_name").Text(), event)
	call := &Call{
		Request: &toolgatev1.DecideRequest{
			ToolName:      name.Text(),
			ArgumentsJson: string(payload.Get("tool_input").Raw()),
			RunId:         cmp.Or(payload.Get("session_id").Text(), payload.Get("conversation_id").Text()),
		},
		fromGuest: fired != event || payload.Get("timestamp").Present() && !payload.Get("permission_mode").Present(),
	}
	switch {
	case doc.Err() != nil:
		return nil, fmt.Errorf("cannot read the payload: %w", doc.Err())
	case !strings.EqualFold(fired, event):
		return nil, fmt.Errorf("this hook is for %s, and was called for %.40q", event, fired)
	case !name.Present():
		return nil, errors.New("the payload has no tool_name")
	}
	return call, nil
}

// Answer decides a call, and returns what to print: nothing, if there is no objection.
// After an error the agent must be made to block, with exit status 2. Unless it is a [BlockedError], there was no decision.
func (a Agent) Answer(ctx context.Context, gate *toolgate.Gate, call *Call) ([]byte, error) {
	permit, err := gate.Authorize(ctx, call.Request, nil)
	stop, stopped := errors.AsType[*toolgate.Stop](err)
	switch {
	case stopped && !errors.Is(stop, toolgate.ErrUnavailable):
		if call.fromGuest {
			return nil, BlockedError(stop.MessageWithRetry())
		}
		reason, _ := jsontext.AppendQuote(nil, stop.MessageWithRetry()) // invalid UTF-8 is replaced
		return output(`"permissionDecision":"deny","permissionDecisionReason":` + string(reason)), nil
	case err != nil:
		return nil, err
	case !permit.Sanitized:
		// An "allow" would skip the agent's own permission prompt.
		return nil, nil
	case call.fromGuest:
		return nil, BlockedError("This call was not run, because the policy redacts part of its arguments, which this agent's hook cannot do. Leave out secrets and personal data, or ask the user.")
	}
	arguments := jsontext.Value(permit.ArgumentsJSON)
	if err := arguments.Compact(); err != nil || arguments.Kind() != '{' {
		return nil, errors.New("the sanitized arguments are not a JSON object")
	}
	if a == Codex { // It takes updatedInput alone for a failed hook, and runs the original call.
		return output(`"permissionDecision":"allow","updatedInput":` + string(arguments)), nil
	}
	return output(`"updatedInput":` + string(arguments)), nil
}

func output(members string) []byte {
	return []byte(`{"hookSpecificOutput":{"hookEventName":"` + event + `",` + members + "}}\n")
}
