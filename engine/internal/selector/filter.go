package selector

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/registry"
	"github.com/theory/jsonpath/spec"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
)

// searchesRoot finds, in a filter as the library prints it, a query from the
// root that is more than a chain of names and indexes, or that a function reads whole.
var searchesRoot = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(\[("(\\.|[^"\\])*"|-?\d+)\])*(\.\.|\[([*?:]|("(\\.|[^"\\])*"|-?\d+)[,:]))|(length|match|search)\(\$`)
})

func (s *Selection) passes(filter *spec.FilterSelector, v jsondoc.Value) bool {
	cost := 1 + len(v.Raw())/16 // Comparing it whole is quick.
	if s.path.descends {
		cost = len(v.Raw())
	}
	if s.path.rescans {
		cost += len(s.root.Raw())
	}
	if !s.spend(cost) {
		return false
	}
	if s.trees == nil {
		s.trees = trees{}
	}
	var root any
	if s.path.readsRoot() {
		root = s.trees.of(s.root)
	}
	return filter.Eval(s.trees.of(v), root)
}

func (p *Path) readsRoot() bool { return strings.Contains(p.text[1:], "$") }

// trees holds containers in the form that the library reads, each built once.
type trees map[jsondoc.Value]any

func (t trees) of(v jsondoc.Value) any {
	kind := v.Kind()
	if kind >= jsondoc.Array && t[v] != nil {
		return t[v]
	}
	switch kind {
	case jsondoc.Object:
		object := map[string]any{}
		for child := range v.Children() {
			object[child.Key()] = t.of(child)
		}
		t[v] = object
		return object
	case jsondoc.Array:
		list := []any{}
		for child := range v.Children() {
			list = append(list, t.of(child))
		}
		t[v] = list
		return list
	case jsondoc.String:
		return v.Text()
	case jsondoc.Number:
		value, _ := strconv.ParseFloat(v.Raw(), 64) // out of range gives an infinity, which orders rightly
		return value
	case jsondoc.Bool:
		return v.Raw() == "true"
	default:
		return nil
	}
}

var parser = jsonpath.NewParser(jsonpath.WithRegistry(functions()))

// functions replaces the library's match and search, which compile their
// pattern for every value, and whose match lets 'a|b' match "ax".
func functions() *registry.Registry {
	all := registry.New()
	for name, whole := range map[string]bool{"match": true, "search": false} {
		original := *all.Get(name)
		*all.Get(name) = *spec.Extension(name, spec.FuncLogical, original.Validate, func(args []spec.PathValue) spec.PathValue {
			text, isText := stringOf(args[0])
			source, isPattern := stringOf(args[1])
			if !isText || !isPattern {
				return spec.LogicalFalse
			}
			re := cachedPattern(source, whole)
			return spec.Logical(re != nil && re.MatchString(text))
		})
	}
	return all
}

func stringOf(arg spec.PathValue) (string, bool) {
	value := spec.ValueFrom(arg)
	if value == nil {
		return "", false
	}
	text, ok := value.Value().(string)
	return text, ok
}

type pattern struct {
	source string
	whole  bool
	re     *regexp.Regexp
}

// A pattern may come from the arguments, so the cache has a fixed size.
var (
	patterns    [32]atomic.Pointer[pattern]
	nextPattern atomic.Uint32
)

func cachedPattern(source string, whole bool) *regexp.Regexp {
	for i := range patterns {
		if p := patterns[i].Load(); p != nil && p.source == source && p.whole == whole {
			return p.re
		}
	}
	source = strings.Clone(source)
	p := &pattern{source, whole, compileIRegexp(source, whole)}
	patterns[nextPattern.Add(1)%uint32(len(patterns))].Store(p)
	return p.re
}

// compileIRegexp returns nil for an invalid pattern, which the RFC says matches nothing.
func compileIRegexp(source string, whole bool) *regexp.Regexp {
	tree, err := syntax.Parse(source, syntax.Perl|syntax.DotNL)
	if err != nil {
		return nil
	}
	excludeLineBreaks(tree)
	if source = tree.String(); whole {
		source = `\A(?:` + source + `)\z`
	}
	re, _ := regexp.Compile(source)
	return re
}

// excludeLineBreaks gives '.' its meaning in RFC 9485.
func excludeLineBreaks(tree *syntax.Regexp) {
	if tree.Op == syntax.OpAnyChar {
		tree.Op, tree.Rune = syntax.OpCharClass, []rune{0, '\n' - 1, '\n' + 1, '\r' - 1, '\r' + 1, '\U0010FFFF'}
	}
	for _, sub := range tree.Sub {
		excludeLineBreaks(sub)
	}
}
