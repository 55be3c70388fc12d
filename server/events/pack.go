package events

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/toolgate/toolgate/engine"
)

// packer makes blocks. It remembers recent names, sources and rulings, each in
// the slot that its hash picks, so that they are neither masked again nor
// written twice in a block. One that has lost its slot only costs those again.
// Slots keep copies, since an event's texts may be parts of a large request or of a block.
type packer struct {
	// clean masks a text that a caller may have chosen. It is nil if all are masked already.
	clean func(string) string
	// full takes each block.
	full func(block)

	block
	previous int64  // the time of the last event
	serial   uint64 // of the block, from 1
	entries  uint64 // in its dictionary

	names   [1 << 13]nameSlot
	sources [1 << 6]sourceSlot
	rulings [1 << 10]rulingSlot
	noName  entry
}

// entry is a text, and its number in the dictionary of the block with this serial.
type entry struct {
	text           string
	serial, number uint64
}

type nameSlot struct {
	name string
	entry
}

type sourceSlot struct {
	policy, version, keyID, keyName string
	entry
}

type rulingSlot struct {
	reason, code, label string
	factors             []string
	entry
}

var seed = maphash.MakeSeed()

func newPacker(clean func(string) string, full func(block)) *packer {
	return &packer{clean: clean, full: full, block: block{span: emptySpan}, serial: 1}
}

func (p *packer) cleaned(text string) string {
	if p.clean == nil {
		return text
	}
	return p.clean(text)
}

func (p *packer) name(name string) *entry {
	if name == "" {
		return &p.noName
	}
	slot := &p.names[maphash.String(seed, name)%uint64(len(p.names))]
	if slot.name != name {
		name = strings.Clone(name)
		*slot = nameSlot{name, entry{text: p.cleaned(name)}}
	}
	return &slot.entry
}

func (p *packer) source(e *Event) *entry {
	s := &p.sources[(maphash.String(seed, e.PolicyVersion)+maphash.String(seed, e.KeyID))%uint64(len(p.sources))]
	if s.text == "" || s.policy != e.Policy || s.version != e.PolicyVersion || s.keyID != e.KeyID || s.keyName != e.KeyName {
		text := joined(e.Policy, e.PolicyVersion, e.KeyID, e.KeyName)
		*s = sourceSlot{strings.Clone(e.Policy), strings.Clone(e.PolicyVersion), strings.Clone(e.KeyID), strings.Clone(e.KeyName), entry{text: text}}
	}
	return &s.entry
}

func (p *packer) ruling(e *Event) *entry {
	s := &p.rulings[maphash.String(seed, e.Reason)%uint64(len(p.rulings))]
	if s.text == "" || s.reason != e.Reason || s.code != e.ReasonCode || s.label != e.RuleLabel || !slices.Equal(s.factors, e.RiskFactors) {
		text := joined(p.cleaned(e.Reason), e.ReasonCode, e.RuleLabel) + joined(e.RiskFactors...)
		*s = rulingSlot{strings.Clone(e.Reason), strings.Clone(e.ReasonCode), strings.Clone(e.RuleLabel), s.factors[:0], entry{text: text}}
		for _, factor := range e.RiskFactors {
			s.factors = append(s.factors, strings.Clone(factor))
		}
	}
	return &s.entry
}

func joined(texts ...string) string {
	data := make([]byte, 0, 256)
	for _, text := range texts {
		data = appendText(data, text)
	}
	return string(data)
}

// add packs an event whose arguments are masked.
func (p *packer) add(e *Event) {
	at, size := e.Time.UnixNano(), len(p.data)
	if p.write(e, at); len(p.data) > blockBytes && size > 0 {
		p.data = p.data[:size]
		p.flush()
		p.write(e, at)
	}
	p.include(span{at, at})
	if p.previous, p.lost = at, p.lost+e.Lost; e.Lost == 0 {
		p.events++
	}
}

func (p *packer) write(e *Event, at int64) {
	p.data = binary.AppendVarint(p.data, at-p.previous)
	if e.Lost > 0 {
		p.data = binary.AppendVarint(binary.AppendUvarint(p.data, flagLoss), e.Lost)
		return
	}
	p.data = binary.AppendUvarint(p.data, uint64(e.class())|flag(e.Surface == engine.Inbound, flagInbound)|flag(e.Masked, flagMasked)|
		flag(e.Truncated, flagTruncated)|flag(e.ApprovalID != "", flagApproval)|flag(e.HasCost, flagCost))
	p.writeEntry(p.source(e))
	p.writeEntry(p.ruling(e))
	p.writeEntry(p.name(e.Tool))
	p.writeEntry(p.name(e.AgentID))
	p.writeEntry(p.name(e.RunID))
	data := appendText(appendText(p.data, e.DecisionID), e.Arguments)
	if e.ApprovalID != "" {
		data = appendText(data, e.ApprovalID)
	}
	if e.HasCost {
		data = binary.AppendVarint(data, e.CostCents)
	}
	p.data = data
}

func flag(set bool, bit uint64) uint64 {
	if set {
		return bit
	}
	return 0
}

func (p *packer) writeEntry(e *entry) {
	if e.serial == p.serial {
		p.data = binary.AppendUvarint(p.data, e.number)
		return
	}
	e.serial, e.number = p.serial, p.entries
	p.entries++
	p.data = appendText(binary.AppendUvarint(p.data, e.number), e.text)
}

// flush ends the block, if it has anything.
func (p *packer) flush() {
	if len(p.data) == 0 {
		return
	}
	done := p.block
	done.data = bytes.Clone(p.data)
	p.block, p.previous, p.entries = block{span: emptySpan, data: p.data[:0]}, 0, 0
	p.serial++
	p.full(done)
}

// lossBlock holds one mark.
func lossBlock(at, count int64) block {
	data := binary.AppendVarint(binary.AppendUvarint(binary.AppendVarint(nil, at), flagLoss), count)
	return block{span: span{at, at}, data: data, lost: count}
}
