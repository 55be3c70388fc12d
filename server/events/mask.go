package events

import (
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/engine"
)

const (
	// maxArgumentsBytes is where an event's masked arguments are cut.
	maxArgumentsBytes = 4 << 10
	// maxNameBytes is where a tool's name, an agent's id or a run's is cut.
	maxNameBytes = 256
)

// maskArguments masks and cuts the arguments. The policy, which may be nil, also masks what its sanitize rules find.
func (e *Event) maskArguments(policy *engine.Policy) {
	if e.Surface == engine.Inbound {
		e.Arguments = ""
		return
	}
	// A call that made the engine panic, and was denied, must not then end the server from here.
	defer func() {
		if recover() != nil {
			e.Arguments, e.Masked = `{"withheld":"internal_error"}`, true
		}
	}()
	// The engine gives these codes only for arguments that it has read.
	valid := e.ReasonCode == engine.CodeRuleMatched || e.ReasonCode == engine.CodeDefaultVerdict
	call := engine.Call{Tool: e.Tool, Arguments: e.Arguments}
	if e.ReasonCode == engine.CodeInvalidToolName {
		call.Tool = "" // What is left of a name that was cut may be valid.
	}
	masked := policy.MaskDecided(call, valid, maxArgumentsBytes)
	e.Arguments, e.Masked, e.Truncated = masked.Text, masked.Changed, masked.Cut
}

// cleanText masks a name or a reason, and makes it valid UTF-8.
func cleanText(text string) string {
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, "\uFFFD")
	}
	return engine.MaskText(text)
}

// MaskName returns a name that came from a caller as an event keeps it.
// It must come before quoting, whose escapes can hide a secret from masking.
func MaskName(name string) string { return cleanText(ClipName(name)) }

// ClipName bounds a name. It masks first, since half a secret may not look like one.
func ClipName(name string) string {
	if len(name) <= maxNameBytes {
		return name
	}
	const longestSecret = 16 << 10
	if name = cleanText(name[:min(len(name), longestSecret)]); len(name) <= maxNameBytes {
		return strings.Clone(name)
	}
	return strings.ToValidUTF8(name[:maxNameBytes], "") + "…"
}
