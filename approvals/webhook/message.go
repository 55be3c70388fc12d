// Package webhook tells other systems about holds, and takes their answers,
// in messages signed as Standard Webhooks lays down.
package webhook

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/toolgate/toolgate/approvals"
)

// maxArguments is where the masked arguments in a message are cut.
const maxArguments = 4 << 10

// Message is the body of a webhook.
type Message struct {
	// Type is approval.requested, approval.resolved or approval.expired.
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      Data      `json:"data"`
}

// Data is the hold that a Message is about.
type Data struct {
	ApprovalID string `json:"approval_id"`
	// URL is the hold's page in the console.
	URL      string `json:"url,omitzero"`
	State    string `json:"state"`
	ToolName string `json:"tool_name"`
	// ArgumentsJSON is masked. If ArgumentsTruncated is set, it is only the start of the JSON text.
	ArgumentsJSON      string    `json:"arguments_json"`
	ArgumentsTruncated bool      `json:"arguments_truncated,omitzero"`
	AgentID            string    `json:"agent_id,omitzero"`
	RunID              string    `json:"run_id,omitzero"`
	KeyName            string    `json:"key_name,omitzero"`
	Policy             string    `json:"policy"`
	PolicyVersion      string    `json:"policy_version,omitzero"`
	RuleLabel          string    `json:"rule_label,omitzero"`
	Reason             string    `json:"reason,omitzero"`
	RiskFactors        []string  `json:"risk_factors,omitzero"`
	CreatedAt          time.Time `json:"created_at"`
	ExpiresAt          time.Time `json:"expires_at"`
	Reopened           bool      `json:"reopened,omitzero"`
	Resolution         string    `json:"resolution,omitzero"` // approve or reject, in approval.resolved
	Reviewer           string    `json:"reviewer,omitzero"`
	Comment            string    `json:"comment,omitzero"`
}

func encodeMessage(event approvals.Event, link func(approvalID string) string) []byte {
	a := &event.Approval
	m := Message{Type: "approval.resolved", Timestamp: event.Time.UTC(), Data: Data{
		ApprovalID: a.ID, State: a.State.String(), ToolName: a.Tool,
		ArgumentsJSON: cut(a.Arguments, maxArguments), ArgumentsTruncated: len(a.Arguments) > maxArguments,
		AgentID: a.AgentID, RunID: a.RunID,
		KeyName: a.OwnerName, Policy: a.Policy, PolicyVersion: a.PolicyVersion,
		RuleLabel: a.RuleLabel, Reason: a.Reason, RiskFactors: a.RiskFactors,
		CreatedAt: a.CreatedAt, ExpiresAt: a.ExpiresAt, Reopened: a.Reopened, Reviewer: a.Reviewer, Comment: a.Comment,
	}}
	if link != nil {
		m.Data.URL = link(a.ID)
	}
	switch a.State {
	case approvals.Pending:
		m.Type = "approval.requested"
	case approvals.Expired:
		m.Type = "approval.expired"
	case approvals.Rejected:
		m.Data.Resolution = reject
	default:
		m.Data.Resolution = approve
	}
	body, _ := json.Marshal(m) // strings, and times within three centuries of now, always encode
	return body
}

func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:size]
}

// newSigner does not quote the secret in its error.
func newSigner(secret string) (*standardwebhooks.Webhook, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(strings.TrimSpace(secret), "whsec_"))
	if err != nil || len(key) < 24 {
		return nil, errors.New(`the secret must be "whsec_" and the base64 of 24 or more random bytes, as from: echo whsec_$(openssl rand -base64 32)`)
	}
	return standardwebhooks.NewWebhookRaw(key)
}
