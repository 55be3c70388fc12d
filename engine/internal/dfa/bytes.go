package dfa

import (
	"regexp/syntax"
	"strings"
	"unicode"
	"unicode/utf8"
)

// byteSet is a set of bytes, with a 1 for each member. It has either all those beyond ASCII, or none.
type byteSet [256]uint8

func (s *byteSet) addRange(lo, hi rune) {
	if hi >= utf8.RuneSelf {
		lo, hi = min(lo, utf8.RuneSelf), rune(len(s)-1)
	}
	for c := lo; c <= hi; c++ {
		s[c] = 1
	}
}

func (s *byteSet) addLetter(r rune, flags syntax.Flags) {
	s.addRange(r, r)
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		s.addRange(other, other)
	}
}

// addAlphabet adds every byte that a match can have.
func (s *byteSet) addAlphabet(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			s.addLetter(r, re.Flags)
		}
	case syntax.OpCharClass:
		for i := 0; i < len(re.Rune); i += 2 {
			s.addRange(re.Rune[i], re.Rune[i+1])
		}
	case syntax.OpAnyChar:
		s.addRange(0, unicode.MaxRune)
	case syntax.OpAnyCharNotNL:
		s.addRange(0, '\n'-1)
		s.addRange('\n'+1, unicode.MaxRune)
	default:
		for _, sub := range re.Sub {
			s.addAlphabet(sub)
		}
	}
}

func (s *byteSet) members() string {
	var members []byte
	for c, in := range s {
		if in != 0 {
			members = append(members, byte(c))
		}
	}
	return string(members)
}

// frequency is a guess at how often ordinary text has one of the bytes.
func (s *byteSet) frequency() (sum int) {
	const rarestFirst = "zqxj\nk.,vbpygfwmucldrhsnioate "
	for c, in := range s[:utf8.RuneSelf+1] {
		if in != 0 {
			sum += 2 + strings.IndexByte(rarestFirst, byte(c))
		}
	}
	return sum
}

// needed returns a set, as rare as it can find, of which every match has a byte.
func needed(re *syntax.Regexp) (set byteSet) {
	set.addRange(0, unicode.MaxRune)
	consider := func(other byteSet) {
		if other.frequency() < set.frequency() {
			set = other
		}
	}
	var own byteSet
	switch re.Op {
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			own = byteSet{}
			own.addLetter(r, re.Flags)
			consider(own)
		}
	case syntax.OpCharClass:
		own.addAlphabet(re)
		consider(own)
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			for c, in := range needed(sub) {
				own[c] |= in
			}
		}
		consider(own)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus, syntax.OpRepeat:
		for _, sub := range re.Sub {
			if re.Op != syntax.OpRepeat || re.Min > 0 {
				consider(needed(sub))
			}
		}
	default:
	}
	return set
}
