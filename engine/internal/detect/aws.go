package detect

import "strings"

const awsSecretSize = 40

func awsAccessKey(text string, at int, _ string) (start, end int) {
	end = upperDigit.end(text, at)
	switch text[at : at+4] {
	case "AKIA", "ASIA", "ABIA", "ACCA":
		if end-at == 20 && (!upperDigit.has(text, at-1) || startsWord(text, at)) {
			return at, end
		}
	}
	return miss(end)
}

// awsSecretKey finds 40 characters of base64. They have no prefix, so they
// count after a label or an access key, or where they can be little else.
func awsSecretKey(text string, at int, key string) (start, end int) {
	start = at + 1
	end = base64Std.end(text, start)
	if end-start == awsSecretSize+1 && byteAt(text, at) == '\\' {
		start++ // An escape of any language, such as \0 or sed's \1.
	} else if end-start > awsSecretSize {
		start = min(separatorEnd(text, at), end-awsSecretSize)
	}
	if end-start < awsSecretSize || byteAt(text, end) == '=' {
		return miss(end)
	}
	if end-start == awsSecretSize && isSecretKey(text, at, start, key) {
		return start, end
	}
	return secretKeyInPath(text, start, end, key)
}

// isSecretKey judges a whole run of base64, which follows the separator that begins at text[at].
func isSecretKey(text string, at, start int, key string) bool {
	end := start + awsSecretSize
	token := text[start:end]
	ups, lows := upper.count(token), lower.count(token)
	if ups == 0 || lows == 0 {
		return false // A hash.
	}
	if humps, inWords := countPairs(token); ups+lows == len(token) && humps >= 4 && inWords >= 20 {
		return false // A name in CamelCase, as about one key in a million looks.
	}
	if hasSecretLabel(text, start, key) && (ups >= 6 || !strings.Contains(token, "/")) {
		return true
	}
	before, after := byteAt(text, at), byteAt(text, end)
	inLonger := before == '-' || before == '_' || before == '.' || before == '%' || token[0] == '/' ||
		after == '-' || after == '_' || after == '.' && alnum.has(text, end+1)
	return ups >= 10 && lows >= 8 && strings.ContainsAny(token, "+/") && strings.ContainsAny(token, digits+"+") && !inLonger && !continuesBlock(text, at+1)
}

func hasSecretLabel(text string, i int, key string) bool {
	return labelled(text, i, key, "secret", "akia", "asia")
}

// continuesBlock reports whether i begins a line after a full line of base64.
func continuesBlock(text string, i int) bool {
	return i > 61 && text[i-1] == '\n' && base64Std.count(text[i-61:i-1]) >= 59
}

// secretKeyInPath finds a key among the names of a path, whose slashes join
// them all into one run of base64. Longer base64 has no names around it.
func secretKeyInPath(text string, from, to int, key string) (start, end int) {
	for start = from; start+awsSecretSize <= to; {
		end = start + awsSecretSize
		if after := byteAt(text, end); (end == to || after == '/') && after != '-' && after != '_' && looksRandom(text[start:end]) {
			isKey := strings.ContainsAny(text[start+1:end-1], "+/") || hasSecretLabel(text, start, key)
			if isKey && areNames(text[end:to]) && !mayBeDigest(text, from, start, to) && !continuesBlock(text, from) {
				return start, end
			}
			if text[start] != '/' {
				break
			}
		}
		name, _, _ := strings.Cut(text[start:to], "/")
		if !areNames(name) {
			break
		}
		start += len(name) + 1
	}
	return miss(to)
}

// mayBeDigest reports whether a run has so little besides the key at start that it may be names by chance.
func mayBeDigest(text string, from, start, to int) bool {
	const fingerprintSize = 43
	if to-from == fingerprintSize && strings.HasSuffix(text[:from], "SHA256:") {
		return true
	}
	rest, before := text[from:start]+text[start+awsSecretSize:to], byteAt(text, from-1)
	inPath := text[from] == '/' || before == '.' || before == '-' || before == '_' || before == ':' && digit.end(text, from) == start-1
	return len(rest) > 1 && len(rest) <= 8 && !inPath && (lower.count(rest) < 3 || upper.count(rest) > 0)
}

// areNames reports whether each part of a path is in one letter case or in CamelCase.
func areNames(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		hasLower, hasLoneUpper := false, false
		for i := range len(name) {
			hasLower = hasLower || lower[name[i]]
			hasLoneUpper = hasLoneUpper || upper[name[i]] && (!lower.has(name, i+1) || !lower.has(name, i+2))
			if name[i] == '+' || hasLower && hasLoneUpper {
				return false
			}
		}
	}
	return true
}

// looksRandom tells a key from a stretch of a path, also one with an id in it.
func looksRandom(token string) bool {
	if strings.HasPrefix(token, "//") {
		return false
	}
	humps, inWords := countPairs(token)
	if humps < 4 || inWords > 14 || upper.count(token) < 10 || areNames(token) {
		return false
	}
	for name := range strings.SplitSeq(token, "/") {
		if len(name) >= 3 && upper.count(name[1:]) == 0 && lower.count(name) >= 2 {
			return false
		}
	}
	return true
}

// countPairs counts the small letters before a capital or digit, and those before another small one.
func countPairs(token string) (humps, inWords int) {
	for i := 1; i < len(token); i++ {
		if lower[token[i-1]] && lower[token[i]] {
			inWords++
		} else if lower[token[i-1]] && upperDigit[token[i]] {
			humps++
		}
	}
	return humps, inWords
}
