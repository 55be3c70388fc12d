// Package workload generates seeded policies and calls, and writes each policy
// in the language of Toolgate and of every peer.
package workload

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/toolgate/toolgate/engine"
)

// Workload is a policy and the calls to decide under it. Deny rules come first
// and the default is deny, so "the first match wins" (Toolgate) and "a deny
// overrides" (Cedar, Cerbos) mean the same.
type Workload struct {
	Rules []Rule
	Calls []engine.Call
	// RunIDs, if set, has one for each call.
	RunIDs []string
}

// Rule allows or denies the calls that match its glob and its clause, if it has one.
type Rule struct {
	Glob   string // a name, "prefix*" or "*suffix"
	Clause *Clause
	Allow  bool
}

// Clause tests one argument.
type Clause struct {
	Path  string `json:"path" yaml:"path"`
	Op    string `json:"op" yaml:"op"`
	Value any    `json:"value" yaml:"value"`

	like    string           // Cedar has no regexes: the same test as a wildcard pattern
	satisfy func(*arguments) // makes the clause true
}

// arguments is about 185 bytes as JSON. Every call has every field, so no peer
// pays for testing that one is present.
type arguments struct {
	Account string `json:"account"`
	Env     string `json:"env"`
	Amount  int    `json:"amount_cents"`
	Target  struct {
		Region string `json:"region"`
	} `json:"target"`
	File string   `json:"file"`
	Note string   `json:"note"`
	Tags []string `json:"tags"`
}

const callCount = 2048

var (
	services = []string{"crm", "payment", "deploy", "mail", "files", "calendar", "db"}
	actions  = []string{"get_record", "list", "create", "update_owner", "send", "export"}
	regions  = []string{"us-east-1", "us-west-2", "eu-west-1", "eu-north-1", "ap-south-1", "sa-east-1"}
	topics   = []string{"refund", "invoice", "renewal", "outage", "upgrade", "dispute"}
)

type generator struct{ *rand.Rand }

func newGenerator(seed uint64) generator { return generator{rand.New(rand.NewPCG(seed, 0))} }

func (g generator) pick(from []string) string { return from[g.IntN(len(from))] }

// Mixed has n rules: 60% exact names, 25% prefix globs and 15% suffix globs,
// and 30% with a clause. The shares are dealt in turn, not drawn, so that small
// policies have them too. Half of all services have a prefix rule, so rules overlap.
func Mixed(seed uint64, n int) Workload {
	const shapes = "epesepeepeesepeesepe"
	g := newGenerator(seed)
	service := func(i int) string { return fmt.Sprintf("%s%04d", services[i%len(services)], i) }
	anyService := func() string { return service(g.IntN(n/2 + 1)) }
	anyAction := func() string { return fmt.Sprintf("%s_%05d", g.pick(actions), n+g.IntN(1000)) }

	rules := make([]Rule, n)
	prefixes, clauses := 0, 0
	for i := range rules {
		action := fmt.Sprintf("%s_%05d", g.pick(actions), i)
		switch shapes[i%len(shapes)] {
		case 'e':
			rules[i].Glob = anyService() + "." + action
		case 'p':
			rules[i].Glob = service(prefixes) + ".*"
			prefixes++
		case 's':
			rules[i].Glob = "*." + action
		}
		if i%10 == 1 || i%10 == 4 || i%10 == 7 {
			rules[i].Clause = g.clause(clauses)
			clauses++
		}
		rules[i].Allow = i%4 != 0
	}
	return g.aim(rules, func(glob string) string {
		if prefix, ok := strings.CutSuffix(glob, "*"); ok {
			return prefix + anyAction()
		}
		if suffix, ok := strings.CutPrefix(glob, "*"); ok {
			return anyService() + suffix
		}
		return glob
	})
}

// OneTool has n rules on one tool, each an eq clause with a value of its own.
func OneTool(seed uint64, n int) Workload {
	return equalities(seed, n, "$.account", func(a *arguments, value string) { a.Account = value })
}

// ListIndex is like OneTool, but its path has a list index, which Cedar cannot express.
func ListIndex(seed uint64, n int) Workload {
	return equalities(seed, n, "$.tags[1]", func(a *arguments, value string) { a.Tags[1] = value })
}

func equalities(seed uint64, n int, path string, set func(*arguments, string)) Workload {
	rules := make([]Rule, n)
	for i := range rules {
		value := fmt.Sprintf("acct-%06d", i)
		clause := &Clause{Path: path, Op: "eq", Value: value, satisfy: func(a *arguments) { set(a, value) }}
		rules[i] = Rule{Glob: "payment.transfer", Clause: clause, Allow: i%4 != 0}
	}
	return newGenerator(seed).aim(rules, func(glob string) string { return glob })
}

// clause deals the five operators in turn. There are 50 different regexes at
// most, since OPA caches 100 and would otherwise compile one for each call.
func (g generator) clause(turn int) *Clause {
	switch turn % 5 {
	case 0:
		env := fmt.Sprintf("prod-%d", g.IntN(10))
		return &Clause{Path: "$.env", Op: "eq", Value: env, satisfy: func(a *arguments) { a.Env = env }}
	case 1:
		dir := fmt.Sprintf("/srv/t%02d/", g.IntN(50))
		return &Clause{Path: "$.file", Op: "regex", Value: "^" + dir + `.*\.key$`, like: dir + "*.key",
			satisfy: func(a *arguments) { a.File = dir + "tls/site.key" }}
	case 2:
		limit := 50_000 + g.IntN(100_000)
		return &Clause{Path: "$.amount_cents", Op: "gt", Value: limit, satisfy: func(a *arguments) { a.Amount = limit + 1 }}
	case 3:
		first := g.IntN(len(regions) - 1)
		some := regions[first : first+2]
		return &Clause{Path: "$.target.region", Op: "in", Value: some, satisfy: func(a *arguments) { a.Target.Region = g.pick(some) }}
	default:
		topic := g.pick(topics)
		return &Clause{Path: "$.note", Op: "contains", Value: topic, satisfy: func(a *arguments) { a.Note = note(topic) }}
	}
}

// aim makes the calls. One in five names a tool that no rule covers. The others
// name a tool that a random rule covers, and half of those are made to satisfy its clause.
func (g generator) aim(rules []Rule, toolFor func(glob string) string) Workload {
	calls := make([]engine.Call, callCount)
	for i := range calls {
		args := g.arguments()
		tool := fmt.Sprintf("%s_new%d.%s", g.pick(services), g.IntN(1000), g.pick(actions))
		if g.IntN(5) > 0 {
			rule := rules[g.IntN(len(rules))]
			tool = toolFor(rule.Glob)
			if rule.Clause != nil && g.IntN(2) == 0 {
				rule.Clause.satisfy(&args)
			}
		}
		calls[i] = engine.Call{Tool: tool, Arguments: ToJSON(args)}
	}
	return Workload{Rules: deniesFirst(rules), Calls: calls}
}

func deniesFirst(rules []Rule) []Rule {
	denies := slices.DeleteFunc(slices.Clone(rules), func(r Rule) bool { return r.Allow })
	return append(denies, slices.DeleteFunc(rules, func(r Rule) bool { return !r.Allow })...)
}

func (g generator) arguments() arguments {
	a := arguments{
		Account: fmt.Sprintf("acct-%06d", 500_000+g.IntN(500_000)),
		Env:     fmt.Sprintf("test-%d", g.IntN(10)),
		Amount:  g.IntN(60_000),
		File:    fmt.Sprintf("/srv/t%02d/doc/%04d.txt", g.IntN(50), g.IntN(10_000)),
		Note:    note(g.pick(topics)),
		Tags:    []string{"eu", "q3"},
	}
	a.Target.Region = g.pick(regions)
	return a
}

func note(topic string) string { return "see the " + topic + " of May" }

// ToJSON also writes literals for Rego, Cedar and CEL, which read JSON's
// strings, numbers and lists as their own.
func ToJSON(value any) string {
	text, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err) // the generator's own values always encode
	}
	return string(text)
}
