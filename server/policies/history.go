package policies

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/aymanbagabas/go-udiff"
)

// DefaultName is the name of the policy for calls that name none. There may be no such policy.
func (s *Set) DefaultName() string { return s.current.Load().defaultName }

// fresh has every change that any replica has acknowledged. With the store down, it has what is in force here.
func (l *Library) fresh(ctx context.Context) *snapshot {
	if !l.follower.Failing() {
		_ = l.inTurn(ctx, l.read)
	}
	return l.set.current.Load()
}

// InForce lists the policies by name.
func (l *Library) InForce(ctx context.Context) []*Entry {
	return slices.SortedFunc(maps.Values(l.fresh(ctx).byName), func(a, b *Entry) int { return cmp.Compare(a.Name, b.Name) })
}

// Get returns a version with its document, or for number 0 the one in force. The empty name is the default policy.
func (l *Library) Get(ctx context.Context, name string, number int64) (*Entry, error) {
	name = cmp.Or(name, l.set.DefaultName())
	now := l.fresh(ctx)
	if entry := now.byName[name]; entry != nil && (number == 0 || number == entry.Number) {
		return entry, nil
	}
	if err := validateName(name); err != nil {
		return nil, err
	}
	if number == 0 {
		return nil, notFound(name, now.stored[name])
	}
	return l.stored(ctx, name, number)
}

// History lists the versions that are kept, newest first, without their documents. A file in force comes before them.
func (l *Library) History(ctx context.Context, name string) (entries []*Entry, _ error) {
	name = cmp.Or(name, l.set.DefaultName())
	if err := validateName(name); err != nil {
		return nil, err
	}
	history, err := readHistory(ctx, l.store, name)
	if err != nil {
		return nil, err
	}
	if file := l.set.current.Load().files[name]; file != nil {
		entries = append(entries, file)
	}
	for _, version := range slices.Backward(history) {
		entries = append(entries, &Entry{Name: name, Version: version})
	}
	if len(entries) == 0 {
		return nil, notFound(name, nil)
	}
	return entries, nil
}

// notFound takes the policy's deletion, or nil if there never was one of the name.
func notFound(name string, deletion *Entry) error {
	if deletion == nil {
		return refuse(ErrNotFound, "there is no policy named %q", name)
	}
	return refuse(ErrNotFound, "the policy %q was deleted %s; a rollback brings it back", name, deletion.byWhom())
}

// stored reads a version from the store.
func (l *Library) stored(ctx context.Context, name string, number int64) (*Entry, error) {
	history, err := readHistory(ctx, l.store, name)
	if err != nil {
		return nil, err
	}
	if len(history) == 0 {
		return nil, refuse(ErrNotFound, "there is no stored policy named %q", name)
	}
	if i := slices.IndexFunc(history, func(v Version) bool { return v.Number == number }); i >= 0 {
		return l.withDocument(ctx, name, history[i])
	}
	return nil, refuse(ErrNotFound, "the policy %q has no version %d: its history goes from %d to %d", name, number, history[0].Number, history[len(history)-1].Number)
}

// before reads the version that precedes an entry, or returns nil if none is kept.
func (l *Library) before(ctx context.Context, entry *Entry) (*Entry, error) {
	history, err := readHistory(ctx, l.store, entry.Name)
	for _, version := range slices.Backward(history) {
		if version.Number < entry.Number {
			return l.withDocument(ctx, entry.Name, version)
		}
	}
	return nil, err
}

func (l *Library) withDocument(ctx context.Context, name string, version Version) (*Entry, error) {
	entry := &Entry{Name: name, Version: version}
	if version.Deleted {
		return entry, nil
	}
	if err := cmp.Or(readDocuments(ctx, l.store, entry), entry.Broken); err != nil {
		return nil, err
	}
	return entry, nil
}

// Diff compares two versions in the unified format. The newer is a document, else version to, else the one in
// force. The older is version from, else the one in force for a document, else the one before the newer.
func (l *Library) Diff(ctx context.Context, name string, from, to int64, document string) (diff string, err error) {
	name = cmp.Or(name, l.set.DefaultName())
	var older, newer *Entry
	switch {
	case document != "" && to != 0:
		err = refuse(ErrInvalid, "both document and to_version are set: there is one newer side")
	case len(document) > maxDocumentBytes:
		err = refuse(ErrInvalid, "the document has %d bytes, and may have %d MiB", len(document), maxDocumentBytes>>20)
	case document != "":
		newer, err = &Entry{Name: name, Document: document}, validateName(name)
	default:
		newer, err = l.Get(ctx, name, to)
	}
	switch {
	case err != nil:
	case from != 0:
		older, err = l.Get(ctx, name, from)
	case document != "":
		older = l.fresh(ctx).byName[name]
	default:
		older, err = l.before(ctx, newer)
	}
	if err != nil {
		return "", err
	}
	err = l.Work(ctx, func() error {
		diff = udiff.Unified(older.side(), newer.side(), cmp.Or(older, new(Entry)).Document, newer.Document)
		return nil
	})
	return diff, err
}

// side names one side of a diff. The entry may be nil.
func (e *Entry) side() string {
	switch {
	case e == nil:
		return "(nothing)"
	case e.File != "":
		return e.Name + " (file)"
	case e.Number == 0:
		return e.Name + " (draft)"
	}
	return e.Name + " (version " + strconv.FormatInt(e.Number, 10) + ")"
}
