package strictjson

import "bytes"

// The functions here step through text that Read has found to be JSON. A decoder
// would check a call's arguments again at each level of the envelope around them.

// childAfter returns the container's next item, key or member from an offset between two of them.
func (v Value) childAfter(at int) (child Value, ok bool) {
	text := v.doc.text
	for isGap(text[at]) {
		at++
	}
	if at == v.end-1 {
		return Value{}, false
	}
	return Value{doc: v.doc, start: at, end: valueEnd(text, at)}, true
}

func isGap(c byte) bool { return c <= ' ' || c == ',' || c == ':' }

// valueEnd returns where a value inside a container ends.
func valueEnd(text []byte, at int) int {
	if first := text[at]; first == '"' {
		return stringEnd(text, at)
	} else if first != '{' && first != '[' {
		for !isGap(text[at]) && text[at] != '}' && text[at] != ']' {
			at++
		}
		return at
	}
	for depth := 0; ; at++ {
		switch text[at] {
		case '"':
			at = stringEnd(text, at) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
}

// stringEnd finds the first quote after the opening one that follows an even number of backslashes.
func stringEnd(text []byte, at int) int {
	for {
		at += 1 + bytes.IndexByte(text[at+1:], '"')
		backslashes := 0
		for text[at-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return at + 1
		}
	}
}
