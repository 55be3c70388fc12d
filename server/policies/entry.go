package policies

import (
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
)

// CodeInvalidPolicy is the reason code of a call under a stored policy that cannot be loaded.
const CodeInvalidPolicy = "invalid_policy"

// Version describes one version of a policy, as it is stored.
type Version struct {
	// Number counts up from 1. It is 0 for a file.
	Number int64 `json:"number"`
	// At rises with Number. After the store has lost writes, it tells which of two versions is the later.
	At      time.Time   `json:"at"`
	By      audit.Actor `json:"by"`
	Comment string      `json:"comment,omitempty"`
	Deleted bool        `json:"deleted,omitempty"`
	// Bytes and Sum are the document's size and SHA-256.
	Bytes int    `json:"bytes,omitempty"`
	Sum   string `json:"sha256,omitempty"`

	// The rest spares a list the compiling of each version.
	Shadow         bool   `json:"shadow_mode,omitempty"`
	Autonomy       string `json:"autonomy,omitempty"`
	DefaultVerdict string `json:"default_verdict,omitempty"`
	Rules          int    `json:"rules,omitempty"`
}

func (v Version) is(other Version) bool { return v.Number == other.Number && v.At.Equal(other.At) }

// Entry is a version of a policy, with its text. It is never changed once it is shared.
type Entry struct {
	Name string
	Version
	Document string
	// File is empty for a stored policy.
	File string
	// Policy is set on an entry that is, or was, in force.
	Policy *engine.Policy
	// Broken is why a stored policy cannot be loaded. Its Policy then denies every call.
	Broken error
}

// newEntry describes a policy that has compiled.
func newEntry(document string, policy *engine.Policy) *Entry {
	return &Entry{Name: policy.Name(), Document: document, Policy: policy, Version: Version{
		Shadow: policy.ShadowMode(), Autonomy: policy.Autonomy(), DefaultVerdict: policy.DefaultVerdict().String(), Rules: len(policy.Rules()),
	}}
}

func fileEntry(path string, text []byte, policy *engine.Policy) *Entry {
	entry := newEntry(Document(text), policy)
	entry.File = strings.ToValidUTF8(path, "\uFFFD")
	return entry
}

// Document returns the text of a file that compiles as the API carries it: the same, unless it is in UTF-16.
func Document(text []byte) string {
	if decoded, err := unicode.UTF16(unicode.BigEndian, unicode.ExpectBOM).NewDecoder().Bytes(text); err == nil {
		return string(decoded)
	}
	return strings.ToValidUTF8(string(text), "\uFFFD")
}

// numbered returns a copy of the entry under another number, which its decisions give as their version.
func (e Entry) numbered(number int64) *Entry {
	if e.Number = number; e.Policy != nil {
		e.Policy = e.Policy.WithVersion(strconv.FormatInt(number, 10))
	}
	return &e
}

// exists reports whether e, which may be nil, is a policy and not its deletion.
func (e *Entry) exists() bool { return e != nil && !e.Deleted }
