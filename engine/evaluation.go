package engine

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
	"unsafe"

	"github.com/toolgate/toolgate/engine/internal/host"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/selector"
	"github.com/toolgate/toolgate/internal/fold"
)

// evaluation is the working memory of one decision. It is pooled, so nothing
// that it hands out may outlive release.
type evaluation struct {
	arguments jsondoc.Document
	size      int
	buckets   []*bucket
	queue     queue
	tally     tally
	scratch   []byte
	scripts   scriptCache
	// selection is the result of lastPath, which neighbouring clauses tend to share.
	selection selector.Selection
	lastPath  *selector.Path
	// host is the reading of lastHost, likewise.
	host     host.Reading
	lastHost jsondoc.Value
}

var evaluations = sync.Pool{New: func() any { return new(evaluation) }}

func acquireEvaluation() *evaluation { return evaluations.Get().(*evaluation) }

func (ev *evaluation) release() {
	ev.scripts.release()
	ev.forgetArguments()
	const maxPooledBytes = 512 << 10 // a rare huge call must not pin its buffers
	if ev.size <= maxPooledBytes {
		evaluations.Put(ev)
	}
}

// forgetArguments drops all that was worked out from the arguments, and the caller's text with it.
func (ev *evaluation) forgetArguments() {
	ev.arguments.Forget()
	ev.selection.Forget()
	ev.lastPath = nil
	if ev.lastHost != (jsondoc.Value{}) {
		ev.lastHost, ev.host = jsondoc.Value{}, host.Reading{}
	}
}

// fault is why a call is refused before any rule is read.
type fault struct{ code, reason string }

// admit checks the call, finds its tool's buckets and reads its arguments.
func (ev *evaluation) admit(x *index, call Call) *fault {
	if problem := nameFault(call.Tool); problem != "" {
		return &fault{CodeInvalidToolName, "the tool name " + problem}
	}
	if ev.findBuckets(x, call.Tool); call.Surface == Inbound {
		return nil
	}
	return ev.readArguments(call.Arguments, slices.ContainsFunc(ev.buckets, func(b *bucket) bool { return b.browses }))
}

// readArguments may be given only one text between acquire and release.
func (ev *evaluation) readArguments(text string, browse bool) *fault {
	if len(text) > MaxArgumentsBytes {
		return &fault{CodeTooLarge, "the arguments are over 4 MiB"}
	}
	if text == "" || text[0] != '{' {
		if bare := strings.Trim(text, jsondoc.Whitespace); bare == "" || bare == "null" {
			text = "{}"
		}
	}
	ev.size = len(text)
	err := ev.arguments.Read(text, MaxArgumentsDepth, browse)
	switch {
	case err == nil && ev.arguments.Root().Kind() == jsondoc.Object:
		return nil
	case err == nil:
		return &fault{CodeInvalidArguments, "the arguments are " + ev.arguments.Root().Kind().String() + ", not a JSON object"}
	case errors.Is(err, jsondoc.ErrTooDeep):
		return &fault{CodeTooLarge, "the arguments are nested more than 128 levels deep"}
	default:
		return &fault{CodeInvalidArguments, "the arguments cannot be read: " + err.Error()}
	}
}

// nameFault says what is wrong with a name, or "".
func nameFault(name string) string {
	if name == "" {
		return "is empty"
	}
	if len(name) > MaxToolNameBytes {
		return "is over 256 bytes"
	}
	plain := 0
	for plain < len(name) && name[plain]-'!' <= '~'-'!' {
		plain++
	}
	switch {
	case plain == len(name):
		return ""
	case !utf8.ValidString(name):
		return "is not valid UTF-8"
	case strings.ContainsFunc(name, unicode.IsControl):
		return "has a control character"
	case strings.TrimSpace(name) != name:
		return "starts or ends in white space"
	default:
		return ""
	}
}

// selected runs a path over the arguments. The result lasts until the next one.
func (ev *evaluation) selected(path *selector.Path) *selector.Selection {
	if ev.lastPath != path {
		ev.lastPath = path
		ev.selection.Select(path, ev.arguments.Root())
	}
	return &ev.selection
}

// findBuckets notes the buckets whose glob matches either spelling of the tool's name.
func (ev *evaluation) findBuckets(x *index, tool string) {
	ev.buckets = x.find(append(ev.buckets[:0], x.always...), tool)
	if strings.Contains(tool, "__") {
		ev.buckets = x.find(ev.buckets, ev.dotted(tool))
	}
}

// dotted respells a name that an LLM API kept from having dots: mcp__crm__get
// is crm.get. The result lasts until scratch is next used.
func (ev *evaluation) dotted(tool string) string {
	ev.scratch = ev.scratch[:0]
	for part := range strings.SplitSeq(strings.TrimPrefix(tool, "mcp__"), "__") {
		ev.scratch = append(append(ev.scratch, part...), '.')
	}
	return ev.scratchText()[:len(ev.scratch)-1]
}

// folded is text without its letter case. The result lasts until scratch is next used.
func (ev *evaluation) folded(text string) string {
	ev.scratch = fold.Append(ev.scratch[:0], text)
	return ev.scratchText()
}

func (ev *evaluation) scratchText() string {
	return unsafe.String(unsafe.SliceData(ev.scratch), len(ev.scratch))
}
