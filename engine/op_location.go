package engine

import (
	"github.com/toolgate/toolgate/engine/internal/folder"
	"github.com/toolgate/toolgate/engine/internal/host"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// locationTest is an operator that reads a string as a host or a path. With a
// doubt there is no answer; with a dispute, some tools would give the other one.
type locationTest func(ev *evaluation, v jsondoc.Value) (holds bool, doubt, dispute string)

func (match locationTest) test(ev *evaluation, v jsondoc.Value, t *tally) {
	if v.Kind() != jsondoc.String {
		t.wrongType(v, "a string")
		return
	}
	switch holds, doubt, dispute := match(ev, v); {
	case doubt != "":
		t.undecidable(doubt)
	case dispute != "":
		t.dispute(holds, dispute)
	default:
		t.add(holds)
	}
}

func hostTest(set *host.Set) locationTest {
	return func(ev *evaluation, v jsondoc.Value) (bool, string, string) {
		if ev.lastHost != v {
			ev.lastHost, ev.host = v, host.Read(v.Text())
		}
		return set.Match(&ev.host)
	}
}

func compileCIDRMatch(l *loader, value operand) operator {
	var set host.Set
	l.locations(value, "invalid_cidr", "a CIDR", set.AddCIDR)
	return hostTest(&set)
}

func compileHostMatch(l *loader, value operand) operator {
	var set host.Set
	l.locations(value, "invalid_value", "a host", set.AddHost)
	return hostTest(&set)
}

func compilePathUnder(l *loader, value operand) operator {
	var set folder.Set
	l.locations(value, "invalid_value", "a folder", set.Add)
	return locationTest(func(_ *evaluation, v jsondoc.Value) (bool, string, string) { return set.Match(v.Text()) })
}

// locations adds each of the value's strings to a set. An error from add is the fix.
func (l *loader) locations(value operand, code, kind string, add func(string) error) {
	for _, n := range l.texts(value.node, value.what) {
		if fix := add(n.text); fix != nil {
			l.fail(n.position, code, quote(n.text)+" is not "+kind, fix.Error())
		}
	}
}
