package wire

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/server/pipeline"
)

// Record is what a line of a decision log or an export says beside its call.
// Each field is the text of its value, unchecked, or empty if the line has none.
type Record struct {
	Type, Lost                        string
	Time, DecisionID, KeyID           string
	Verdict, ShadowVerdict            string
	ReasonCode, RuleLabel, ApprovalID string
	Masked, Cut                       string
}

// ReadRecord decodes one line of a file of calls. It is a DecideRequest in JSON,
// except that the numbers in `arguments` may be of any size, since no client has
// rounded them, and that other fields are passed over. The record may be nil.
func ReadRecord(line []byte, request *pipeline.Request, record *Record) error {
	return readJSON(line, true, func(r *jsonReader) error {
		r.record = record
		defer func() { r.record = nil }()
		return r.request(request)
	})
}

// field finds a field under its name in the log or in the API's JSON. Those
// that every event has and nobody reads are known, but have no place.
func (r *Record) field(name []byte) (place *string, known bool) {
	switch string(name) {
	case "type":
		place = &r.Type
	case "lost":
		place = &r.Lost
	case "time":
		place = &r.Time
	case "decision_id", "decisionId":
		place = &r.DecisionID
	case "key_id", "keyId":
		place = &r.KeyID
	case "verdict":
		place = &r.Verdict
	case "shadow_verdict", "shadowVerdict":
		place = &r.ShadowVerdict
	case "reason_code", "reasonCode":
		place = &r.ReasonCode
	case "rule_label", "ruleLabel":
		place = &r.RuleLabel
	case "approval_id", "approvalId":
		place = &r.ApprovalID
	case "arguments_masked", "argumentsMasked":
		place = &r.Masked
	case "arguments_truncated", "argumentsTruncated":
		place = &r.Cut
	case "policy_version", "key_name", "reason", "risk_factors":
	default:
		return nil, false
	}
	return place, true
}

// recordField reads the next value if it is a field of the record.
func (r *jsonReader) recordField(name []byte) (known bool, err error) {
	place, known := r.record.field(name)
	if !known {
		return false, nil
	}
	if place == nil || r.decoder.PeekKind() == 'n' {
		return true, r.decoder.SkipValue()
	}
	if *place != "" {
		return true, fmt.Errorf("the field %s is given twice", name)
	}
	text, err := r.text()
	*place = string(text)
	return true, err
}

// text reads a string's content, or any other value as it is written. The result may share the input's memory.
func (r *jsonReader) text() ([]byte, error) {
	value, err := r.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	end := int(r.decoder.InputOffset())
	switch text := r.data[end-len(value) : end]; {
	case text[0] != '"':
		return text, nil
	case bytes.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1], nil
	default:
		text, _ = jsontext.AppendUnquote(nil, text) // Bad Unicode becomes U+FFFD.
		return text, nil
	}
}
