package detect

import "strings"

var (
	word        = newClass(alnums + "_")
	hexDigit    = newClass(digits + "abcdefABCDEF")
	slackBody   = newClass(alnums + "-")
	bearerBody  = newClass(alnums + "-._~+/=|:%!")
	pemLabel    = newClass(uppers + digits + " ")
	pemLine     = newClass(base64s + "=")
	urlUser     = newClass(except(":/?#[]\"<>` \t\r\n"))
	hostEnd     = newClass("/?#,;")
	passwordEnd = newClass("\"` \t\r\n")
)

func openAIKey(text string, at int, _ string) (start, end int) {
	if !startsWord(text, at) || strings.HasPrefix(text[at:], "sk-ant-") {
		return miss(at)
	}
	end = base64URL.end(text, at)
	body := text[at+3 : end]
	kind, _, _ := strings.Cut(body, "-")
	known := kind == "proj" || kind == "svcacct" || kind == "admin"
	if looksGenerated(body) || known && len(body) >= 24 && digit.count(body) > 4 && !isBlankKey(body) {
		return at, end
	}
	return miss(end)
}

func anthropicKey(text string, at int, _ string) (start, end int) {
	if !strings.HasPrefix(text[at:], "sk-ant-") || !startsWord(text, at) {
		return miss(at)
	}
	end = base64URL.end(text, at)
	body := text[at+7 : end]
	kind, _, _ := strings.Cut(body, "-") // api03, admin01, oat01
	if looksGenerated(body) || len(body) >= 16 && digit.count(kind) > 0 && !isBlankKey(body) {
		return at, end
	}
	return miss(end)
}

// looksGenerated tells the body of a key from words joined by hyphens.
func looksGenerated(body string) bool {
	for i := 0; i < len(body); i++ {
		end := alnum.end(body, i)
		if end-i >= 20 || end-i >= 16 && digit.count(body[i:end]) > 0 {
			return true
		}
		i = end
	}
	return len(body) >= 24 && upper.count(body) >= 6 && lower.count(body) >= 6 && digit.count(body) > 0
}

func githubToken(text string, at int, _ string) (start, end int) {
	end = alnum.end(text, at+4)
	if end-at < 24 || !startsWord(text, at) && end-at != 40 {
		return miss(at)
	}
	if isBlankKey(text[at+4 : end]) {
		return miss(end)
	}
	return at, end
}

func githubFineGrainedToken(text string, at int, _ string) (start, end int) {
	const prefix = "github_pat_"
	start = at - len("githu")
	if start < 0 || !strings.HasPrefix(text[start:], prefix) {
		return miss(at)
	}
	end = word.end(text, start)
	if !looksGenerated(text[start+len(prefix) : end]) {
		return miss(end)
	}
	return start, end
}

// toolgateSecret finds our own keys (tgk_) and approval tokens (tgt_), whole or cut short.
func toolgateSecret(text string, at int, _ string) (start, end int) {
	const shortest = 32
	body := at + len("tgk_")
	if end = hexDigit.end(text, body); end-body < shortest {
		return miss(at)
	}
	return at, end
}

func slackToken(text string, at int, _ string) (start, end int) {
	body := at + len("xoxb-")
	if byteAt(text, body-1) != '-' || !startsWord(text, at) {
		return miss(at)
	}
	if kind := text[at : body-1]; kind != "xapp" && (kind[:3] != "xox" || strings.IndexByte("abcdeoprs", kind[3]) < 0) {
		return miss(at)
	}
	end = slackBody.end(text, body)
	if end-body < 10 || !digit.has(text, body) && !looksGenerated(text[body:end]) || isBlankKey(text[body:end]) {
		return miss(end)
	}
	if strings.HasSuffix(text[:at], "xoxe.") {
		at -= len("xoxe.")
	}
	return at, end
}

// slackWebhook finds the path of an incoming webhook, which is its password.
func slackWebhook(text string, at int, _ string) (start, end int) {
	if !strings.HasSuffix(text[:at], "hooks.slac") {
		return miss(at)
	}
	for _, kind := range []string{"k.com/services/", "k.com/workflows/", "k.com/triggers/"} {
		if strings.HasPrefix(text[at:], kind) {
			start = at + len(kind)
			if end = base64Std.end(text, start); end-start >= 30 {
				return start, end
			}
		}
	}
	return miss(at)
}

// privateKey finds a PEM, OpenSSH or PGP block from its first line to its
// last, or as far as it goes when it has been cut short.
func privateKey(text string, at int, _ string) (start, end int) {
	const dashes, begin, reach = "-----", "-----BEGIN ", 256
	from := max(0, at-40)
	start = strings.LastIndex(text[from:at], begin)
	if start < 0 || !strings.HasSuffix(text[:at], "PRIVAT") || !strings.HasPrefix(text[at:], "E KEY") {
		return miss(at)
	}
	start += from
	end = pemLabel.end(text, start+len(dashes))
	if end < at || !strings.HasPrefix(text[end:], dashes) {
		return miss(at)
	}
	end += len(dashes)
	if n := strings.Index(text[end:], dashes); n >= 0 && strings.HasPrefix(text[end+n:], dashes+"END ") {
		if lacksKey(text[end : end+n]) {
			return miss(end)
		}
		end = pemLabel.end(text, end+n+len(dashes))
		return start, len(text) - len(strings.TrimPrefix(text[end:], dashes))
	}
	if lacksKey(text[end:min(len(text), end+reach)]) {
		return miss(end)
	}
	for {
		next := gapEnd(text, end, blank)
		line := pemLine.end(text, next)
		switch {
		case strings.HasPrefix(text[next:], "Proc-Type:"), strings.HasPrefix(text[next:], "DEK-Info:"), strings.HasPrefix(text[next:], "Version:"):
			header, _, _ := strings.Cut(text[next:], "\n")
			line = next + len(header)
		case line == next, line-next < 16 && byteAt(text, line) == ' ':
			return start, end
		}
		end = line
	}
}

// jwt finds a signed token of three parts or an encrypted one of five.
func jwt(text string, at int, _ string) (start, end int) {
	if !startsWord(text, at) {
		return miss(at)
	}
	var ends [5]int
	parts := 0
	for end = at - 1; parts < len(ends) && (parts == 0 || byteAt(text, end) == '.'); parts++ {
		end = base64URL.end(text, end+1)
		for byteAt(text, end) == '=' {
			end++
		}
		ends[parts] = end
	}
	switch {
	case parts < 3 || ends[0]-at < 10:
	case parts == 5 && ends[4]-ends[3] > 16:
		return at, ends[4]
	case ends[1]-ends[0] > 3:
		return at, ends[2]
	}
	return miss(ends[0])
}

// bearerToken finds what follows "Bearer", unless that is a word or a placeholder.
func bearerToken(text string, at int, key string) (start, end int) {
	after := at + len("bearer")
	if after >= len(text) || text[at+4]|0x20 != 'e' || text[at+5]|0x20 != 'r' || !startsWord(text, at) {
		return miss(at)
	}
	switch start = urlGapEnd(text, gapEnd(text, after, blank)); {
	case text[after] == '+' && looksGenerated(text[after+1:base64URL.end(text, after+1)]): // A form's space.
		start++
	case start == after, text[after] == '\\' && byteAt(text, at-1) == '\\': // A folder, as in auth\bearer\tests.
		return miss(at)
	}
	token := strings.TrimRight(text[start:bearerBody.end(text, start)], ".:!")
	end = start + len(token)
	numbers := digit.count(token)
	switch {
	case len(token) < 6 || strings.Contains(token, "://"):
	case len(token) >= 16 && (numbers > 0 || alnum.end(token, 0) >= 16 && !strings.HasSuffix(token, "s")),
		len(token) >= 8 && numbers > 1 && letter.count(token) > 1,
		looksGenerated(token),
		(numbers > 0 || byteAt(text, end) != ' ') && labelled(text, at, key, "authorization"):
		if numbers > 0 || !labelled(token, min(len(token), 40), "", "your", "token", "key", "xxx", "auth") {
			return start, end
		}
	}
	return miss(max(start, end-len("bearer")))
}

// urlPassword finds the password in scheme://user:password@host. People leave
// '@', '/', '?' and '#' in it unescaped.
func urlPassword(text string, at int, _ string) (start, end int) {
	if byteAt(text, at+2) != '/' {
		return miss(at)
	}
	colon := urlUser.end(text, at+3)
	if byteAt(text, colon) != ':' {
		return miss(at)
	}
	start = colon + 1
	end = start
	port := digit.end(text, start)
	for i := start; i < len(text) && !passwordEnd[text[i]] && !strings.HasPrefix(text[i-1:], "://"); i++ {
		if text[i] == '@' {
			end = i
		} else if hostEnd[text[i]] && (end > start || i == port) {
			break
		}
	}
	if end == start || text[end-1] == '/' || strings.HasPrefix(text[end:], "@sha256:") || isPlaceholder(text[start:end]) {
		return miss(at)
	}
	return start, end
}
