package shell

import "strings"

// A word is a string in which marks stand for the parts that only running the
// script would reveal. Marks are control bytes, which no script may contain,
// so they survive being pasted into nested code and parsed again.
const (
	// markEnv is text from outside the script, such as an environment variable. It is an operand.
	markEnv = 0x10 + iota
	// markEnvList is the same unquoted: any number of operands.
	markEnvList
	// markStar and markOne are the wildcards of a file glob.
	markStar
	markOne
	// markLost is text that the script set, no longer known except that it is no flag.
	markLost
	// markInput is one word of data that the script reads.
	markInput
	// markOpaque is the output of a quoted substitution: one word, and anything.
	markOpaque
	// markSplit is any number of words, and anything.
	markSplit
	// markNext separates the words of a list.
	markNext
	// markEmpty keeps an empty word in a list.
	markEmpty
)

// The marks as words.
const (
	envWord     = string(rune(markEnv))
	envListWord = string(rune(markEnvList))
	starWord    = string(rune(markStar))
	oneWord     = string(rune(markOne))
	lostWord    = string(rune(markLost))
	inputWord   = string(rune(markInput))
	opaqueWord  = string(rune(markOpaque))
	splitWord   = string(rune(markSplit))
	nextWord    = string(rune(markNext))
	emptyWord   = string(rune(markEmpty))
)

// inert replaces a byte that is plain text to the shell but special to this package or its parser.
const inert = 0x7f

// marks is a set of marks.
type marks uint16

const (
	hasEnv marks = 1 << iota
	hasEnvList
	hasStar
	hasOne
	hasLost
	hasInput
	hasOpaque
	hasSplit
	hasNext
	hasEmpty

	outside   = hasEnv | hasEnvList
	wildcards = hasStar | hasOne
	// unbounded parts may be anything, a flag included.
	unbounded = hasInput | hasOpaque | hasSplit
	// runtimeMade parts are the script's own doing, and unknown.
	runtimeMade = hasLost | unbounded
	// uncounted parts make an unknown number of words.
	uncounted = hasEnvList | wildcards | hasLost | hasSplit
)

func markOf(c byte) marks {
	if c < markEnv || c > markEmpty {
		return 0
	}
	return 1 << (c - markEnv)
}

func marksIn(word string) (found marks) {
	for i := range len(word) {
		found |= markOf(word[i])
	}
	return found
}

// knownHead returns the text before the first mark.
func knownHead(word string) string {
	for i := range len(word) {
		if markOf(word[i]) != 0 {
			return word[:i]
		}
	}
	return word
}

// knownTail returns the text after the last mark.
func knownTail(word string) string {
	for i := len(word) - 1; i >= 0; i-- {
		if markOf(word[i]) != 0 {
			return word[i+1:]
		}
	}
	return word
}

// joinList packs words into the value of an array or of the positional parameters.
func joinList(words []string) string {
	if len(words) == 1 && words[0] != "" {
		return words[0]
	}
	var list strings.Builder
	for i, word := range words {
		if i > 0 {
			list.WriteByte(markNext)
		}
		if word == "" {
			word = emptyWord
		}
		list.WriteString(word)
	}
	return list.String()
}

// appendList appends the words of a list.
func appendList(words []string, list string) []string {
	for word := range strings.SplitSeq(list, nextWord) {
		if word != "" {
			words = append(words, strings.ReplaceAll(word, emptyWord, ""))
		}
	}
	return words
}

// summarize returns one mark that covers all the values.
func summarize(values ...string) string {
	var found marks
	flag := false
	for _, value := range values {
		found |= marksIn(value)
		flag = flag || startsFlag(value)
	}
	switch {
	case !flag && found&unbounded == 0:
		return lostWord
	case found&(hasNext|hasSplit|hasLost) != 0:
		return splitWord
	}
	return opaqueWord
}

// startsFlag reports whether a word of the value, once split, may begin with a dash written in it.
func startsFlag(value string) bool {
	for i := strings.IndexByte(value, '-'); i >= 0 && i < len(value); i++ {
		if value[i] == '-' && (i == 0 || value[i-1] <= ' ') {
			return true
		}
	}
	return false
}

// mayBeFlag reports whether a word begins with text that may be anything.
func mayBeFlag(word string) bool {
	for i := range len(word) {
		if mark := markOf(word[i]); mark == 0 || mark&unbounded != 0 {
			return mark != 0
		}
	}
	return false
}
