package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

func (r *reader) statements(list []*syntax.Stmt) {
	for _, stmt := range list {
		r.statement(stmt)
	}
}

func (r *reader) statement(stmt *syntax.Stmt) {
	if stmt == nil || !r.enter() {
		return
	}
	if stmt.Background {
		r.subshell(func() {
			r.forks++
			r.redirected(stmt)
		})
	} else {
		r.redirected(stmt)
	}
	r.leave()
}

// redirected reads a statement's command under its redirects.
func (r *reader) redirected(stmt *syntax.Stmt) {
	if call, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		r.call(call, stmt.Redirs)
		return
	}
	if len(stmt.Redirs) == 0 {
		r.compound(stmt.Cmd)
		return
	}
	inherited, stdin := r.inherited, r.stdin
	r.redirect(stmt.Redirs)
	before := len(r.commands)
	r.compound(stmt.Cmd)
	if len(r.commands) == before && r.inherited != inherited {
		r.recordNameless()
	}
	r.inherited, r.stdin = inherited, stdin
}

func (r *reader) compound(cmd syntax.Command) {
	switch cmd := cmd.(type) {
	case nil:
	case *syntax.BinaryCmd:
		if isPipe(cmd) {
			r.pipeline(cmd)
		} else {
			r.chain(cmd)
		}
	case *syntax.Block:
		r.statements(cmd.Stmts)
	case *syntax.Subshell:
		r.subshell(func() { r.statements(cmd.Stmts) })
	case *syntax.IfClause:
		r.ifClause(cmd)
	case *syntax.CaseClause:
		r.effects(cmd.Word)
		r.caseItems(cmd.Items)
	case *syntax.WhileClause:
		r.loop(cmd, func() {
			r.statements(cmd.Cond)
			r.statements(cmd.Do)
		})
	case *syntax.ForClause:
		r.forClause(cmd)
	case *syntax.FuncDecl:
		r.define(cmd)
	case *syntax.DeclClause:
		r.declClause(cmd)
	case *syntax.TestClause:
		r.test(cmd.X)
		r.recordKeyword("[[")
	case *syntax.ArithmCmd:
		if readsAsCommand(cmd.X) {
			r.giveUp(causeFeature)
		}
		r.arithmetic(cmd.X)
		r.recordKeyword("((")
	case *syntax.LetClause:
		for _, expr := range cmd.Exprs {
			r.arithmetic(expr)
		}
		r.recordKeyword("let")
	case *syntax.TimeClause:
		r.recordKeyword("time")
		r.statement(cmd.Stmt)
	case *syntax.CoprocClause:
		r.coprocess(cmd)
	default:
		r.giveUp(causeFeature)
	}
}

func isPipe(cmd *syntax.BinaryCmd) bool { return cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll }

// links appends the operators of a chain or pipeline from left to right. The
// parser nests them leftwards, and a long chain is not a deep one.
func links(list []*syntax.BinaryCmd, cmd *syntax.BinaryCmd) []*syntax.BinaryCmd {
	for {
		list = append(list, cmd)
		left, ok := cmd.X.Cmd.(*syntax.BinaryCmd)
		if !ok || isPipe(left) != isPipe(cmd) || len(cmd.X.Redirs) > 0 {
			slices.Reverse(list)
			return list
		}
		cmd = left
	}
}

// chain reads statements joined by && and ||. Within a run of one operator,
// each runs only if all before it have.
func (r *reader) chain(cmd *syntax.BinaryCmd) {
	list := links(make([]*syntax.BinaryCmd, 0, 8), cmd)
	r.statement(list[0].X)
	since := len(r.trail)
	for i, link := range list {
		if i > 0 && link.Op != list[i-1].Op {
			r.merge(since)
			since = len(r.trail)
		}
		r.statement(link.Y)
	}
	r.merge(since)
}

func (r *reader) pipeline(cmd *syntax.BinaryCmd) {
	list := links(make([]*syntax.BinaryCmd, 0, 8), cmd)
	stdin := r.stdin
	stage := list[0].X
	for _, link := range list {
		before := len(r.commands)
		r.subshell(func() { r.stage(stage) })
		r.noteRemoval(r.stdin.finder, before, removalIn(stage))
		r.stdin = r.output(stage, before)
		stage = link.Y
	}
	// Some shells run the last stage themselves, and keep its variables.
	before, finder := len(r.commands), r.stdin.finder
	r.maybe(func() { r.stage(stage) })
	r.noteRemoval(finder, before, removalIn(stage))
	r.stdin = stdin
}

// removalIn returns the test of whether a command in a stage removes the files piped to it.
func removalIn(stage *syntax.Stmt) func(command) bool {
	if _, loops := stage.Cmd.(*syntax.WhileClause); loops {
		return removesUnnamed
	}
	return removesAny
}

// stage reads one stage of a pipeline. A loop there goes through its input in turn, so it is no fork.
func (r *reader) stage(stmt *syntax.Stmt) {
	forks := r.forks
	if _, loops := stmt.Cmd.(*syntax.WhileClause); !loops {
		r.forks++
	}
	r.watching(func() { r.statement(stmt) })
	r.forks = forks
}

// subshell reads statements whose changes to the shell end with them.
func (r *reader) subshell(body func()) {
	outer, since, deferred := r.scope, len(r.trail), len(r.deferred)
	body()
	if len(r.deferred) > deferred {
		r.merge(since)
		r.runDeferred(deferred)
	}
	r.rollBack(since)
	r.scope = outer
}

func (r *reader) ifClause(clause *syntax.IfClause) {
	if clause == nil || !r.enter() {
		return
	}
	r.statements(clause.Cond)
	switch since := len(r.trail); {
	case len(clause.Cond) == 0:
		r.statements(clause.Then)
	case clause.Else == nil:
		r.statements(clause.Then)
		r.firstChanges(since, r.widen)
	default:
		r.either(func() { r.statements(clause.Then) }, func() { r.ifClause(clause.Else) })
	}
	r.leave()
}

func (r *reader) caseItems(items []*syntax.CaseItem) {
	since, mayHaveRun := len(r.trail), false
	for i := 0; i < len(items) && r.spend(1); i++ {
		item := items[i]
		for _, pattern := range item.Patterns {
			r.effects(pattern)
		}
		body, rest := func() { r.statements(item.Stmts) }, items[i+1:]
		switch {
		case len(rest) == 0 && item.Patterns[0].Lit() == "*":
			body()
		case len(rest) < maxValues && item.Op == syntax.Break && r.enter():
			r.either(body, func() { r.caseItems(rest) })
			r.leave()
			i = len(items)
		default:
			r.maybe(body)
			mayHaveRun = true
		}
	}
	// What an earlier item set is not undone by a later one, which may not run.
	if mayHaveRun {
		r.merge(since)
	}
}

func (r *reader) forClause(clause *syntax.ForClause) {
	since := len(r.trail)
	switch head := clause.Loop.(type) {
	case *syntax.WordIter:
		before := len(r.commands)
		r.watching(func() { r.setInPassing(head.Name.Value, r.loopValues(head)) })
		loop := func() { r.loop(clause, func() { r.statements(clause.Do) }) }
		if finder, body := r.finderSince(before), len(r.commands); finder > 0 {
			r.watching(loop)
			r.noteRemoval(finder, body, removesUnnamed)
		} else {
			loop()
		}
	case *syntax.CStyleLoop:
		r.arithmetic(head.Init)
		r.loop(clause, func() {
			r.arithmetic(head.Cond)
			r.statements(clause.Do)
			r.arithmetic(head.Post)
		})
	}
	r.merge(since)
}

var oneAtATime = strings.NewReplacer(splitWord, inputWord, envListWord, envWord)

// loopValues returns what the variable of a for loop may hold.
func (r *reader) loopValues(head *syntax.WordIter) []string {
	var values []string
	if head.InPos.IsValid() {
		var room [1][]string
		r.takesFileLists = true
		values = slices.Concat(r.readings(room[:0], head.Items)...)
		r.takesFileLists = false
	} else {
		for _, list := range r.read(r.positional()) {
			values = appendList(values, list)
		}
		r.spend(len(values))
	}
	for i, value := range values {
		if marksIn(value)&(hasSplit|hasEnvList) != 0 {
			values[i] = oneAtATime.Replace(value)
		}
	}
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

func (r *reader) coprocess(clause *syntax.CoprocClause) {
	r.subshell(func() {
		r.forks++
		r.stdin = input{kind: stream}
		r.recordKeyword("coproc")
		r.effects(clause.Name)
		r.statement(clause.Stmt)
	})
}
