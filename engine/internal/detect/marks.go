package detect

import "strings"

// These functions read what Mask wrote. They err only towards true.

const markStart = "[redacted:"

// HasMark reports whether masking may have changed JSON text.
func HasMark(json string) bool { return strings.Contains(json, markStart) }

// MayHideNumber reports whether a masked JSON value is a string only because of its mask.
func MayHideNumber(json string) bool {
	return strings.HasPrefix(json, `"`+markStart) && strings.IndexByte(json, ']') == len(json)-len(`]"`)
}

// MayHideContainer reports whether a masked JSON value may have been an object or a list.
func MayHideContainer(json string) bool { return json == `"`+markStart+credential+`]"` }

var nameLetter = newClass(lowers + strings.ToUpper(lowers) + "_")

// MayHideName reports whether a masked key may have been name, in any letter case.
func MayHideName(key, name string) bool {
	const shortestFindOfLetters = len("AKIA") + 16
	if len(name) < shortestFindOfLetters && nameLetter.end(name, 0) == len(name) {
		return strings.Contains(key, markStart+"custom]")
	}
	return HasMark(key)
}
