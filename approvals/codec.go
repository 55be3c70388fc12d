package approvals

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/toolgate/toolgate/store"
)

var errDamaged = store.Unavailable(errors.New("the record of a hold is damaged"))

// fields is the stored form of a hold, for reading and writing alike. A reader
// ignores fields added at the end; any other change needs a new store.Format.
func (h *hold) fields(c *codec) {
	state, ttl, risks := uint64(h.State), uint64(h.ttl), uint64(len(h.RiskFactors))
	c.numbers(&state, &ttl, &risks, &h.revision, &h.size, &h.weight)
	if c.reading {
		h.State, h.ttl = State(state), time.Duration(ttl)
		if risks > 0 {
			h.RiskFactors = make([]string, min(risks, uint64(len(c.data))))
		}
	}
	c.flags(&h.Masked, &h.Reopened)
	c.times(&h.CreatedAt, &h.ExpiresAt, &h.ResolvedAt, &h.FinishedAt)
	c.texts(&h.ID, &h.Owner, &h.AgentID, &h.RunID, &h.Policy, &h.Tool, &h.Arguments, &h.masked,
		&h.OwnerName, &h.DecisionID, &h.PolicyVersion, &h.RuleLabel, &h.RuleDigest, &h.Reason,
		&h.Reviewer, &h.Comment, &h.call, &h.openedIn, &h.approvedIn, &h.secret, &h.messageID, &h.scope)
	for i := range h.RiskFactors {
		c.texts(&h.RiskFactors[i])
	}
}

func (h *hold) encode() []byte {
	c := codec{data: make([]byte, 0, 512+len(h.Arguments)+len(h.masked))}
	h.fields(&c)
	return c.data
}

// decodeHold returns ErrNotFound for an absent record.
func decodeHold(record store.Record) (*hold, error) {
	if record.Version == store.Absent {
		return nil, ErrNotFound
	}
	h, err := decode(record.Value)
	if err == nil {
		h.version = record.Version
	}
	return h, err
}

func decode(data []byte) (*hold, error) {
	h, c := &hold{}, newReader(data)
	if h.fields(c); c.damaged || !validID(h.ID) || h.State < Pending || h.State > Used {
		return nil, errDamaged
	}
	return h, nil
}

// codec appends values to data, or if reading, takes them from its front.
type codec struct {
	reading bool
	data    []byte
	text    string // all that is being read, so that strings share one allocation
	damaged bool
}

func newReader(data []byte) *codec { return &codec{reading: true, data: data, text: string(data)} }

func (c *codec) numbers(values ...*uint64) {
	for _, value := range values {
		if !c.reading {
			c.data = binary.AppendUvarint(c.data, *value)
		} else if n, size := binary.Uvarint(c.data); size > 0 {
			*value, c.data = n, c.data[size:]
		} else {
			c.damaged = true
		}
	}
}

func (c *codec) texts(values ...*string) {
	for _, value := range values {
		size := uint64(len(*value))
		switch c.numbers(&size); {
		case !c.reading:
			c.data = append(c.data, *value...)
		case size > uint64(len(c.data)):
			c.damaged = true
		default:
			*value, c.data = c.text[len(c.text)-len(c.data):][:size], c.data[size:]
		}
	}
}

func (c *codec) flags(values ...*bool) {
	for _, value := range values {
		var n uint64
		if *value {
			n = 1
		}
		if c.numbers(&n); c.reading {
			*value = n != 0
		}
	}
}

func (c *codec) times(values ...*time.Time) {
	for _, value := range values {
		var micros uint64
		if !value.IsZero() {
			micros = uint64(value.UnixMicro())
		}
		if c.numbers(&micros); c.reading && micros != 0 {
			*value = time.UnixMicro(int64(micros)).UTC()
		}
	}
}

// asStored rounds a time as the record does, so that a hold reads back as it was returned.
func asStored(t time.Time) time.Time { return time.UnixMicro(t.UnixMicro()).UTC() }
