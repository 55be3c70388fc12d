// Package policies keeps the policies of files and folders in force, and
// reloads them as they change.
package policies

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/toolgate/toolgate/engine"
)

// Config says where policies come from.
type Config struct {
	// Paths are files and folders.
	Paths []string
	// Default names the policy for calls that name none. If empty, that is the
	// policy of the first path that is a file, else the policy named "default".
	Default string
	Logger  *slog.Logger
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

// Set is the policies in force. Find is safe for concurrent use.
type Set struct {
	current atomic.Pointer[snapshot]

	// The rest belongs to Load, and then to Watch.
	config  Config
	metrics *metrics
	roots   []*root
	files   []*file
}

// snapshot is immutable, so a call sees all of a reload or none of it.
type snapshot struct {
	byName      map[string]*engine.Policy
	defaultName string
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
		s.announce("policy loaded", f)
	}
	s.publish()
	return s, nil
}

// Find returns the policy of that name, or nil. The empty name finds the default policy.
func (s *Set) Find(name string) *engine.Policy {
	current := s.current.Load()
	if name == "" {
		name = current.defaultName
	}
	return current.byName[name]
}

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
			if f.active != nil && (clashing[f] || f.latest.Name() == f.active.Name()) {
				holders[f.active.Name()] = f
			}
		}
		for _, f := range s.files {
			if f.latest == nil || clashing[f] {
				continue
			}
			name := f.latest.Name()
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

func (s *Set) publish() {
	next := &snapshot{byName: map[string]*engine.Policy{}, defaultName: s.defaultName()}
	for _, f := range s.files {
		if f.active != nil {
			next.byName[f.active.Name()] = f.active
		}
	}
	s.metrics.show(s.current.Swap(next), next)
	switch {
	case len(next.byName) == 0:
		s.config.Logger.Warn("no policy is loaded, so every call is denied as unknown_policy; --policy names a file or folder")
	case next.byName[next.defaultName] == nil:
		s.config.Logger.Warn("the default policy is not loaded, so a call that names no policy is denied as unknown_policy; --default-policy names another",
			"default_policy", next.defaultName)
	}
}

func (s *Set) defaultName() string {
	if s.config.Default != "" {
		return s.config.Default
	}
	for _, root := range s.roots {
		if !root.isFolder {
			return s.fileAt(root.files[0]).active.Name()
		}
	}
	return "default"
}

// announce logs a policy that has come into force, and whatever in it lets calls through unchecked.
func (s *Set) announce(message string, f *file) {
	policy := f.active
	logger := s.config.Logger.With("policy", policy.Name())
	logger.Info(message, "file", f.path, "version", policy.Version(), "rules", len(policy.Rules()))
	if policy.ShadowMode() {
		logger.Warn("this policy is in shadow mode: it blocks nothing, and only reports what it would have done")
	}
	if policy.PassesUnmatched() {
		logger.Warn("this policy lets through calls that match no rule; default_verdict: deny would stop them",
			"default_verdict", policy.DefaultVerdict().String())
	}
}

// sameFile reports whether nothing that stat shows has changed.
func sameFile(a, b os.FileInfo) bool {
	return a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
