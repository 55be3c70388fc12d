package engine

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine/internal/detect"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/selector"
)

// Hidden says how a record's arguments, as MaskCut wrote them, differ from
// those that were sent. The zero value is not at all.
type Hidden struct{ Masked, Cut bool }

var withheldForm = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\{"withheld":"([a-z_]+)"(,"bytes":[0-9]+)?\}$`)
})

// Restore makes recorded arguments fit to decide. Those that were cut lose
// their unfinished end. Those that were withheld as unreadable give a refusal.
func Restore(arguments string, hidden Hidden) (string, Hidden, *Decision) {
	if hidden.Cut {
		return closeCut(arguments), hidden, nil
	}
	if !hidden.Masked || !strings.HasPrefix(arguments, `{"withheld":`) {
		return arguments, hidden, nil
	}
	switch form := withheldForm().FindStringSubmatch(arguments); {
	case form == nil:
		return arguments, hidden, nil
	case form[1] == CodeInvalidArguments || form[1] == CodeTooLarge:
		return arguments, Hidden{}, new(Refusal(form[1], "the arguments could not be read"))
	default:
		return "{}", Hidden{Cut: true}, nil
	}
}

// closeCut keeps the start of a JSON object up to its last whole value, and closes what is open there.
func closeCut(text string) string {
	decoder := jsontext.NewDecoder(strings.NewReader(text))
	kept, closers := 0, ""
	for {
		token, err := decoder.ReadToken()
		end := int(decoder.InputOffset())
		if err != nil || token.Kind() == '0' && end == len(text) {
			return text[:kept] + closers
		}
		switch kind, length := decoder.StackIndex(decoder.StackDepth()); {
		case token.Kind() == '{':
			closers = "}" + closers
		case token.Kind() == '[':
			closers = "]" + closers
		case token.Kind() == '}' || token.Kind() == ']':
			closers = closers[1:]
		case kind == '{' && length%2 == 1:
			continue // A key needs its value.
		}
		kept = end
	}
}

// readsHidden returns the first rule that reads a hidden part of restored
// arguments on the way to the verdict. If there is none, Decide gives the
// verdict that it would have given the call as sent.
func (p *Policy) readsHidden(call Call, hidden Hidden) *Rule {
	if hidden == (Hidden{}) || call.Surface == Inbound {
		return nil
	}
	ev := acquireEvaluation()
	defer ev.release()
	if ev.admit(&p.index, call) != nil {
		return nil
	}
	ev.queueDespite(hidden)
	var sanitizer *Rule // It searches all the text, which matters unless the call is stopped anyway.
	stopped := false
	for at := ev.queue.after(-1); at >= 0; at = ev.queue.after(at) {
		r := p.rules[at]
		if r.skips[Response] {
			continue
		}
		result, sure := ev.testDespite(r.clauses, hidden)
		switch {
		case !sure:
			return &r.Rule
		case result == isFalse:
			continue
		case r.finder != nil && sanitizer == nil:
			sanitizer = &r.Rule
		}
		if stopped = stopped || r.Verdict <= PendingApproval; result == isTrue {
			return unless(stopped, sanitizer)
		}
	}
	return unless(stopped || p.defaultVerdict == Deny, sanitizer)
}

func unless(stopped bool, sanitizer *Rule) *Rule {
	if stopped {
		return nil
	}
	return sanitizer
}

// queueDespite is queueCandidates, but rules nothing out by a value that is hidden.
func (ev *evaluation) queueDespite(hidden Hidden) {
	ev.queue = ev.queue[:0]
	for _, b := range ev.buckets {
		ev.queue.add(b.unkeyed)
		for _, table := range b.keyed {
			if ev.pathReadsHidden(table.path, hidden, isMarked) {
				ev.queue.add(table.all)
			} else {
				ev.queue.add(table.candidates(ev))
			}
		}
	}
}

// testDespite ANDs clauses. One that is false on what can be seen makes the result sure, whatever the others read.
func (ev *evaluation) testDespite(clauses []clause, hidden Hidden) (overall truth, sure bool) {
	overall, sure = isTrue, true
	for i := range clauses {
		c := &clauses[i]
		if ev.pathReadsHidden(c.path, hidden, c.readsMask) {
			sure = false
			continue
		}
		result, _ := c.test(ev)
		if overall = min(overall, result); overall == isFalse {
			return isFalse, true
		}
	}
	return overall, sure
}

// pathReadsHidden is true of any path into cut arguments: even a key that can
// be seen may come again after the cut, in another letter case.
func (ev *evaluation) pathReadsHidden(path *selector.Path, hidden Hidden, readsMask func(jsondoc.Value) bool) bool {
	if hidden.Cut || !hidden.Masked {
		return hidden.Cut
	}
	ev.lastPath = nil
	if !ev.selection.SelectMasked(path, ev.arguments.Root()) {
		return true
	}
	ev.lastPath = path
	return slices.ContainsFunc(ev.selection.Values, readsMask)
}

func isMarked(v jsondoc.Value) bool { return detect.HasMark(v.Raw()) }

// readsMask reports whether the clause's operator looks at a masked part of a selected value.
func (c *clause) readsMask(v jsondoc.Value) bool {
	switch op := c.operator.(type) {
	case exists: // Masking keeps every value that is not null, and makes none null.
		return false
	case detection: // Some detectors go by the key.
		return isMarked(v) || detect.HasMark(v.Key())
	case *keySearch:
		return op.meetsMask(v)
	default:
		return isMarked(v)
	}
}

func (s *keySearch) meetsMask(v jsondoc.Value) bool {
	if !isMarked(v) {
		return false
	}
	for child := range v.Children() {
		key := child.Key()
		if s.has(key) && isMarked(child) || s.meetsMask(child) ||
			slices.ContainsFunc(s.keys, func(name string) bool { return detect.MayHideName(key, name) }) {
			return true
		}
	}
	return detect.MayHideContainer(v.Raw())
}
