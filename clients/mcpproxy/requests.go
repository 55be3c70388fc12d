package mcpproxy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/toolgate/toolgate/internal/strictjson"
)

const (
	maxInFlight = 10_000
	// maxID bounds an id or a progress token, which are kept while their request is in flight.
	maxID = 1 << 10
)

// request is a client's request that has no answer yet.
type request struct {
	id     []byte
	isList bool
	// batch is nil for a request that came alone.
	batch *batch
	// ctx ends when the request is removed.
	ctx    context.Context
	cancel context.CancelFunc
	// approval is set, before it is sent, on a call that a reviewer let through.
	approval atomic.Pointer[approval]

	// The rest is guarded by requests.mu.
	sent     bool
	progress string // its key in requests.offsets
}

// requests is the requests in flight, by id.
type requests struct {
	mu   sync.Mutex
	byID map[string]*request
	// listsOwed counts the tools/list that the server may yet answer, cancelled ones included.
	listsOwed int
	// owed counts the requests that the server may yet answer, cancelled ones included, by likenessOf their id.
	owed map[uint16]int
	// offsets is how far a hold's own notifications took each progress token.
	offsets map[string]int
	// open counts the requests whose answer has not been written.
	open    int
	onEmpty chan struct{}
}

func newRequests() *requests {
	return &requests{byID: map[string]*request{}, owed: map[uint16]int{}, offsets: map[string]int{}}
}

// keyOf is the same for all spellings of an id, since a server need not echo the client's.
func keyOf(id []byte) string {
	switch {
	case bytes.HasPrefix(id, []byte(`"`)) && bytes.Contains(id, []byte(`\`)):
		return `"` + strictjson.Read(id).Root().Text() + `"`
	case !bytes.HasPrefix(id, []byte(`"`)) && bytes.ContainsAny(id, ".eE"):
		number, _ := strconv.ParseFloat(string(id), 64)
		return strconv.FormatFloat(number, 'f', -1, 64)
	default:
		return string(id)
	}
}

// likenessOf is the same for ids that a server may confuse, by rounding a number, reading one from a
// string, or replacing a character. It is also the same for a few others, which keeps a table of them small.
func likenessOf(id []byte) uint16 {
	text := strings.Trim(keyOf(id), `" `)
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		text = strconv.FormatInt(int64(math.Mod(number, 1<<16))&math.MaxUint16, 10)
	} else if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		text = ""
	}
	return uint16(crc32.ChecksumIEEE([]byte(text)) & math.MaxUint16)
}

// add refuses an id that is in flight, since two answers could then be swapped.
func (t *requests) add(ctx context.Context, r *request) error {
	key := keyOf(r.id)
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case len(r.id) > maxID:
		return fmt.Errorf("the id is over %d bytes", maxID)
	case t.byID[key] != nil:
		return errors.New("a request with this id is still in flight")
	case len(t.byID) >= maxInFlight:
		return fmt.Errorf("%d requests are in flight already", maxInFlight)
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	t.byID[key] = r
	t.open++
	return nil
}

// markSent reports whether the request is still wanted.
func (t *requests) markSent(r *request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	r.sent = true
	if t.owed[likenessOf(r.id)]++; r.isList {
		t.listsOwed++
	}
	return true
}

// Whoever removes a request owes it one call of proxy.answer.
func (t *requests) removeLocked(r *request) {
	delete(t.byID, keyOf(r.id))
	delete(t.offsets, r.progress)
	r.cancel()
}

// remove reports whether the request was still in flight.
func (t *requests) remove(r *request) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byID[keyOf(r.id)] != r {
		return false
	}
	t.removeLocked(r)
	return true
}

// removeCancelled returns the request with this id, or nil, and whether the server has it.
func (t *requests) removeCancelled(id []byte) (r *request, sent bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r = t.byID[keyOf(id)]; r == nil {
		return nil, false
	}
	t.removeLocked(r)
	return r, r.sent
}

// removeAnswered returns the request that a response answers, or nil. It also says
// whether the response may be a list of tools, whatever its id says: a server may
// round an id, and a client may cancel a list and use its id again.
func (t *requests) removeAnswered(id []byte) (r *request, mayBeList bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	mayBeList = t.listsOwed > 0
	likeness := likenessOf(id)
	rivals := t.owed[likeness] - 1
	if t.owed[likeness] = rivals; rivals <= 0 {
		delete(t.owed, likeness)
	}
	if r = t.byID[keyOf(id)]; r == nil || !r.sent {
		return nil, true
	}
	if rivals > 0 {
		r.approval.Store(nil) // This may be another call's input_required, while the approved one has run.
	}
	if t.removeLocked(r); r.isList {
		t.listsOwed--
	}
	return r, mayBeList
}

func (t *requests) removeAll() (all []*request) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.byID {
		t.removeLocked(r)
		all = append(all, r)
	}
	return all
}

// done notes that a removed request's answer has been written.
func (t *requests) done() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.open--; t.open == 0 && t.onEmpty != nil {
		close(t.onEmpty)
		t.onEmpty = nil
	}
}

// settled is closed once every request has been answered.
func (t *requests) settled() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	empty := make(chan struct{})
	if t.open == 0 {
		close(empty)
	} else {
		t.onEmpty = empty
	}
	return empty
}

// offsetProgress has the server's progress on a request go on from offset.
func (t *requests) offsetProgress(r *request, token []byte, offset int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if r.ctx.Err() == nil {
		r.progress = keyOf(token)
		t.offsets[r.progress] = offset
	}
}

func (t *requests) progressOffset(token []byte) int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.offsets[keyOf(token)]
}
