package example

import (
	"slices"
	"strings"
)

// Pattern spells, in YAML, the shell operator's pattern for a text that a rule looks for.
// It returns "" unless the text is part of one plain command.
func Pattern(text string) string {
	scripts := Commands(text)
	if len(scripts) == 0 || strings.ContainsAny(text, "|<>") {
		return ""
	}
	found := calls(scripts[0])
	if len(found) != 1 || len(found[0]) != len(strings.Fields(scripts[0])) || strings.Contains(found[0][0].text, "/") {
		return ""
	}
	name, rest := head(found[0])
	program, subcommand, _ := strings.Cut(name, " ")
	if !strings.Contains(text, program) && (program == "cat" || program == "example") {
		program = "*" // Commands made it up.
	}
	var flags, operands []string
	for _, w := range rest {
		switch {
		case w.text[0] == '-' && strings.Trim(w.text, "-") != "":
			flags = append(flags, synonyms(name, w.text)...)
		case strings.HasSuffix(w.text, "=") || strings.HasSuffix(w.text, "/"):
			operands = append(operands, scalar(w.text+"*"))
		case strings.Contains(text, w.text):
			operands = append(operands, scalar(w.text))
		}
	}
	pattern := "{program: " + scalar(program)
	if subcommand != "" {
		pattern += ", subcommand: " + scalar(subcommand)
	}
	if len(flags) > 0 {
		pattern += ", flags: [" + strings.Join(flags, ", ") + "]"
	}
	if len(operands) > 0 {
		pattern += ", operands: [" + strings.Join(operands, ", ") + "]"
	}
	return pattern + "}"
}

// synonyms lists the spellings of a flag. A pattern asks for any one of its flags,
// so of a bundle it takes the one that matters most.
func synonyms(program, flag string) []string {
	if bundle := unbundled(program, flag); bundle != nil {
		flag = bundle[max(0, strings.IndexAny(flag[1:], "rR"))]
	}
	if long := longFlags[program][flag]; long != "" {
		flag = long
	}
	return append(shortFlags(program, flag), scalar(flag))
}

// scalar quotes a word that YAML could read as anything but that text.
func scalar(text string) string {
	bare := strings.TrimLeft(text, "-/")
	if bare == "" || bare[0]-'a' >= 26 || strings.Trim(bare, "abcdefghijklmnopqrstuvwxyz0123456789-_./") != "" ||
		slices.Contains([]string{"true", "false", "null"}, text) {
		return Quote(text)
	}
	return text
}
