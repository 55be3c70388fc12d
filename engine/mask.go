package engine

import (
	"math"
	"strconv"

	"github.com/toolgate/toolgate/engine/internal/detect"
)

// Mask returns a call's arguments as they may be logged or shown: a JSON object
// without secrets, card and social security numbers, or the values of keys such
// as password. Of arguments that are invalid or too large it keeps only the size.
func Mask(call Call) string { return noRules.Mask(call) }

// MaskCut is Mask cut to at most limit bytes. It stops masking at the cut.
func MaskCut(call Call, limit int) (text string, cut bool) { return noRules.MaskCut(call, limit) }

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
	ev := acquireEvaluation()
	defer ev.release()
	if bad := ev.readArguments(call.Arguments, false); bad != nil {
		return detect.Mask(`{"withheld":"`+bad.code+`","bytes":`+strconv.Itoa(len(call.Arguments))+"}", limit)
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
	return detect.Mask(ev.arguments.Text(), limit, finders...)
}
