package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/internal/strictjson"
)

// Entry is how an agent runs the hook.
type Entry struct {
	// Program is toolgate's path, and Flags follow `hook AGENT`.
	Program string
	Flags   []string
	// Timeout is the agent's. It must be longer than the hook's own, since an agent runs the call when it expires.
	Timeout time.Duration
}

const (
	// plainCharacter needs no quotes in a POSIX shell.
	plainCharacter = `[\w@%+:,./-]`
	// orBlock turns a program that is missing or killed into a block, which Codex has no setting for.
	orBlock = " || exit 2"

	offSwitch   = "disableAllHooks"
	switchedOff = `has "` + offSwitch + `": true, so no call would be checked: remove that first`
)

// shellWord quotes text so that a POSIX shell passes it as it is.
func shellWord(text string) string {
	if regexp.MustCompile(`^` + plainCharacter + `+$`).MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func (a Agent) command(entry Entry) string {
	words := slices.Concat([]string{entry.Program, "hook", string(a)}, entry.Flags)
	for i, word := range words {
		words[i] = shellWord(word)
	}
	return strings.Join(words, " ") + orBlock
}

// member is a key and its value as JSON.
type member struct{ key, value string }

func (a Agent) members(entry Entry) []member {
	command, _ := jsontext.AppendQuote(nil, a.command(entry))
	members := []member{{"type", `"command"`}, {"command", string(command)}, {"timeout", strconv.Itoa(int(entry.Timeout.Seconds()))}}
	if a == ClaudeCode {
		members = append(members, member{"onFailure", `"block"`})
	}
	return members
}

// withEntry returns the text of a settings file with the hook in it. An entry
// that is there already is brought up to date. No other byte changes.
func (a Agent) withEntry(text []byte, entry Entry) ([]byte, error) {
	body := bytes.TrimPrefix(text, []byte(byteOrderMark))
	mark := text[:len(text)-len(body)]
	if len(bytes.TrimSpace(body)) == 0 {
		body = []byte("{}\n")
	}
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, new(json.RawMessage))); ok && utf8.Valid(body) {
		line := 1 + bytes.Count(body[:max(fault.Offset-1, 0)], []byte("\n"))
		return nil, fmt.Errorf("line %d is not JSON, which allows no comment or trailing comma: %w", line, fault)
	}
	// Each turn makes one edit, and reads the text anew.
	for {
		s := settings{text: body, doc: strictjson.Read(body)}
		edited := a.nextEdit(s, entry)
		if err := s.doc.Err(); err != nil {
			return nil, err
		}
		if edited == nil {
			return slices.Concat(mark, body), nil
		}
		body = edited
	}
}

// nextEdit returns nil when there is nothing left to do.
func (a Agent) nextEdit(s settings, entry Entry) []byte {
	if s.doc.Root().Kind() != '{' {
		s.doc.Fail("it is not a JSON object")
		return nil
	}
	root := s.doc.Root().Object()
	if root.Get(offSwitch).Kind() == 't' {
		s.doc.Fail("it %s", switchedOff)
	}
	if !root.Get("hooks").Present() {
		return s.set(root, member{"hooks", "{}"})
	}
	hooks := root.Get("hooks").Object()
	groups := hooks.Get(event)
	if !groups.Present() {
		return s.set(hooks, member{event, "[]"})
	}
	found := false
	for group := range groups.Items() {
		for item := range group.Object().Get("hooks").Items() {
			handler := item.Object()
			if !a.isOurs(s.doc, handler.Get("command"), entry) {
				continue
			}
			if found = true; handler.Get("async").Kind() == 't' {
				return s.set(handler, member{"async", "false"}) // A hook in the background cannot stop a call.
			}
			for _, wanted := range a.members(entry) {
				if string(handler.Get(wanted.key).Raw()) != wanted.value {
					return s.set(handler, wanted)
				}
			}
		}
	}
	if found {
		return nil
	}
	var members []string
	for _, m := range a.members(entry) {
		members = append(members, strconv.Quote(m.key)+":"+m.value)
	}
	return s.add(groups, "", `{"matcher":"*","hooks":[{`+strings.Join(members, ",")+`}]}`)
}

// isOurs fails the document on a command that does more than run the hook: it
// cannot be rewritten, and beside a second hook it would compete for each approval.
func (a Agent) isOurs(doc *strictjson.Document, value strictjson.Value, entry Entry) bool {
	command := value.Text()
	program, _, runsHook := strings.Cut(command+" ", " hook "+string(a)+" ")
	if !runsHook || !strings.Contains(strings.ToLower(program), "toolgate") && program != shellWord(entry.Program) {
		return false
	}
	const word = `(?:` + plainCharacter + `|'[^']*'|\\')+`
	if !regexp.MustCompile(`^` + word + ` hook(?: +(?:` + word + `|=)+)+(?:` + regexp.QuoteMeta(orBlock) + `)?$`).MatchString(command) {
		doc.Fail("it already runs the hook, in a command of your own (%s): edit that by hand, or remove it first", value)
	}
	return true
}

// settings edits JSON text in place, in the layout that it has.
type settings struct {
	text []byte
	doc  *strictjson.Document
}

func (s settings) set(object strictjson.Object, m member) []byte {
	if old := object.Get(m.key); old.Raw() != nil {
		start, end := old.Span()
		return slices.Concat(s.text[:start], []byte(m.value), s.text[end:])
	}
	return s.add(object.Value, strconv.Quote(m.key)+": ", m.value)
}

// add puts a value last in an object or a list.
func (s settings) add(container strictjson.Value, label, value string) []byte {
	if s.doc.Err() != nil {
		return nil
	}
	start, end := container.Span()
	filled := len(bytes.TrimRight(s.text[:end-1], " \t\r\n"))
	newline, step := "\n", "  "
	if bytes.Contains(s.text, []byte("\r\n")) {
		newline = "\r\n"
	}
	if first := regexp.MustCompile(`\n([ \t]+)"`).FindSubmatch(s.text); first != nil {
		step = string(first[1])
	}
	line := s.text[bytes.LastIndexByte(s.text[:start], '\n')+1:]
	margin := string(line[:len(line)-len(bytes.TrimLeft(line, " \t"))])

	var laidOut bytes.Buffer
	_ = json.Indent(&laidOut, []byte(value), margin+step, step) // The value is this package's own JSON.
	addition := "\n" + margin + step + label + laidOut.String()
	if filled > start+1 {
		addition = "," + addition
	}
	if !bytes.Contains(s.text[filled:end], []byte("\n")) {
		addition += "\n" + margin
	}
	return slices.Concat(s.text[:filled], []byte(strings.ReplaceAll(addition, "\n", newline)), s.text[filled:])
}
