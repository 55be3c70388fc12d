package policies

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/toolgate/toolgate/audit"
	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// Edit is what every change to a stored policy says.
type Edit struct {
	Name string
	By   audit.Actor
	// Expected, unless nil, is the version that the edit began from, or 0 for no policy.
	Expected *int64
}

// proposal is a version that has no number yet.
type proposal struct {
	*Entry
	action audit.Action
	// summary is the server's own words for the change, which the audit trail may have.
	summary string
}

// Put stores a document as the next version, unless it is the one in force. The name may be left to the document.
func (l *Library) Put(ctx context.Context, edit Edit, document, comment string) (*Entry, error) {
	if len(comment) > maxCommentBytes {
		return nil, refuse(ErrInvalid, "the comment has %d bytes, and may have %d", len(comment), maxCommentBytes)
	}
	entry, err := l.prepare(ctx, edit.Name, document, withTests)
	if err != nil {
		return nil, err
	}
	edit.Name, entry.Comment = entry.Name, comment
	return l.change(ctx, edit, func(*Entry) (proposal, error) {
		return proposal{Entry: entry, action: audit.PolicyPut}, nil
	})
}

// Delete takes a policy out of force, with a version that has no document.
func (l *Library) Delete(ctx context.Context, edit Edit) error {
	_, err := l.change(ctx, edit, func(current *Entry) (proposal, error) {
		if !current.exists() {
			return proposal{}, notFound(edit.Name, current)
		}
		return proposal{&Entry{Name: edit.Name, Version: Version{Deleted: true}}, audit.PolicyDelete, "deleted"}, nil
	})
	return err
}

// Rollback stores the document of an earlier version as the next. Number 0 is the one before the latest.
func (l *Library) Rollback(ctx context.Context, edit Edit, number int64) (*Entry, error) {
	return l.change(ctx, edit, func(current *Entry) (p proposal, err error) {
		var earlier *Entry
		switch {
		case current == nil:
			return p, notFound(edit.Name, nil)
		case number != 0:
			earlier, err = l.stored(ctx, edit.Name, number)
		default:
			if earlier, err = l.before(ctx, current); earlier == nil && err == nil {
				err = refuse(ErrNotFound, "the policy %q has no version before %d to go back to", edit.Name, current.Number)
			}
		}
		if err != nil {
			return p, err
		}
		if earlier.Deleted {
			return p, refuse(ErrInvalid, "version %d of %q is its deletion: name another version, or delete the policy", earlier.Number, edit.Name)
		}
		entry, err := l.prepare(ctx, edit.Name, earlier.Document, withoutTests)
		return proposal{entry, audit.PolicyRollback, fmt.Sprintf("rolled back to version %d", earlier.Number)}, err
	})
}

// blankDocument is where a policy that Configure makes starts from.
const blankDocument = "default_verdict: audit\n"

// Configure stores a version that differs only in its settings. It makes the policy if there is none.
func (l *Library) Configure(ctx context.Context, edit Edit, settings engine.Settings) (*Entry, error) {
	var words []string
	if settings.Autonomy != "" {
		words = append(words, "autonomy "+strings.ToLower(settings.Autonomy))
	}
	if settings.ShadowMode != nil {
		words = append(words, map[bool]string{true: "shadow mode on", false: "shadow mode off"}[*settings.ShadowMode])
	}
	if len(words) == 0 {
		return nil, refuse(ErrInvalid, "there is nothing to change: set shadow_mode or autonomy")
	}
	return l.change(ctx, edit, func(current *Entry) (p proposal, err error) {
		document := blankDocument
		if current.exists() {
			if document = current.Document; current.Broken != nil {
				return p, current.Broken
			}
		}
		err = l.Work(ctx, func() (err error) {
			if document, err = engine.Configure(document, settings); err != nil {
				return refuse(ErrInvalid, "%v", err)
			}
			return nil
		})
		if err != nil {
			return p, err
		}
		entry, err := l.prepare(ctx, edit.Name, document, settings.Autonomy != "")
		return proposal{entry, audit.PolicyPut, strings.Join(words, ", ")}, err
	})
}

// errOvertaken means that the policy changed while a proposal was made from it.
var errOvertaken = errors.New("the policy changed meanwhile")

// change stores what propose makes of the latest version, which may be nil or a deletion.
// Proposing takes no turn, so compiling a large document holds up no other replica's change.
func (l *Library) change(ctx context.Context, edit Edit, propose func(current *Entry) (proposal, error)) (*Entry, error) {
	if err := validateName(edit.Name); err != nil {
		return nil, err
	}
	for range maxAttempts {
		if err := l.inTurn(ctx, l.catchUp); err != nil {
			return nil, err
		}
		now := l.set.current.Load()
		current := now.stored[edit.Name]
		if file := now.files[edit.Name]; file != nil {
			return nil, refuse(ErrReadOnly, "the policy %q comes from the file %s, and is read-only here: edit that file, or use another name", edit.Name, file.File)
		}
		if err := edit.startsFrom(current); err != nil {
			return nil, err
		}
		next, err := propose(current)
		if err != nil {
			return nil, err
		}
		if current.exists() && current.Broken == nil && next.Sum == current.Sum {
			return current, nil
		}
		var stored *Entry
		err = l.inTurn(ctx, func(ctx context.Context) (err error) {
			stored, err = l.follow(ctx, current, next, edit.By)
			return err
		})
		if !errors.Is(err, errOvertaken) {
			return stored, err
		}
	}
	return nil, errContended
}

// follow commits a proposal as the version after current.
func (l *Library) follow(ctx context.Context, current *Entry, next proposal, by audit.Actor) (*Entry, error) {
	for range maxAttempts {
		if l.known[next.Name] != current {
			return nil, errOvertaken
		}
		if err := l.catalog.admit(next.Entry); err != nil {
			return nil, err
		}
		previous := cmp.Or(current, new(Entry))
		entry := next.numbered(previous.Number + 1)
		entry.At, entry.By, entry.Comment = l.store.Now().Time.UTC().Truncate(time.Microsecond), by, cmp.Or(entry.Comment, next.summary)
		if !entry.At.After(previous.At) {
			entry.At = previous.At.Add(time.Microsecond)
		}
		switch err := l.commit(ctx, entry, next.action, next.summary); {
		case err == nil:
			return entry, nil
		case store.AsConflict(err) == nil:
			return nil, fmt.Errorf("the change may or may not have been stored, so look at the policy before you repeat it: %w", err)
		}
		if err := l.catchUp(ctx); err != nil {
			return nil, err
		}
	}
	return nil, errContended
}

// startsFrom refuses an edit that began from another version than current, which may be nil.
func (e Edit) startsFrom(current *Entry) error {
	switch {
	case e.Expected == nil, *e.Expected == 0 && !current.exists(), current != nil && *e.Expected == current.Number:
		return nil
	case *e.Expected < 0:
		return refuse(ErrInvalid, "expected_version is negative")
	case current == nil:
		return refuse(ErrStale, "this edit began from version %d of %q, but there is no such policy: check the name, or expect version 0 to make it", *e.Expected, e.Name)
	case current.Deleted:
		return refuse(ErrStale, "this edit began from version %d of %q, which was deleted %s: expect version 0 to make it again", *e.Expected, e.Name, current.byWhom())
	case *e.Expected == 0:
		return refuse(ErrStale, "there is already a policy %q, at version %d, stored %s: use another name, or edit that version", e.Name, current.Number, current.byWhom())
	}
	return refuse(ErrStale, "this edit began from version %d of %q, but version %d was stored %s: get that version, and make your change again on top of it",
		*e.Expected, e.Name, current.Number, current.byWhom())
}

func (v Version) byWhom() string { return "by " + v.By.Name + " at " + v.At.Format(time.RFC3339) }
