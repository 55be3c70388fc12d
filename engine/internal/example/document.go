// Package example guesses at tool names, values and commands that a rule is about.
// Nothing here is sure to fit: the caller tries each guess on the engine.
package example

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/theory/jsonpath/spec"
)

// maxIndex is the furthest place in a list at which a value is put.
const maxIndex = 1000

// Value is a JSON value at a place in the arguments.
type Value struct {
	// Place is a list of keys (string) and indexes (int).
	Place []any
	JSON  string
}

// Quote returns text as a JSON string.
func Quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // invalid UTF-8 is replaced
	return string(quoted)
}

// Locate returns the nth place that a query selects, and the values that its filters ask for.
func Locate(segments []*spec.Segment, n int) (place []any, asked []Value) {
	for _, segment := range segments {
		selectors := segment.Selectors()
		switch selector := selectors[n%len(selectors)].(type) {
		case spec.Name:
			place = append(place, string(selector))
		case spec.Index:
			place = append(place, min(max(int(selector), -int(selector)-1), maxIndex))
		case spec.SliceSelector:
			place = append(place, min(max(selector.Start(), 0)+n, maxIndex))
		case *spec.FilterSelector:
			place = append(place, n)
			asked = append(asked, filterValues(place, selector.String())...)
		default:
			place = append(place, n)
		}
	}
	return place, asked
}

var (
	filterTest = regexp.MustCompile(`(!?)@((?:\["[^"\\]*"\]|\.\w+)*)(?: ?([=!<>]=?) ?("(?:[^"\\]|\\.)*"|[-+.\w]+))?`)
	filterKey  = regexp.MustCompile(`[^."\[\]]+`)
)

// filterValues reads the plain tests of a filter, such as @.price > 5.
func filterValues(item []any, filter string) (values []Value) {
	for _, test := range filterTest.FindAllStringSubmatch(filter, -1) {
		negated, path, op, value := test[1] != "", test[2], test[3], test[4]
		switch {
		case negated:
			continue
		case op == "":
			value = "true"
		case op == "!=":
			value = `"other"`
		case op == ">":
			value = Add(value, 1)
		case op == "<":
			value = Add(value, -1)
		}
		place := slices.Clone(item)
		for _, key := range filterKey.FindAllString(path, -1) {
			place = append(place, key)
		}
		values = append(values, Value{place, value})
	}
	return values
}

// tree is a JSON value being built. With children, its scalar is dropped.
type tree struct {
	scalar   string
	steps    []any
	children []*tree
}

// Arguments returns a JSON object that holds the values. Of two for one place, the first stays.
func Arguments(values []Value) string {
	var root tree
	for _, v := range values {
		at := &root
		for _, step := range v.Place {
			i := slices.Index(at.steps, step)
			if i < 0 {
				i, at.steps, at.children = len(at.steps), append(at.steps, step), append(at.children, new(tree))
			}
			at = at.children[i]
		}
		if at.scalar == "" {
			at.scalar = v.JSON
		}
	}
	return root.object()
}

func (t *tree) object() string {
	members := make([]string, len(t.steps))
	for i, step := range t.steps {
		key, named := step.(string)
		if !named {
			key = "item" + strconv.Itoa(i+1)
		}
		members[i] = Quote(key) + ":" + t.children[i].json()
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (t *tree) json() string {
	if len(t.steps) == 0 {
		return t.scalar
	}
	var items []string
	for i, step := range t.steps {
		index, listed := step.(int)
		if !listed {
			return t.object()
		}
		item := t.children[i].json()
		for len(items) <= index {
			// Copies fill the gaps, unless lists in lists would multiply them.
			if len(item) < 256 {
				items = append(items, item)
			} else {
				items = append(items, "null")
			}
		}
		items[index] = item
	}
	return "[" + strings.Join(items, ",") + "]"
}
