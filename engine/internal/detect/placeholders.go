package detect

import "strings"

// These functions know what examples and templates write in place of a secret.

// isPlaceholder reports whether text stands for a secret that is kept elsewhere.
func isPlaceholder(text string) bool {
	for _, open := range []string{"${", "$(", "{{", "%(", "[redacted:"} {
		if strings.HasPrefix(text, open) {
			return true
		}
	}
	switch first, last := text[0], text[len(text)-1]; {
	case first == '$':
		return len(text) > 1 && !digit.has(text, 1) && word.end(text, 1) == len(text) && (lower.count(text) == 0 || upperDigit.count(text) == 0)
	case first == '<' && last == '>', first == '{' && last == '}', first == '[' && last == ']':
		return true
	case first == '%' && last == '%':
		return word.end(text, 1) == len(text)-1
	}
	return text == "%s" || strings.Trim(text, "*.xX") == "" || strings.EqualFold(text, "redacted") || isBlankKey(text)
}

// isBlankKey reports whether the body of a key is words that ask for one, such as your-key-here.
// Text that has a key's own form is a find however it looks, since that is what people try a guard with.
func isBlankKey(body string) bool {
	return !looksGenerated(body) && labelled(body, min(len(body), 20), "", "your-", "your_")
}

// lacksKey reports whether what follows the first line of a PEM block, up to
// its last if it has one, is code, prose or a placeholder.
func lacksKey(body string) bool {
	const shortestLine = 20
	for i := 0; i < len(body); i++ {
		end := base64Std.end(body, i)
		if end-i >= shortestLine {
			return false
		}
		i = end
	}
	start := gapEnd(body, 0, blank)
	if start == len(body) {
		return false // The key may be in the next string of a list.
	}
	if gapEnd(body, 0, spaces) == start { // A key's line breaks may have been lost, or become spaces.
		first := body[start:base64Std.end(body, start)]
		return first == "" || start > 0 && upperDigit.count(first) < 2
	}
	return isPlaceholder(body[start:restOfRow.end(body, start+1)])
}

var restOfRow = newClass(except("\\\r\n"))
