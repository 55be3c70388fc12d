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

var (
	errNotUnicode = errors.New("they have text that is not valid Unicode")
	errUnfit      = errors.New("as they were decided, they do not fit the tool")
)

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
		redacted := own
		detach(reflect.ValueOf(&redacted).Elem(), func(s string) string {
			if redaction, ok := redactions[s]; ok {
				return redaction
			}
			return s
		})
		if sameJSON(jsonOf(&redacted), decided) {
			return redacted, nil
		}
	} else if sameJSON(jsonOf(&own), decided) {
		return own, nil
	}
	// A text is redacted in only some of its places, or inside a type that writes its own JSON.
	var decoded In
	if err := decoderOf(decided).Decode(&decoded); err != nil {
		return own, fmt.Errorf("%w: %w", errUnfit, err)
	}
	overlay(reflect.ValueOf(&own).Elem(), reflect.ValueOf(&decoded).Elem())
	if !sameJSON(jsonOf(&own), decided) {
		return own, errUnfit
	}
	return own, nil
}

// overlay gives a detached value the JSON of decoded, which has its type, and keeps what JSON does not carry.
func overlay(own, decoded reflect.Value) {
	if !isEditable(own) {
		return
	}
	overlaid := func(value, decoded reflect.Value) reflect.Value {
		fresh := settable(value)
		overlay(fresh, decoded)
		return fresh
	}
	switch kind := own.Kind(); {
	case encodesItself(own.Type()):
		if own.CanSet() && jsonOf(own.Addr().Interface()) != jsonOf(settable(decoded).Addr().Interface()) {
			own.Set(decoded)
		}
	case kind == reflect.Struct:
		for i := range own.NumField() {
			if isCarried(own.Type().Field(i)) {
				overlay(own.Field(i), decoded.Field(i))
			}
		}
	case kind == reflect.Pointer && !own.IsNil() && !decoded.IsNil():
		overlay(own.Elem(), decoded.Elem())
	case kind == reflect.Interface && !own.IsNil() && !decoded.IsNil():
		typed := reflect.New(own.Elem().Type())
		if decoded.Elem().Type() == own.Elem().Type() {
			own.Set(overlaid(own.Elem(), decoded.Elem()))
		} else if decoderOf(jsonOf(decoded.Interface())).Decode(typed.Interface()) == nil {
			own.Set(overlaid(own.Elem(), typed.Elem()))
		}
	case (kind == reflect.Slice || kind == reflect.Array) && own.Len() == decoded.Len():
		for i := range own.Len() {
			overlay(own.Index(i), decoded.Index(i))
		}
	case kind == reflect.Map:
		for key, value := range decoded.Seq2() {
			if before := own.MapIndex(key); before.IsValid() {
				decoded.SetMapIndex(key, overlaid(before, value))
			}
		}
		own.Set(decoded)
	default:
		own.Set(decoded)
	}
}

// isEditable allows for an embedded struct of an unexported type, which cannot be set although its fields can.
func isEditable(v reflect.Value) bool { return v.CanSet() || v.Kind() == reflect.Struct }

func isCarried(field reflect.StructField) bool {
	return (field.IsExported() || field.Anonymous) && field.Tag.Get("json") != "-"
}

// settable returns a shallow copy.
func settable(value reflect.Value) reflect.Value {
	fresh := reflect.New(value.Type()).Elem()
	fresh.Set(value)
	return fresh
}

// jsonOf returns the empty text, which is the same as no JSON, for a value that cannot be encoded.
func jsonOf(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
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
	if !isEditable(v) || encodesItself(v.Type()) {
		return
	}
	copyOf := func(value reflect.Value) reflect.Value {
		fresh := settable(value)
		detach(fresh, edit)
		return fresh
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(edit(v.String()))
	case reflect.Struct:
		for i := range v.NumField() {
			if isCarried(v.Type().Field(i)) {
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
