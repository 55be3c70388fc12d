package engine

import (
	"github.com/toolgate/toolgate/engine/internal/folder"
	"github.com/toolgate/toolgate/engine/internal/host"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// locationTest is an operator that reads a string as a host or a path, and may
// find it open to more than one reading.
type locationTest func(text string) (holds bool, doubt string)

func (match locationTest) test(_ *evaluation, v jsondoc.Value, t *tally) {
	if v.Kind() != jsondoc.String {
		t.wrongType(v, "a string")
	} else if holds, doubt := match(v.Text()); doubt != "" {
		t.undecidable(doubt)
	} else {
		t.add(holds)
	}
}

func compileCIDRMatch(l *loader, value operand) operator {
	var set host.Set
	l.locations(value, "invalid_cidr", "a CIDR", set.AddCIDR)
	return locationTest(set.Match)
}

func compileHostMatch(l *loader, value operand) operator {
	var set host.Set
	l.locations(value, "invalid_value", "a host", set.AddHost)
	return locationTest(set.Match)
}

func compilePathUnder(l *loader, value operand) operator {
	var set folder.Set
	l.locations(value, "invalid_value", "a folder", set.Add)
	return locationTest(set.Match)
}

// locations adds each of the value's strings to a set. An error from add is the fix.
func (l *loader) locations(value operand, code, kind string, add func(string) error) {
	for _, n := range l.texts(value.node, value.what) {
		if fix := add(n.text); fix != nil {
			l.fail(n.position, code, quote(n.text)+" is not "+kind, fix.Error())
		}
	}
}
