package policies

import (
	"context"
	"crypto/sha256"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/duration"
)

// Files are polled, since that sees an edit, a rename and a swapped link alike, on any file system.
const (
	pollInterval = 125 * time.Millisecond
	// settlePolls is for how many polls a change must stand. Half a YAML file is often valid.
	settlePolls = 6
	// rereadPolls is how often a file is read although stat shows no change.
	rereadPolls = 16
)

// file is one policy file over time.
type file struct {
	path string

	info os.FileInfo
	// seen is the file at the last poll, and taken is the file when it was last compiled.
	seen, taken content
	// steady counts the polls since seen last changed.
	steady int
	// text and unreadable go with seen, until it is compiled.
	text       []byte
	unreadable error

	// latest is the last policy that compiled. It is active, unless another file has its name.
	latest, active *Entry
	// broken is why taken did not compile. failure is that, or a clash of names.
	broken, failure error
}

// content identifies what a path holds. The zero value is a file that its folder does not list.
type content struct {
	sum     [sha256.Size]byte
	failure string
}

// look notes what the file holds now. Unless told to reread, it trusts stat.
func (f *file) look(reread bool) {
	info, err := os.Stat(f.path)
	// A pipe can be read once, and opening it again may block.
	if err == nil && f.taken != (content{}) && !info.Mode().IsRegular() && !info.IsDir() {
		return
	}
	if !reread && sameFile(f.info, info) {
		return
	}
	f.info = info
	text, err := ReadFile(f.path)
	now := content{sum: sha256.Sum256(text)}
	if err != nil {
		now.failure = err.Error()
	}
	if f.see(now); now != f.taken {
		f.text, f.unreadable = text, err
	}
}

func (f *file) see(now content) {
	if now != f.seen {
		f.seen, f.steady = now, 0
	}
}

func (f *file) compile() {
	f.taken, f.broken = f.seen, f.unreadable
	if f.broken == nil {
		var policy *engine.Policy
		if policy, f.broken = compile(f.path, f.text); f.broken == nil {
			f.latest = fileEntry(f.path, f.text, policy)
		}
	}
	f.text = nil
}

// Watch reloads files and stored policies as they change, until ctx ends. Call it at most once.
func (s *Set) Watch(ctx context.Context) {
	if s.library != nil {
		var following sync.WaitGroup
		defer following.Wait()
		following.Go(func() { s.library.follower.Run(ctx) })
	}
	for polls := 1; duration.Pause(ctx, pollInterval); polls++ {
		s.poll(polls%rereadPolls == 0)
	}
}

func (s *Set) poll(reread bool) {
	listed := s.list()
	var settled []*file
	for _, f := range s.files {
		if listed[f.path] {
			// Read once more before taking a change: stat can miss the last write.
			f.look(reread || f.steady == settlePolls-1)
		} else {
			f.info = nil
			f.see(content{})
		}
		if f.steady++; f.steady == settlePolls && (f.seen != f.taken || !listed[f.path]) {
			settled = append(settled, f)
		}
	}
	if len(settled) > 0 {
		s.reload(settled)
	}
	s.metrics.showFailures(s.roots, s.files)
}

// list returns the paths that should hold policies, and starts to follow new
// ones. A folder that cannot be listed keeps the files that it had.
func (s *Set) list() map[string]bool {
	followed := make(map[string]bool, len(s.files))
	for _, f := range s.files {
		followed[f.path] = true
	}
	listed := make(map[string]bool, len(s.files))
	for _, root := range s.roots {
		if root.isFolder {
			paths, isFolder, err := List(root.path)
			if isFolder && err == nil {
				root.files, root.unlisted = paths, false
			} else if !root.unlisted {
				root.unlisted = true
				s.config.Logger.Error("cannot list a policy folder; its policies stay in force", "folder", root.path, "error", err)
			}
		}
		for _, path := range root.files {
			if !followed[path] && !listed[path] {
				s.files = append(s.files, &file{path: path})
			}
			listed[path] = true
		}
	}
	return listed
}

// reload takes the changes of files that have settled, in one swap.
func (s *Set) reload(settled []*file) {
	for _, f := range settled {
		if f.seen != (content{}) {
			f.compile()
			continue
		}
		s.files = slices.DeleteFunc(s.files, func(other *file) bool { return other == f })
		if f.active != nil {
			s.config.Logger.Warn("policy removed with its file", "policy", f.active.Name, "file", f.path)
		}
	}
	before := make([]*Entry, len(s.files))
	for i, f := range s.files {
		before[i] = f.active
	}
	s.assignNames()
	s.publishFiles()

	for i, f := range s.files {
		switch {
		case f.active != before[i]:
			s.metrics.reloaded.Inc()
			s.announce("policy reloaded", f.active)
		case f.failure != nil && slices.Contains(settled, f):
			s.metrics.refused.Inc()
			for _, message := range Messages(f.failure) {
				s.config.Logger.Error("policy not reloaded; the last good version, if any, stays in force", "file", f.path, "error", message)
			}
		}
	}
}
