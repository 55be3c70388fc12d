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

// isBlankKey reports whether the body of a key is left for the reader to fill in: xxxxxxxx or your-key-here.
func isBlankKey(body string) bool {
	const shortestFiller = 8
	rest := strings.TrimRight(body, "xX")
	if len(body)-len(rest) >= shortestFiller {
		return !looksGenerated(rest)
	}
	return !looksGenerated(body) && labelled(body, min(len(body), 20), "", "your-", "your_")
}

// isExampleLogin reports whether a URL only shows where the user and the password go.
func isExampleLogin(user, password string) bool {
	return (strings.EqualFold(user, "user") || strings.EqualFold(user, "username")) && strings.EqualFold(password, "password")
}

// lacksKey reports whether what follows the first line of a PEM block, up to
// its last if it has one, is code, prose or a placeholder.
func lacksKey(body string) bool {
	const shortestLine = 20
	for i := 0; i < len(body); i++ {
		end := base64Std.end(body, i)
		if end-i >= shortestLine && !isBlankKey(body[i:end]) {
			return false
		}
		i = end
	}
	start := gapEnd(body, 0, blank)
	if start == len(body) {
		return false // The key may be in the next string of a list.
	}
	isSameLine := gapEnd(body, 0, spaces) == start
	return isSameLine || isPlaceholder(body[start:restOfRow.end(body, start+1)])
}

var restOfRow = newClass(except("\\\r\n"))
