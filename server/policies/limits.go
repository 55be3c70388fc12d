package policies

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of stored policies. docs/stored-policies.md states them.
const (
	maxNameBytes     = 256
	maxCommentBytes  = 1 << 10
	maxDocumentBytes = 8 << 20
	// maxPolicies and maxTotalBytes bound what is in force, which every replica has in memory.
	maxPolicies   = 1000
	maxTotalBytes = 64 << 20
	// maxNames includes deleted policies, whose numbering goes on.
	maxNames = 10_000
	// maxVersions and maxHistoryBytes bound one policy's history.
	maxVersions     = 100
	maxHistoryBytes = 4 * maxDocumentBytes
	// maxWorking is how many requests compile, test or compare documents at once, and maxWaiting how many more may wait.
	maxWorking = 2
	maxWaiting = 64
)

// The kinds of a Library's failures, beside engine.Problems and store.ErrUnavailable.
var (
	ErrInvalid  = errors.New("invalid request")
	ErrNotFound = errors.New("no such policy or version")
	ErrReadOnly = errors.New("the policy comes from a file")
	ErrStale    = errors.New("the policy has changed")
	ErrLimit    = errors.New("a limit is reached")
)

// refusal is a failure of one of those kinds, in words of its own.
type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

func validateName(name string) error {
	switch {
	case name == "":
		return refuse(ErrInvalid, "the policy's name is missing")
	case len(name) > maxNameBytes:
		return refuse(ErrInvalid, "the policy's name has %d bytes, and may have %d", len(name), maxNameBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }):
		return refuse(ErrInvalid, "the policy's name %+q has a control or invisible character", name)
	case strings.TrimSpace(name) != name:
		return refuse(ErrInvalid, "the policy's name %q starts or ends in white space", name)
	}
	return nil
}

// admit refuses a version for which there is no room.
func (c catalog) admit(entry *Entry) error {
	count, bytes := 1, entry.Bytes
	for name, other := range c.latest {
		if name != entry.Name && !other.Deleted {
			count, bytes = count+1, bytes+other.Bytes
		}
	}
	_, known := c.latest[entry.Name]
	switch {
	case entry.Deleted:
		return nil
	case !known && len(c.latest) >= maxNames:
		return refuse(ErrLimit, "%d names have been used for stored policies, which is the limit: use that of a deleted one", maxNames)
	case count > maxPolicies:
		return refuse(ErrLimit, "there are %d stored policies, which is the limit: delete one first", maxPolicies)
	case bytes > maxTotalBytes:
		return refuse(ErrLimit, "the stored policies would have more than %d MiB of text together: delete or shorten one first", maxTotalBytes>>20)
	}
	return nil
}
