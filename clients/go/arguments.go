package toolgate

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"
)

var errNotUnicode = errors.New("they have text that is not valid Unicode")

// snapshot returns a copy of in that its caller cannot change, and its JSON.
func snapshot[In any](in In) (own In, text string, err error) {
	// Encoding comes first, because it refuses the cycles that detach would follow.
	encoded, err := json.Marshal(&in)
	if err != nil {
		return own, "", err
	}
	detach(reflect.ValueOf(&in).Elem(), func(s string) string {
		if !utf8.ValidString(s) {
			err = errNotUnicode // The server would see U+FFFD where the tool sees a byte.
		}
		return s
	})
	return in, string(encoded), err
}

// settle returns the value to run the tool with, whose JSON is decided. It edits
// own where it can, since decoding would change the types of numbers in an `any`
// and drop the fields that JSON does not carry.
func settle[In any](own In, sent, decided string) (In, error) {
	if decided != sent {
		redactions, _ := changedStrings(sent, decided)
		detach(reflect.ValueOf(&own).Elem(), func(s string) string {
			if redacted, ok := redactions[s]; ok {
				return redacted
			}
			return s
		})
	}
	if encoded, err := json.Marshal(&own); err == nil && sameJSON(string(encoded), decided) {
		return own, nil
	}
	// A type that writes its own JSON, such as json.RawMessage, must read it too.
	var fresh In
	if err := decoderOf(decided).Decode(&fresh); err != nil {
		return fresh, fmt.Errorf("once sanitized they do not fit the tool: %w", err)
	}
	return fresh, nil
}

// encodesItself reports whether JSON shows something other than the parts of a value of type t.
func encodesItself(t reflect.Type) bool {
	if t.Kind() != reflect.Pointer {
		t = reflect.PointerTo(t)
	}
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

// detach replaces all that JSON reaches from v with a copy, passing each string through edit.
func detach(v reflect.Value, edit func(string) string) {
	// An embedded struct of an unexported type cannot be set, but its fields can.
	if (!v.CanSet() && v.Kind() != reflect.Struct) || encodesItself(v.Type()) {
		return
	}
	copyOf := func(value reflect.Value) reflect.Value {
		fresh := reflect.New(value.Type()).Elem()
		fresh.Set(value)
		detach(fresh, edit)
		return fresh
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(edit(v.String()))
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-" {
				detach(v.Field(i), edit)
			}
		}
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(copyOf(v.Elem()))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(copyOf(v.Elem()).Addr())
		}
	case reflect.Map:
		if !v.IsNil() {
			fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, value := range v.Seq2() {
				fresh.SetMapIndex(copyOf(key), copyOf(value))
			}
			v.Set(fresh)
		}
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Slice && !v.IsNil() {
			v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		}
		if v.Type().Elem().Kind() != reflect.Uint8 {
			for i := range v.Len() {
				detach(v.Index(i), edit)
			}
		}
	default:
	}
}

func sameJSON(a, b string) bool {
	if a == b {
		return true
	}
	changed, sameShape := changedStrings(a, b)
	return sameShape && len(changed) == 0
}

// changedStrings maps the strings of a to those that stand in their places in b, where they differ.
func changedStrings(a, b string) (changed map[string]string, sameShape bool) {
	changed = map[string]string{}
	for left, right := decoderOf(a), decoderOf(b); ; {
		before, errLeft := left.Token()
		after, errRight := right.Token()
		if errLeft != nil || errRight != nil {
			return changed, errors.Is(errLeft, io.EOF) && errors.Is(errRight, io.EOF)
		}
		if before == after {
			continue
		}
		from, wasString := before.(string)
		to, isString := after.(string)
		if !wasString || !isString {
			return changed, false
		}
		changed[from] = to
	}
}

func decoderOf(text string) *json.Decoder {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return decoder
}
