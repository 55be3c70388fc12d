package approvals

import (
	"context"
	"fmt"
)

// present reads the state with which a watch starts, a little at a time.
type present struct {
	ids    []string // named holds that are yet to be read
	before position // or where the list of live holds goes on
	ready  []*hold
	done   bool
}

// next returns a hold and whether it is the last. With none at all, it returns nil.
func (p *present) next(ctx context.Context, s *Service, viewer Viewer) (h *hold, last bool, err error) {
	if p.needsMore() {
		if err := p.readPaced(ctx, s, viewer); err != nil {
			return nil, false, err
		}
	}
	if len(p.ready) == 0 {
		return nil, true, nil
	}
	h, p.ready = p.ready[0], p.ready[1:]
	return h, len(p.ready) == 0, nil
}

func (p *present) needsMore() bool { return len(p.ready) < 2 && !p.done }

// readPaced reads all that next needs in one turn. In the queue for a second, thousands would each keep a hold that nothing counts.
func (p *present) readPaced(ctx context.Context, s *Service, viewer Viewer) error {
	if s.pace == nil {
		return p.fill(ctx, s, viewer)
	}
	return s.pace(ctx, func() (size int, err error) {
		err = p.fill(ctx, s, viewer)
		for _, h := range p.ready {
			size += len(h.Arguments)
		}
		return size, err
	})
}

func (p *present) fill(ctx context.Context, s *Service, viewer Viewer) (err error) {
	for err == nil && p.needsMore() {
		err = p.readMore(ctx, s, viewer)
	}
	return err
}

func (p *present) readMore(ctx context.Context, s *Service, viewer Viewer) error {
	if len(p.ids) == 0 {
		holds, next, err := s.page(ctx, viewer, []State{Pending, Approved}, p.before, readBatch)
		if err == nil {
			p.ready, p.before, p.done = append(p.ready, holds...), next, next == ""
		}
		return err
	}
	h, err := s.readAs(ctx, viewer, p.ids[0])
	if err != nil {
		return fmt.Errorf("%s: %w", p.ids[0], err)
	}
	p.ready, p.ids, p.done = append(p.ready, h), p.ids[1:], len(p.ids) == 1
	return nil
}
