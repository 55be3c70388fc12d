package events

import "github.com/toolgate/toolgate/engine"

// maxArgumentsBytes is where an event's masked arguments are cut.
const maxArgumentsBytes = 4 << 10

// Arguments is a call's arguments, which can be read only in their masked form.
// Masking waits until then, so that no decision waits for it. The zero value is none.
type Arguments struct {
	// call and policy are set until the arguments are masked.
	unmasked bool
	call     engine.Call
	policy   *engine.Policy

	text string
	cut  bool
}

// ArgumentsOf keeps the arguments of a call. The policy, which may be nil, also masks what its sanitize rules find.
func ArgumentsOf(call engine.Call, policy *engine.Policy) Arguments {
	if call.Surface == engine.Inbound {
		return Arguments{}
	}
	return Arguments{unmasked: true, call: call, policy: policy}
}

// Masked returns the masked JSON text. If cut is set, it is only the first 4 KiB.
func (a *Arguments) Masked() (text string, cut bool) {
	if a.unmasked {
		text, cut = mask(a.call, a.policy)
		*a = Arguments{text: text, cut: cut}
	}
	return a.text, a.cut
}

func mask(call engine.Call, policy *engine.Policy) (text string, cut bool) {
	// A call that made the engine panic, and was denied, must not then end the server from here.
	defer func() {
		if recover() != nil {
			text = `{"withheld":"internal_error"}`
		}
	}()
	if policy == nil {
		return engine.MaskCut(call, maxArgumentsBytes)
	}
	return policy.MaskCut(call, maxArgumentsBytes)
}

func (a *Arguments) size() int { return len(a.call.Tool) + len(a.call.Arguments) + len(a.text) }
