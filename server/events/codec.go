package events

import (
	"encoding/binary"
	"errors"
	"unsafe"
)

var errDamaged = errors.New("the store holds events that cannot be read")

// reader takes stored data apart without copying it. Once it has failed, it gives zeros.
type reader struct {
	rest   string
	failed bool
}

// readerOf needs data that never changes again.
func readerOf(data []byte) reader {
	return reader{rest: unsafe.String(unsafe.SliceData(data), len(data))}
}

func (r *reader) fail() { r.rest, r.failed = "", true }

func (r *reader) err() error {
	if r.failed {
		return errDamaged
	}
	return nil
}

func (r *reader) uint() (n uint64) {
	for i := 0; i < len(r.rest); i++ {
		b := r.rest[i]
		if n |= uint64(b&0x7f) << (7 * uint(i) & 63); b < 0x80 {
			r.rest = r.rest[i+1:]
			return n
		}
	}
	r.rest, r.failed = "", true
	return 0
}

func (r *reader) int() int64 {
	n := r.uint()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) text() (text string) {
	size := r.uint()
	if size > uint64(len(r.rest)) {
		r.fail()
		return ""
	}
	text, r.rest = r.rest[:size], r.rest[size:]
	return text
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

// codec reads or writes, so that one method of a type describes its stored form.
type codec struct {
	reading bool
	in      reader
	out     []byte
}

type stored interface{ code(*codec) }

func encode(value stored) []byte {
	var c codec
	value.code(&c)
	return c.out
}

func decode(data []byte, value stored) error {
	c := codec{reading: true, in: readerOf(data)}
	value.code(&c)
	return c.in.err()
}

func number[N ~int64 | ~uint64 | ~int32](c *codec, n *N) {
	if c.reading {
		*n = N(c.in.int())
	} else {
		c.out = binary.AppendVarint(c.out, int64(*n))
	}
}

func (c *codec) numbers(each ...*int64) {
	for _, n := range each {
		number(c, n)
	}
}

func (c *codec) text(text *string) {
	if c.reading {
		*text = c.in.text()
	} else {
		c.out = appendText(c.out, *text)
	}
}

func list[T any, P interface {
	*T
	stored
}](c *codec, items *[]T) {
	size := int64(len(*items))
	if number(c, &size); c.reading {
		if uint64(size) > uint64(len(c.in.rest)) {
			c.in.fail()
			return
		}
		*items = make([]T, size)
	}
	for i := range *items {
		P(&(*items)[i]).code(c)
	}
}

// bytesOf is the reverse of readerOf. The result must not be changed.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
