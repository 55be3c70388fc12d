package detect

import (
	"slices"
	"strings"
	"sync"
)

var (
	secrets = []pattern{
		{"aws_access_key", []string{"A", "KSBC", "IC", "A"}, awsAccessKey},
		{"aws_secret_key", append([]string{except(base64s)}, slices.Repeat([]string{base64s}, 12)...), awsSecretKey},
		{"openai_key", literal("sk-"), openAIKey},
		{"anthropic_key", literal("k-a"), anthropicKey},
		{"github_token", []string{"g", "h", "pousr", "_"}, githubToken},
		{"github_token", literal("b_p"), githubFineGrainedToken},
		{"slack_token", []string{"x", "oa", "xp"}, slackToken},
		{"slack_token", literal("k.c"), slackWebhook},
		{"private_key", literal("E KE"), privateKey},
		{"jwt", literal("eyJ"), jwt},
		{"bearer_token", []string{"bB", "eE", "aA", "rR"}, bearerToken},
		{"url_password", literal(":/"), urlPassword},
	}
	identityNumbers = []pattern{
		{"ssn_us", []string{except(digits), digits, digits, digits, digits + " -", digits}, socialSecurityNumber},
		{"credit_card", []string{except(digits), "123456789", digits, digits, digits, digits + " -.\xc2\xe2"}, creditCard},
	}
	pii = append([]pattern{{"email", literal("@"), email}}, identityNumbers...)
	all = slices.Concat(secrets, pii)
)

func literal(text string) []string { return strings.Split(text, "") }

// Names lists the detectors, then the groups.
func Names() []string {
	var names []string
	for _, p := range all {
		names = append(names, p.name)
	}
	return append(slices.Compact(names), "secrets", "pii")
}

// rank orders names from the most specific, for finds that cover the same text.
func rank(name string) int {
	if n := slices.IndexFunc(all, func(p pattern) bool { return p.name == name }); n >= 0 {
		return n
	}
	return len(all)
}

// scanners has the few that policies ask for, by a bit for each pattern, since one takes 16 KB.
var scanners sync.Map

// scannerFor returns the scanner of the named detectors and groups.
func scannerFor(names []string) *scanner {
	var chosen []pattern
	var key uint32
	for n, p := range all {
		group := "pii"
		if n < len(secrets) {
			group = "secrets"
		}
		if slices.Contains(names, p.name) || slices.Contains(names, group) {
			chosen, key = append(chosen, p), key|1<<n
		}
	}
	s, ok := scanners.Load(key)
	if !ok {
		s, _ = scanners.LoadOrStore(key, newScanner(chosen))
	}
	return s.(*scanner)
}
