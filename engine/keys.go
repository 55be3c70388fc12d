package engine

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/internal/fold"
)

// keySearch is a clause's "keys". It hands its operator all that lies under
// certain keys, at any depth and in any letter case.
// Unlike a path, it suits tools whose arguments the author has never seen:
// there a key of that name may well hold something else.
type keySearch struct {
	keys     []string
	operator operator
	// endings are the bytes that one of the keys can end in, escapes aside.
	endings [256]bool
}

// searchKeys applies the "keys" of the clause n, if it has any.
func (l *loader) searchKeys(n *node, c *clause) {
	field := n.field("keys")
	if field == nil {
		return
	}
	if !slices.Contains([]string{"cidr_match", "host_match", "regex", ""}, c.op) || c.required {
		l.fail(field.position, "invalid_value", `"keys" goes only with cidr_match, host_match and regex, and not with "required"`, "name the key in the path")
	}
	search := &keySearch{operator: c.operator}
	for _, key := range l.texts(field, `"keys"`) {
		search.keys = append(search.keys, key.text)
	}
	for end := range search.endings {
		search.endings[end] = end >= utf8.RuneSelf || slices.ContainsFunc(search.keys, func(key string) bool {
			return key == "" || key[len(key)-1] >= utf8.RuneSelf || key[len(key)-1]|0x20 == byte(end)|0x20
		})
	}
	c.operator, c.subject = search, c.subject+"..['"+strings.Join(search.keys, "','")+"']"
}

func (s *keySearch) test(ev *evaluation, v jsondoc.Value, t *tally) {
	if v.Kind() >= jsondoc.Array && s.mayOccurIn(v.Raw()) {
		s.walk(ev, v, false, false, t)
	}
}

// walk visits v, which lies under one of the keys if wanted is set.
// In a setting, such as a port, a version or the parts of a path, a numeral is no address.
func (s *keySearch) walk(ev *evaluation, v jsondoc.Value, wanted, setting bool, t *tally) {
	kind := v.Kind()
	if wanted && (kind == jsondoc.String || kind == jsondoc.Number && !isSmallWhole(v.Raw())) && (!setting || !isNumeral(v)) {
		s.operator.test(ev, v, t)
	}
	for child := range v.Children() {
		named := kind == jsondoc.Object && s.has(child.Key())
		if kind == jsondoc.Object {
			setting = wanted && !named && !namesAddress(child.Key())
		}
		// A list may hold servers, so only its small numerals are settings.
		isSetting := setting && (kind == jsondoc.Object || child.Kind() >= jsondoc.Array || isSmallWhole(child.Text()))
		if s.walk(ev, child, named || wanted, isSetting, t); t.settled() {
			return
		}
	}
}

// isSmallWhole reports whether a numeral is an id or a port.
func isSmallWhole(numeral string) bool {
	const shortestAddress = len("16777216") // 1.0.0.0 as a number
	return len(numeral) < shortestAddress && !strings.ContainsAny(numeral, ".eE")
}

// isNumeral reports whether a string or a number could pass for an odd spelling of an address.
func isNumeral(v jsondoc.Value) bool {
	text := v.Text()
	return v.Kind() == jsondoc.Number || strings.Trim(text, "0123456789.") == "" && strings.Count(text, ".") <= 2
}

func namesAddress(key string) bool {
	key = strings.ToLower(key)
	return key == "ip" || key == "ips" || strings.Contains(key, "host") || strings.Contains(key, "addr")
}

func (s *keySearch) has(key string) bool {
	return slices.ContainsFunc(s.keys, func(wanted string) bool { return fold.Confusable(key, wanted) })
}

// mayOccurIn looks at what stands before each colon, which spares most calls
// the cost of being indexed. It errs only towards true.
func (s *keySearch) mayOccurIn(json string) bool {
	for colon := 0; ; colon++ {
		n := strings.IndexByte(json[colon:], ':')
		if n < 0 {
			return false
		}
		colon += n
		end := colon - 1
		for json[end] <= ' ' {
			end--
		}
		if json[end] != '"' || !s.endings[json[end-1]] && json[max(0, end-2)] != '\\' && json[max(0, end-6)] != '\\' {
			continue
		}
		start := end
		for ; start > 0 && json[start-1] != '"'; start-- {
			if c := json[start-1]; c == '\\' || c >= utf8.RuneSelf {
				return true
			}
		}
		if start > 1 && json[start-2] == '\\' || s.has(json[start:end]) {
			return true
		}
	}
}
