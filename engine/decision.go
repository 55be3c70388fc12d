package engine

import "time"

// Limits on a call. A call past one is denied.
const (
	MaxArgumentsBytes = 4 << 20
	MaxArgumentsDepth = 128
	MaxToolNameBytes  = 256
)

// Verdict is what a policy says of a call. Verdicts run from the strictest to
// the most lenient, and the zero value denies.
type Verdict uint8

// The verdicts, strictest first.
const (
	Deny Verdict = iota
	PendingApproval
	Sanitize
	Audit
	Allow
)

var verdictNames = []string{"deny", "pending_approval", "sanitize", "audit", "allow"}

// String returns the verdict as a policy spells it.
func (v Verdict) String() string { return verdictNames[v] }

// MarshalText implements encoding.TextMarshaler.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// Passes reports whether the verdict lets a call run exactly as sent.
func (v Verdict) Passes() bool { return v == Allow || v == Audit }

// Surface is where a tool is seen.
type Surface uint8

const (
	// Response is a call that the model has made.
	Response Surface = iota
	// Inbound is a tool that a request advertises. It has no arguments.
	Inbound
)

var surfaceNames = []string{"response", "inbound"}

// String returns the surface as a policy spells it.
func (s Surface) String() string { return surfaceNames[s] }

// The reason codes that the engine gives.
const (
	CodeRuleMatched         = "rule_matched"
	CodeDefaultVerdict      = "default_verdict"
	CodeUndecidableArgument = "undecidable_argument"
	CodeInvalidArguments    = "invalid_arguments"
	CodeInvalidToolName     = "invalid_tool_name"
	CodeTooLarge            = "too_large"
)

// Call is one tool call to decide.
type Call struct {
	Tool string
	// Arguments is a JSON object as text. Empty or "null" is read as {}.
	Arguments string
	Surface   Surface
}

// Decision is the answer to a call. The zero value denies. Apart from
// SanitizedArguments, no field quotes an argument's value.
type Decision struct {
	Verdict Verdict
	// Shadowed is set when shadow mode turned ShadowVerdict into Audit.
	Shadowed      bool
	ShadowVerdict Verdict

	// Reason is for the person who reads the log.
	Reason     string
	ReasonCode string
	// Message is a tool error for the model. It is set on Deny and PendingApproval.
	Message string
	// RiskFactors is shared between decisions: do not modify it.
	RiskFactors []string

	// Rule is the rule that decided, or nil.
	Rule *Rule

	// SanitizedArguments is the arguments to run the tool with. It is set on
	// Sanitize, and on PendingApproval when a sanitize rule also applies.
	SanitizedArguments string
}

// RuleLabel is the label of the rule that decided, or "".
func (d *Decision) RuleLabel() string {
	if d.Rule == nil {
		return ""
	}
	return d.Rule.Label
}

// Rule describes one rule of a compiled policy. It is read-only.
type Rule struct {
	Verdict Verdict `json:"verdict"`
	// Label is the rule's own, or "rule N" by its place in the file.
	Label    string `json:"label"`
	Priority int    `json:"priority"`
	// Preset names the preset that the rule comes from, if any.
	Preset string `json:"preset,omitempty"`
	// Line is where the rule starts in its policy or preset.
	Line int `json:"line"`
	// ApprovalTTL is how long a hold opened by this rule waits.
	ApprovalTTL time.Duration `json:"-"`
	// Digest changes when a pending_approval rule does. Other rules have none.
	Digest string `json:"-"`
}
