package engine

// LoadNamed is Load for a text that is in no file. The name is for a policy that does not name itself.
func LoadNamed(name string, text []byte) (*Policy, error) { return load("", name, text) }

// WithVersion returns the same policy with another Version, for a keeper that numbers its policies.
func (p *Policy) WithVersion(version string) *Policy {
	numbered := *p
	numbered.version = version
	return &numbered
}

// Autonomy is the policy's level of autonomy, or "" if it sets none.
func (p *Policy) Autonomy() string { return p.autonomy }

// Refusing returns a policy that answers every call with a Refusal. It stands in for one that cannot be loaded.
func Refusing(name string, refusal Decision) *Policy {
	p := &Policy{name: name, defaultVerdict: Deny}
	p.prepare()
	p.unmatched = refusal
	return p
}
