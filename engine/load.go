package engine

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/toolgate/toolgate/engine/internal/dfa"
	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/selector"
)

// MaxPolicyBytes is the size past which a policy is refused.
const MaxPolicyBytes = 32 << 20

// maxSeparators bounds a policy's values before they are parsed: each takes hundreds of bytes, and may be written in two.
const maxSeparators = 4_000_000

func countSeparators(text []byte) (count int) {
	for _, separator := range []string{",", ":", "- ", "-\n", "-\r", "-\t", "?", "[", "{"} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

var policyShape = shape{
	what:   "a policy",
	fields: []string{"name", "default_verdict", "shadow_mode", "autonomy", "presets", "rules", "budgets", "sequences", "tests", "$schema"},
}

// loader compiles one policy, and gathers its problems on the way.
type loader struct {
	file     string
	problems Problems
	// version hashes every text that the policy is made from.
	version hash.Hash
	// Rules share what they spell alike.
	paths    map[string]*selector.Path
	patterns map[string]*dfa.Matcher
}

// Load compiles a policy from JSON or YAML text. The file's name goes into
// messages, and names a policy that does not name itself. An error is of type
// Problems, and lists every mistake.
func Load(file string, text []byte) (*Policy, error) {
	base := filepath.Base(file)
	return load(file, strings.TrimSuffix(base, filepath.Ext(base)), text)
}

func load(file, name string, text []byte) (*Policy, error) {
	l := loader{file: file, version: sha256.New(), paths: map[string]*selector.Path{}, patterns: map[string]*dfa.Matcher{}}
	var p *Policy
	if root := l.read(text); root != nil {
		p = l.policy(root, name)
	}
	if len(l.problems) > 0 {
		return nil, l.problems.inOrder()
	}
	p.file, p.version = file, shortDigest(l.version.Sum(nil))
	p.prepare()
	return p, nil
}

func shortDigest(sum []byte) string { return hex.EncodeToString(sum[:8]) }

func (l *loader) read(text []byte) *node {
	if len(text) > MaxPolicyBytes {
		l.fail(fileStart, "too_large", "the policy is over 32 MiB", "split it into several policies")
		return nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), text)
	if err != nil {
		l.fail(fileStart, "syntax", "the file is not text: "+err.Error(), "save it as UTF-8")
		return nil
	}
	text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	if countSeparators(text) > maxSeparators {
		l.fail(fileStart, "too_large", "the policy has over 4 million values, counted by their commas, colons, dashes and brackets", "split it into several policies")
		return nil
	}
	l.version.Write(text)
	return l.parse(text)
}

func (l *loader) policy(root *node, name string) *Policy {
	p := &Policy{name: name, defaultVerdict: Audit}
	switch {
	case root.kind == jsondoc.Null || (root.kind >= jsondoc.Array && len(root.items) == 0):
		l.fail(root.position, "empty", "the policy is empty", `add rules, or at least a "default_verdict"`)
	case root.kind == jsondoc.Array:
		p.rules = l.rules(root.items)
	case isBareRule(root):
		p.rules = l.rules([]*node{root})
	case l.object(root, &policyShape):
		l.policyFields(root, p)
	}
	slices.SortStableFunc(p.rules, func(a, b *rule) int { return cmp.Compare(a.Priority, b.Priority) })
	return p
}

func isBareRule(root *node) bool {
	return fieldsKnown(root, &ruleShape) > fieldsKnown(root, &policyShape) && root.field("rules") == nil
}

func fieldsKnown(n *node, s *shape) (count int) {
	for key := range n.members() {
		if slices.Contains(s.fields, key.text) {
			count++
		}
	}
	return count
}

var defaultVerdicts = []string{"allow", "audit", "deny"}

func (l *loader) policyFields(root *node, p *Policy) {
	if n := root.field("name"); n != nil {
		p.name = l.prose(n, `"name"`)
		if fault := nameFault(p.name); fault != "" && n.kind < jsondoc.Array {
			l.fail(n.position, "invalid_value", "the policy's name "+fault, "use a short name, such as support")
		}
	}
	if i := l.choice(root.field("default_verdict"), `"default_verdict"`, defaultVerdicts); i >= 0 {
		p.defaultVerdict = Verdict(slices.Index(verdictNames, defaultVerdicts[i]))
	}
	p.shadow = l.flag(root.field("shadow_mode"), `"shadow_mode"`)
	p.rules = append(l.presetRules(root, p), l.rules(l.list(root.field("rules"), `"rules"`))...)
	p.limits = l.limits(root, p.name)
	p.tests = l.tests(l.list(root.field("tests"), `"tests"`))
}
