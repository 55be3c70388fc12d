// Package audit is the trail of who changed policies and keys, and who resolved holds.
//
// An entry is written by the transaction of its change, so it is there exactly
// if the change is. It is one member of an index, which starts with its time:
// writing it needs no read, and unlike a log an index can be read in any epoch.
package audit

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/toolgate/toolgate/store"
)

// Action is the kind of a change.
type Action string

// The actions.
const (
	PolicyPut       Action = "policy.put"
	PolicyRollback  Action = "policy.rollback"
	PolicyDelete    Action = "policy.delete"
	KeyCreate       Action = "key.create"
	KeyRevoke       Action = "key.revoke"
	ApprovalApprove Action = "approval.approve"
	ApprovalReject  Action = "approval.reject"
)

// Actor is who made a change. A callback has no KeyID, and the server itself has neither field.
type Actor struct {
	KeyID string `json:"key_id,omitempty"`
	Name  string `json:"name,omitempty"`
}

// Entry is one change.
type Entry struct {
	Time    time.Time
	Action  Action
	Subject string
	Actor   Actor
	// Detail is for a person, and must quote no argument and no secret. It is cut to what fits.
	Detail string
}

// Each section is an index and a counter of its members. Resolutions are kept
// apart, so that however many there are, they push out no change to a policy or key.
const (
	changes     = "audit:changes"
	resolutions = "audit:resolutions"
)

var sections = []string{changes, resolutions}

// positionSize is the start of a member: its time, and a number that tells entries of one time apart.
const positionSize = 16

// AddTo makes the entry part of a transaction. Call it after the change's own
// writes, so that their first still decides whether a full store accepts it.
func (e Entry) AddTo(tx *store.Tx) {
	section := changes
	if e.Action == ApprovalApprove || e.Action == ApprovalReject {
		section = resolutions
	}
	tx.Index(section, e.encode())
	if i := slices.IndexFunc(tx.Adds, func(add store.Add) bool { return add.Counter == section }); i >= 0 {
		tx.Adds[i].Delta++
	} else {
		tx.Add(section, 1, store.MaxCounter)
	}
}

func (e *Entry) texts() []*string {
	return []*string{(*string)(&e.Action), &e.Subject, &e.Actor.KeyID, &e.Actor.Name, &e.Detail}
}

func (e Entry) encode() string {
	member := binary.BigEndian.AppendUint64(make([]byte, 0, 256), uint64(e.Time.UnixMicro()))
	member = binary.BigEndian.AppendUint64(member, rand.Uint64())
	texts := e.texts()
	room := store.MaxName - positionSize - 2*len(texts)
	for _, text := range texts {
		kept := (*text)[:min(len(*text), room)]
		room -= len(kept)
		member = append(binary.BigEndian.AppendUint16(member, uint16(len(kept))), kept...)
	}
	return string(member)
}

var errDamaged = errors.New("an entry of the audit trail in the store is damaged")

func decode(member string) (e Entry, _ error) {
	if len(member) < positionSize {
		return e, errDamaged
	}
	e.Time = time.UnixMicro(int64(binary.BigEndian.Uint64([]byte(member[:8])))).UTC()
	rest := member[positionSize:]
	for _, text := range e.texts() {
		if len(rest) < 2 {
			return e, errDamaged
		}
		end := 2 + int(binary.BigEndian.Uint16([]byte(rest[:2])))
		if len(rest) < end {
			return e, errDamaged
		}
		*text, rest = strings.ToValidUTF8(rest[2:end], ""), rest[end:]
	}
	return e, nil
}

// ErrPageToken is a token that List did not give.
var ErrPageToken = errors.New("page_token is not from a list of audit entries")

// List returns up to limit entries, newest first, and the token of the next page if there is one.
func List(ctx context.Context, s store.Store, token string, limit int) (page []Entry, next string, _ error) {
	before, err := hex.DecodeString(token)
	if err != nil || token != "" && len(before) != positionSize {
		return nil, "", ErrPageToken
	}
	var members []string
	for _, section := range sections {
		found, err := s.Range(ctx, store.Range{Index: section, To: string(before), Limit: limit + 1, Reverse: true})
		if err != nil {
			return nil, "", err
		}
		members = append(members, found...)
	}
	slices.SortFunc(members, func(a, b string) int { return strings.Compare(b, a) })
	for _, member := range members[:min(limit, len(members))] {
		entry, err := decode(member)
		if err != nil {
			return nil, "", err
		}
		page = append(page, entry)
	}
	if len(members) > limit {
		next = hex.EncodeToString([]byte(members[limit-1][:positionSize]))
	}
	return page, next, nil
}
