package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/terminal"
)

// decideLine is the command that decides a call, for a POSIX shell.
func decideLine(path string, call engine.Call) string {
	words := []string{"toolgate", "decide", "--policy", path}
	if call.Surface == engine.Inbound {
		words = append(words, "--surface", call.Surface.String())
	}
	if strings.HasPrefix(call.Tool, "-") {
		words = append(words, "--")
	}
	if words = append(words, call.Tool); call.Arguments != "" {
		words = append(words, call.Arguments)
	}
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ")
}

var plainWord = regexp.MustCompile(`^[\w./:-]+$`)

// shellWord quotes a word so that a shell passes it as it is, and a terminal shows it as it is.
func shellWord(word string) string {
	switch {
	case plainWord.MatchString(word):
		return word
	case terminal.Safe(word) == word:
		return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	quoted := []byte("$'")
	for _, b := range []byte(word) {
		if b < ' ' || b > '~' || b == '\'' || b == '\\' || b == '!' {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(quoted) + "'"
}
