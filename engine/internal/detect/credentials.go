package detect

import (
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A term in a name says that its value is a credential.
type term struct {
	text  string
	place place
}

type place uint8

const (
	anywhere place = iota
	asWord
	atEnd
	asLastWord
)

// terms are indexed by their last two letters.
var terms = func() (index [32 * 32][]term) {
	for place, texts := range map[place]string{
		anywhere: "password passwd passphrase passcode secret credential authorization cookie apikey accesskey accountkey " +
			"authkey clientkey encryptionkey licensekey masterkey privatekey sessionkey signingkey sshkey subscriptionkey " +
			"accesstoken apitoken authtoken refreshtoken tokenvalue cardnumber securitycode socialsecurity mnemonic seedphrase",
		asWord:     "pwd ssn ssns cvv cvc creds",
		atEnd:      "token",
		asLastWord: "pass pw pin otp totp auth bearer jwt sig",
	} {
		for text := range strings.FieldsSeq(texts) {
			n := letterPair(text[len(text)-2], text[len(text)-1])
			index[n] = append(index[n], term{text, place})
		}
	}
	return index
}()

func letterPair(a, b byte) int { return int(a&31)<<5 | int(b&31) }

// namesCredential reports whether a key, variable or option is called
// something like password, however its words are cased and joined.
func namesCredential(name string) bool {
	var last byte
	for i := range len(name) {
		c := name[i]
		if c >= 0x80 || c == '\\' {
			return namesCredential(foldName(name))
		}
		if !letter[c] {
			continue
		}
		for _, t := range terms[letterPair(last, c)] {
			if len(t.text) <= i+1 && t.endsAt(name, i+1) {
				return true
			}
		}
		last = c
	}
	return false
}

// foldName undoes escapes, accents and full-width forms, and leaves only ASCII.
func foldName(name string) string {
	var plain unescaped
	plain.read(name)
	return strings.Map(func(r rune) rune {
		if r >= 0x80 || r == '\\' {
			return -1
		}
		return r
	}, norm.NFKD.String(string(plain.text)))
}

var nonLetter = newClass(except(uppers + lowers))

func (t term) endsAt(name string, end int) bool {
	start := end
	for n := len(t.text) - 1; n >= 0; n-- {
		if start = nonLetter.start(name, start) - 1; start < 0 || name[start]|0x20 != t.text[n] {
			return false
		}
	}
	isLast := nonLetter.end(name, end) == len(name)
	switch t.place {
	case asWord:
		return isWordBreak(name, start) && isWordBreak(name, end)
	case atEnd:
		return isLast && !strings.HasSuffix(strings.ToLower(name[:nonLetter.start(name, start)]), "page")
	case asLastWord:
		return isLast && isWordBreak(name, start)
	default:
		return !strings.HasPrefix(name[end:], "ar") // secretary
	}
}

func isWordBreak(name string, i int) bool {
	return !letter.has(name, i-1) || !letter.has(name, i) || upper[name[i]] && (lower[name[i-1]] || lower.has(name, i+1))
}

var (
	nameByte     = newClass(alnums + "_-.")
	quoting      = newClass(`"'\]*`)
	spaces       = newClass(" \t")
	bareValue    = newClass(except(" \t\r\n\"'&"))
	restOfWord   = newClass(except(" \t\r\n\"'"))
	restOfLine   = newClass(except("\r\n\"'"))
	restOfMember = newClass(except("\r\n,}]"))
	loginByte    = newClass(alnums + "_-.@+/${}")
	opening      = newClass(`"'`)
)

// assignedCredential finds the value in password=…, "password": …, env["password"] = … or Password: ….
func assignedCredential(text string, at int, _ string) (start, end int) {
	quoted := gapStart(text, at, spaces)
	nameEnd := quoting.start(text, quoted)
	nameStart := nameByte.start(text, nameEnd)
	if nameEnd < quoted && byteAt(text, nameStart-1) == ' ' {
		nameStart = nameByte.start(text, nameStart-1) // "api key"
	}
	afterEscape := min(separatorEnd(text, nameStart-1), nameEnd) // "\npwd" may be either name.
	if !namesCredential(text[nameStart:nameEnd]) && (afterEscape == nameStart || !namesCredential(text[afterEscape:nameEnd])) {
		if text[at] == ':' && isCurlLogin(text, at) {
			return valueAt(text, at+1, restOfWord)
		}
		return miss(at)
	}
	if next := byteAt(text, at+1); next == '=' || next == '>' {
		at++
	}
	switch {
	case nameEnd < quoted && strings.Trim(text[nameEnd:quoted], "]*") != "":
		return valueAt(text, gapEnd(text, at+1, blank), restOfMember)
	case text[at] == ':' && joinsWord(text, nameStart, at):
		return valueAt(text, at+1, restOfWord)
	case text[at] == ':':
		return valueAt(text, gapEnd(text, at+1, spaces), restOfLine)
	}
	return valueAt(text, gapEnd(text, at+1, spaces), bareValue)
}

// joinsWord reports whether a colon is inside one word of a command, as in -v $PWD:/app
// or fix-auth:main. What follows that word is not its value, and a log must show it.
func joinsWord(text string, nameStart, colon int) bool {
	indent := spaces.start(text, nameStart)
	startsLine := indent == 0 || text[indent-1] == '\\' || gapStart(text, indent, blank) < indent
	isHeader := startsLine || opening[text[indent-1]] || labelled(text[nameStart:colon], colon-nameStart, "", "authorization", "cookie")
	return !isHeader && !spaces.has(text, colon-1) && byteAt(text, colon+1) != '*' && gapEnd(text, colon+1, blank) == colon+1
}

// isCurlLogin reports whether a colon is that of curl -u user:password.
func isCurlLogin(text string, colon int) bool {
	const reach = 512
	user := loginByte.start(text, colon)
	end := quoting.start(text, user)
	if end < user && opening.has(text, backslash.end(text, colon+1)) {
		return false // "user:" has no password, and its quote opens none.
	}
	before := text[max(0, end-reach):end]
	return (strings.HasSuffix(before, " -u ") || strings.HasSuffix(before, " --user ")) && strings.Contains(before, "curl ")
}

// optionCredential finds the value in --password ….
func optionCredential(text string, at int, _ string) (start, end int) {
	end = nameByte.end(text, at)
	if start = gapEnd(text, end, spaces); start == end || byteAt(text, start) == '-' || !namesCredential(text[at:end]) {
		return miss(end)
	}
	return valueAt(text, start, bareValue)
}

// valueAt returns the inside of a quoted string, a whole object or list, or a run of bare bytes.
func valueAt(text string, i int, bare *class) (start, end int) {
	open := backslash.end(text, i)
	switch byteAt(text, open) {
	case '"':
		return open + 1, max(open+1, closingQuote(text, open+1, open-i))
	case '\'':
		for end = open + 1; end < len(text) && (text[end] != '\'' || open == i && text[end-1] == '\\'); {
			end++
		}
		return open + 1, end
	case '{', '[':
		return i, closingBracket(text, i)
	}
	if end = bare.end(text, i); byteAt(text, end) == '"' {
		end = max(i, backslash.start(text, end)) // They escape the quote.
	}
	return i, end
}
