package load

import "sync"

const (
	// streamBytes of a limit allow one stream. That is up to twice what it holds, since
	// streams can open faster than a collection finds them, and ending one takes more still.
	streamBytes = 32 << 10
	// maxStreams is the approvals' own limit on watchers, which knows nothing of keys and so must not be met first.
	maxStreams = 100_000
	// heldPerFree is how many places an owner may hold for each that is free. Alone, it gets seven eighths.
	heldPerFree = 7
	// fewStreams is how many an owner may have while memory is short, which another may have caused.
	fewStreams = 100
)

// streams shares out the places of calls that stay open.
type streams struct {
	mu   sync.Mutex
	free int64
	held map[string]int64
}

func (g *Gate) streamPlaces() int64 {
	if !g.limited {
		return maxStreams
	}
	return min(g.memory/streamBytes, maxStreams)
}

// OpenStream admits a stream or a long poll, which may hold memory for long. Unless it fails, CloseStream must follow.
func (g *Gate) OpenStream(owner string) error {
	err := g.streams.take(owner, g.relief.short.Load())
	if err != nil {
		g.note(causeMemory)
	}
	return err
}

func (s *streams) take(owner string, isShort bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch held := s.held[owner]; {
	case s.free == 0:
		return errMemory
	case held >= heldPerFree*s.free, isShort && held >= fewStreams:
		return errShare
	}
	s.held[owner]++
	s.free--
	return nil
}

// CloseStream gives a stream's place back.
func (g *Gate) CloseStream(owner string) {
	s := &g.streams
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free++
	if s.held[owner]--; s.held[owner] == 0 {
		delete(s.held, owner)
	}
}
