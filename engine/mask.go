package engine

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/detect"
)

// Mask returns a call's arguments as they may be logged or shown: a JSON object
// without secrets, card and social security numbers, or the values of keys such
// as password. Of arguments that are invalid or too large it keeps only the size.
func Mask(call Call) string { return noRules.Mask(call) }

// MaskText returns a name or a sentence without its secrets, card and social security numbers.
func MaskText(text string) string { return detect.MaskText(text) }

var noRules Policy

// Mask is the package's Mask, and also removes what any sanitize rule that
// matches the call would, whatever the verdict and in shadow mode too.
func (p *Policy) Mask(call Call) string {
	text, _ := p.MaskCut(call, math.MaxInt)
	return text
}

// MaskCut is Mask cut to at most limit bytes, between characters. It stops
// masking at the cut. Text that was cut is not valid JSON.
func (p *Policy) MaskCut(call Call, limit int) (text string, cut bool) {
	masked := p.MaskDecided(call, false, limit)
	return masked.Text, masked.Cut
}

// Masked is arguments as they may be logged or shown.
type Masked struct {
	Text string
	// Changed is set if any of them were replaced or withheld, and Cut if Text is only their start.
	Changed, Cut bool
}

// MaskDecided is MaskCut for a call that has been decided. If the decision has
// shown the arguments to be valid, they are not checked again. The policy may be nil.
func (p *Policy) MaskDecided(call Call, valid bool, limit int) (m Masked) {
	if p == nil {
		p = &noRules
	}
	if valid && strings.HasPrefix(call.Arguments, "{") && !p.maySanitize(call.Tool) {
		m.Text, m.Changed, m.Cut = detect.Mask(call.Arguments, limit)
		return m
	}
	ev := acquireEvaluation()
	defer ev.release()
	if bad := ev.readArguments(call.Arguments, false); bad != nil {
		m.Text, _, m.Cut = detect.Mask(`{"withheld":"`+bad.code+`","bytes":`+strconv.Itoa(len(call.Arguments))+"}", limit)
		m.Changed = true
		return m
	}
	var buffer [3]*detect.Finder
	finders := buffer[:0]
	switch {
	case len(p.finders) == 0:
	case nameFault(call.Tool) != "":
		finders = p.finders // There is no telling which tool was meant.
	default:
		ev.findBuckets(&p.index, call.Tool)
		finders = p.sanitizers(finders, ev, nil)
	}
	m.Text, m.Changed, m.Cut = detect.Mask(ev.arguments.Text(), limit, finders...)
	return m
}

// maySanitize reports whether a sanitize rule's glob matches a valid name.
func (p *Policy) maySanitize(tool string) bool {
	if len(p.finders) == 0 {
		return false
	}
	ev := acquireEvaluation()
	defer ev.release()
	ev.findBuckets(&p.index, tool)
	return slices.ContainsFunc(ev.buckets, func(b *bucket) bool { return b.sanitizes })
}
