package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine/internal/jsondoc"
	"github.com/toolgate/toolgate/engine/internal/number"
)

// ArgumentsDigest hashes arguments by value: key order, spacing, escapes and the
// spelling of numbers make no difference. It reports false for arguments that
// Decide would refuse. Digests are stored, so the encoding must not change.
func ArgumentsDigest(arguments string) (digest [sha256.Size]byte, ok bool) {
	ev := acquireEvaluation()
	defer ev.release()
	if ev.readArguments(arguments, true) != nil {
		return digest, false
	}
	return sha256.Sum256(appendCanonical(make([]byte, 0, 2*len(arguments)), ev.arguments.Root())), true
}

func appendCanonical(out []byte, v jsondoc.Value) []byte {
	const endOfContainer = 0xFF
	kind := v.Kind()
	out = append(out, byte(kind))
	switch kind {
	case jsondoc.Object:
		byKey := func(a, b jsondoc.Value) int { return strings.Compare(a.Key(), b.Key()) }
		for _, member := range slices.SortedFunc(v.Children(), byKey) {
			out = appendSized(appendCanonical(out, member), member.Key())
		}
		return append(out, endOfContainer)
	case jsondoc.Array:
		for item := range v.Children() {
			out = appendCanonical(out, item)
		}
		return append(out, endOfContainer)
	case jsondoc.Number:
		if n, _ := number.Parse(v.Raw()); n.Moderate() {
			return appendSized(out, n.String())
		}
	default:
	}
	return appendSized(out, v.Text())
}

func appendSized(out []byte, text string) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}
