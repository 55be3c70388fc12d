// Package policies keeps the policies of files, folders and the store in force,
// follows their changes, and edits the stored ones.
package policies

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/store"
)

// Config says where policies come from.
type Config struct {
	// Paths are files and folders.
	Paths []string
	// Default names the policy for calls that name none. If empty, that is the
	// policy of the first path that is a file, else the policy named "default".
	Default string
	// Store has the stored policies. It may be nil.
	Store  store.Store
	Logger *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Set is the policies in force. Find is safe for concurrent use.
type Set struct {
	current atomic.Pointer[snapshot]

	config  Config
	metrics *metrics
	library *Library // nil without a store

	// publishing is held from reading current to replacing it.
	publishing sync.Mutex

	// The rest belongs to Load, and then to Watch.
	roots []*root
	files []*file
}

// root is one of Config.Paths.
type root struct {
	path     string
	isFolder bool
	// files is the last listing that succeeded.
	files []string
	// unlisted is set while listing fails.
	unlisted bool
}

// Load compiles every policy. Its error joins those of all files: see Messages.
func Load(config Config) (*Set, error) {
	s := &Set{config: config, metrics: newMetrics(config.Metrics)}
	var failures []error
	for _, path := range config.Paths {
		paths, isFolder, err := List(path)
		failures = append(failures, err)
		s.roots = append(s.roots, &root{path: path, isFolder: isFolder, files: paths})
		for _, path := range paths {
			if s.fileAt(path) == nil {
				f := &file{path: path}
				s.files = append(s.files, f)
				f.look(true)
				f.compile()
			}
		}
	}
	s.assignNames()
	for _, f := range s.files {
		failures = append(failures, f.failure)
	}
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}
	for _, f := range s.files {
		s.announce("policy loaded", f.active)
	}
	var stored map[string]*Entry
	if config.Store != nil {
		var err error
		if s.library, stored, err = openLibrary(context.Background(), s); err != nil {
			return nil, err
		}
	}
	s.publish(func(next *snapshot) {
		next.files, next.stored, next.defaultName = s.fileEntries(), stored, s.defaultName()
	})
	return s, nil
}

// Find returns the policy of that name, or nil. The empty name finds the default policy.
func (s *Set) Find(name string) *engine.Policy {
	if entry := s.current.Load().find(name); entry != nil {
		return entry.Policy
	}
	return nil
}

// Library returns the way to read and change stored policies, or nil without a store.
func (s *Set) Library() *Library { return s.library }

func (s *Set) fileAt(path string) *file {
	if i := slices.IndexFunc(s.files, func(f *file) bool { return f.path == path }); i >= 0 {
		return s.files[i]
	}
	return nil
}

// assignNames puts each file's latest policy in force, unless another file
// holds its name. A name stays with the file that had it.
func (s *Set) assignNames() {
	holders := map[string]*file{}
	clashing := map[*file]bool{}
	// A file that is refused keeps its old name, which may refuse another in turn.
	for settled := false; !settled; {
		settled = true
		clear(holders)
		for _, f := range s.files {
			if f.active != nil && (clashing[f] || f.latest.Name == f.active.Name) {
				holders[f.active.Name] = f
			}
		}
		for _, f := range s.files {
			if f.latest == nil || clashing[f] {
				continue
			}
			name := f.latest.Name
			if holder := holders[name]; holder != nil && holder != f {
				clashing[f], settled = true, false
				f.failure = cmp.Or(f.broken, error(&NameClashError{Name: name, First: holder.path, Second: f.path}))
			} else {
				holders[name] = f
			}
		}
	}
	for _, f := range s.files {
		if !clashing[f] {
			f.active, f.failure = f.latest, f.broken
		}
	}
}

func (s *Set) defaultName() string {
	if s.config.Default != "" {
		return s.config.Default
	}
	for _, root := range s.roots {
		if !root.isFolder {
			return s.fileAt(root.files[0]).active.Name
		}
	}
	return "default"
}

// sameFile reports whether nothing that stat shows has changed.
func sameFile(a, b os.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
