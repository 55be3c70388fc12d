package engine

import (
	"github.com/toolgate/toolgate/engine/internal/detect"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

var detectorNames = detect.Names()

// detection holds when a detector finds something in any string or key of a value.
type detection struct{ finder *detect.Finder }

func (d detection) test(_ *evaluation, v jsondoc.Value, t *tally) {
	t.add(d.finder.Finds(v.Raw(), v.Key()))
}

func compileDetect(l *loader, value operand) operator {
	return detection{detect.New(l.detectors(l.texts(value.node, value.what)))}
}

func (l *loader) detectors(nodes []*node) (names []string) {
	for _, n := range nodes {
		if i := l.choice(n, "a detector", detectorNames); i >= 0 {
			names = append(names, detectorNames[i])
		}
	}
	return names
}
