package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

type function struct {
	body   *syntax.Stmt
	source string
	// calls counts the calls in progress, and forks is the scope's count at the first.
	calls, forks int
	called       bool
}

// definitions only grow: whether a definition is reached is not known, so all of a name's are kept.
type definitions struct {
	functions map[string][]*function
	aliases   map[string][]string
	// deferred is the code that may run at any later time: traps, and functions that nothing calls.
	deferred []func()
}

func (r *reader) define(decl *syntax.FuncDecl) {
	if decl.Name == nil {
		r.giveUp(causeFeature)
		return
	}
	name := decl.Name.Value
	known := r.functions[name]
	if !r.spend(len(known)) || slices.ContainsFunc(known, func(f *function) bool { return f.body == decl.Body }) {
		return
	}
	if r.functions == nil {
		r.functions = map[string][]*function{}
	}
	f := &function{body: decl.Body, source: r.source}
	r.functions[name] = append(known, f)
	r.learned++
	r.deferred = append(r.deferred, func() {
		if !f.called {
			r.runFunction(f, envListWord)
		}
	})
}

func (r *reader) callFunction(f *function, args []string) {
	if f.calls == 0 {
		if list := joinList(args); r.spend(len(list) / bytesPerStep) {
			r.runFunction(f, list)
		}
		return
	}
	// One reading with unknown arguments stands for all deeper calls.
	if r.upsets++; f.calls == 1 {
		r.runFunction(f, splitWord)
	}
	r.upsets++
}

func (r *reader) runFunction(f *function, params string) {
	if f.calls == 0 {
		f.forks = r.forks
	}
	f.called = true
	f.calls++
	type call struct {
		f      *function
		params string
	}
	source, outer := r.source, r.params
	r.source, r.params = f.source, nil
	r.once(call{f, params}, func() { r.withParams([]string{params}, func() { r.statement(f.body) }) })
	r.source, r.params = source, outer
	f.calls--
}

func (r *reader) withParams(params []string, body func()) {
	outer := r.params
	r.params = r.newParams(params)
	body()
	r.params = outer
}

// runDeferred reads the deferred code from an index on. The caller has merged every value that the variables have held.
func (r *reader) runDeferred(from int) {
	for i := from; i < len(r.deferred) && r.spend(1); i++ {
		r.deferred[i]()
	}
	r.deferred = r.deferred[:from]
}
