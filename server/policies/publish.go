package policies

import (
	"maps"
	"strings"
)

// snapshot is immutable, so a call sees all of a change or none of it.
type snapshot struct {
	// byName is what is in force: files, and those of stored that are not deleted and that no file hides.
	byName, files, stored map[string]*Entry
	defaultName           string
}

func (s *snapshot) find(name string) *Entry {
	if name == "" {
		name = s.defaultName
	}
	return s.byName[name]
}

// hides reports whether a file has the name of a stored policy.
func (s *snapshot) hides(name string) bool { return s.files[name] != nil && s.stored[name].exists() }

func (s *Set) fileEntries() map[string]*Entry {
	entries := map[string]*Entry{}
	for _, f := range s.files {
		if f.active != nil {
			entries[f.active.Name] = f.active
		}
	}
	return entries
}

func (s *Set) publishFiles() {
	s.publish(func(next *snapshot) { next.files, next.defaultName = s.fileEntries(), s.defaultName() })
}

// publish puts in force what change makes of the current snapshot.
func (s *Set) publish(change func(next *snapshot)) {
	s.publishing.Lock()
	defer s.publishing.Unlock()
	var previous snapshot
	if current := s.current.Load(); current != nil {
		previous = *current
	}
	next := previous
	change(&next)
	next.byName = make(map[string]*Entry, len(next.stored)+len(next.files))
	for name, entry := range next.stored {
		if entry.exists() {
			next.byName[name] = entry
		}
	}
	maps.Copy(next.byName, next.files)
	s.current.Store(&next)

	s.metrics.show(&previous, &next)
	s.announceStored(&previous, &next)
	switch {
	case len(next.byName) == 0:
		s.config.Logger.Warn("no policy is loaded, so every call is denied as unknown_policy; --policy names a file or folder, and `toolgate policies apply` stores one")
	case next.byName[next.defaultName] == nil:
		s.config.Logger.Warn("the default policy is not loaded, so a call that names no policy is denied as unknown_policy; --default-policy names another",
			"default_policy", next.defaultName)
	}
}

func (s *Set) announceStored(previous, next *snapshot) {
	for name, entry := range next.stored {
		changed := entry != previous.stored[name]
		switch {
		case next.hides(name) && (changed || !previous.hides(name)):
			s.config.Logger.Warn("a file has the name of a stored policy: the file is in force on this replica, and the stored policy is not",
				"policy", name, "file", next.files[name].File, "stored_version", entry.Number)
		case next.byName[name] == entry && previous.byName[name] != entry:
			s.announce("stored policy in force", entry)
		case entry.Deleted && previous.stored[name].exists():
			s.config.Logger.Warn("stored policy deleted", "policy", name, "version", entry.Number, "by", entry.By.Name)
		}
	}
}

// announce logs a policy that has come into force, and whatever in it lets calls through unchecked.
func (s *Set) announce(message string, entry *Entry) {
	policy := entry.Policy
	logger := s.config.Logger.With("policy", entry.Name)
	switch {
	case entry.Broken != nil:
		logger.Error("this server cannot load a stored policy, so its calls are denied as "+CodeInvalidPolicy+"; apply a mended one, or roll it back",
			"version", entry.Number, "error", strings.Join(Messages(entry.Broken), "; "))
	case entry.File != "":
		logger.Info(message, "file", entry.File, "version", policy.Version(), "rules", entry.Rules)
	default:
		logger.Info(message, "version", entry.Number, "rules", entry.Rules, "by", entry.By.Name)
	}
	if policy.ShadowMode() {
		logger.Warn("this policy is in shadow mode: it blocks nothing, and only reports what it would have done")
	}
	if policy.PassesUnmatched() {
		logger.Warn("this policy lets through calls that match no rule; default_verdict: deny would stop them",
			"default_verdict", policy.DefaultVerdict().String())
	}
}
