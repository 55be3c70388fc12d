package dfa

import (
	"encoding/binary"
	"regexp/syntax"
	"slices"
	"unicode"
)

// maxWork bounds the instructions visited while building, to some milliseconds.
const maxWork = 1 << 21

// noRune stands before the text and after it, as in package syntax.
const noRune = -1

// state is where the program's threads stand, and what they have just read.
type state struct {
	threads  string // instruction numbers, ascending, as varints
	previous rune
}

// builder runs the subset construction over the program that package regexp runs.
type builder struct {
	table
	program    *syntax.Prog
	anchored   bool // a match starts only at the start of the text
	contextual bool // the program has ^, $ or \b
	states     []state
	rows       map[state]int
	visited    []int // for each instruction, the last step that reached it
	step       int
	work       int
	survivors  []uint32
}

func build(pattern string) *table {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil
	}
	program, err := syntax.Compile(tree.Simplify())
	if err != nil {
		return nil
	}
	b := builder{
		program:    program,
		anchored:   program.StartCond()&syntax.EmptyBeginText != 0,
		contextual: slices.ContainsFunc(program.Inst, func(i syntax.Inst) bool { return i.Op == syntax.InstEmptyWidth }),
		rows:       map[state]int{},
		visited:    make([]int, len(program.Inst)),
	}
	for row, previous := range idleAfter {
		b.states = append(b.states, state{previous: previous})
		b.rows[b.states[row]] = row
	}
	samples := append(b.partition(), noRune)
	b.width = len(samples)
	for row := 0; row < len(b.states); row++ {
		for _, sample := range samples {
			b.next = append(b.next, b.advance(b.states[row], sample))
			if b.work > maxWork || len(b.states)*b.width > failed {
				return nil
			}
		}
	}
	built := b.table
	return &built
}

// partition assigns characters to columns, and returns a sample of each column.
func (b *builder) partition() (samples []rune) {
	b.starts = []rune{0, '\n', '\n' + 1, '0', '9' + 1, 'A', 'Z' + 1, '_', '_' + 1, 'a', 'z' + 1}
	for _, inst := range b.program.Inst {
		if b.work += len(inst.Rune); b.work > maxWork {
			return nil
		}
		for i := 0; i+1 < len(inst.Rune); i += 2 {
			b.starts = append(b.starts, inst.Rune[i], inst.Rune[i+1]+1)
		}
		if len(inst.Rune) == 1 { // a single letter may stand for all its cases
			first := inst.Rune[0]
			b.starts = append(b.starts, first, first+1)
			for r := unicode.SimpleFold(first); r != first; r = unicode.SimpleFold(r) {
				b.starts = append(b.starts, r, r+1)
			}
		}
	}
	slices.Sort(b.starts)
	b.starts = slices.Clone(slices.Compact(b.starts))
	if b.work += len(b.starts) * len(b.program.Inst); b.work > maxWork {
		return nil
	}

	columns := map[state]uint16{}
	for _, r := range b.starts {
		var readers []uint32
		for pc := range b.program.Inst {
			if reads(&b.program.Inst[pc], r) {
				readers = append(readers, uint32(pc))
			}
		}
		effect := b.stateOf(readers, r)
		if _, known := columns[effect]; !known {
			columns[effect] = uint16(len(samples))
			samples = append(samples, r)
		}
		b.columns = append(b.columns, columns[effect])
	}
	for c := range b.ascii {
		b.ascii[c] = b.column(rune(c))
	}
	return samples
}

func reads(inst *syntax.Inst, r rune) bool {
	switch inst.Op {
	case syntax.InstRune, syntax.InstRune1, syntax.InstRuneAny, syntax.InstRuneAnyNotNL:
		return inst.MatchRune(r)
	default:
		return false
	}
}

// stateOf keeps of the character just read only what ^, $ and \b can see.
func (b *builder) stateOf(threads []uint32, previous rune) state {
	var encoded []byte
	for _, pc := range threads {
		encoded = binary.AppendUvarint(encoded, uint64(pc))
	}
	switch {
	case b.contextual && previous == '\n':
	case b.contextual && syntax.IsWordChar(previous):
		previous = 'a'
	default:
		previous = ' '
	}
	return state{string(encoded), previous}
}

// advance returns the state that follows from on reading r.
func (b *builder) advance(from state, r rune) uint16 {
	b.step++
	b.survivors = b.survivors[:0]
	context := syntax.EmptyOpContext(from.previous, r)
	done := b.follow(uint32(b.program.Start), context, r)
	for rest := []byte(from.threads); len(rest) > 0 && !done; {
		pc, size := binary.Uvarint(rest)
		done, rest = b.follow(uint32(pc), context, r), rest[size:]
	}
	if done {
		return matched
	}
	if r == noRune || (b.anchored && len(b.survivors) == 0) {
		return failed
	}
	slices.Sort(b.survivors)
	to := b.stateOf(slices.Compact(b.survivors), r)
	row, known := b.rows[to]
	if !known {
		row = len(b.states)
		b.rows[to], b.states = row, append(b.states, to)
	}
	return uint16(row * b.width)
}

// follow runs a thread up to where it reads r, and reports whether it matches first.
func (b *builder) follow(pc uint32, context syntax.EmptyOp, r rune) bool {
	if b.visited[pc] == b.step {
		return false
	}
	b.visited[pc] = b.step
	b.work++
	switch inst := &b.program.Inst[pc]; inst.Op {
	case syntax.InstMatch:
		return true
	case syntax.InstAlt, syntax.InstAltMatch:
		return b.follow(inst.Out, context, r) || b.follow(inst.Arg, context, r)
	case syntax.InstCapture, syntax.InstNop:
		return b.follow(inst.Out, context, r)
	case syntax.InstEmptyWidth:
		return syntax.EmptyOp(inst.Arg)&^context == 0 && b.follow(inst.Out, context, r)
	default:
		if reads(inst, r) {
			b.survivors = append(b.survivors, inst.Out)
		}
		return false
	}
}
