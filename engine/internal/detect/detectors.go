package detect

import (
	"slices"
	"sync"
)

var (
	secrets = []pattern{
		{"aws_access_key", capitals, anchor{"A", "KSBC", "IC", "A"}, awsAccessKey},
		{"aws_secret_key", longRuns, append(anchor{except(base64s)}, slices.Repeat(anchor{base64s}, 12)...), awsSecretKey},
		{"openai_key", joints, literal("sk-"), openAIKey},
		{"anthropic_key", joints, literal("sk-"), anthropicKey},
		{"github_token", fourLetters, anchor{"g", "h", "pousr", "_"}, githubToken},
		{"github_token", joints, literal("b_p"), githubFineGrainedToken},
		{"slack_token", threeLetters, anchor{"x", "oa", "xp"}, slackToken},
		{"slack_token", joints, literal("k.c"), slackWebhook},
		{"private_key", capitals, literal("E KE"), privateKey},
		{"jwt", threeLetters, literal("eyJ"), jwt},
		{"bearer_token", fourLetters, anchor{"bB", "eE", "aA", "rR"}, bearerToken},
		{"url_password", twoSigns, literal(":/"), urlPassword},
	}
	identityNumbers = []pattern{
		{"ssn_us", numerals, anchor{except(digits), digits, digits, digits, digits + " -", digits}, socialSecurityNumber},
		{"credit_card", numerals, anchor{except(digits), "123456789", digits, digits, digits, digits + " -.\xc2\xe2"}, creditCard},
	}
	pii = append([]pattern{{"email", oneSign, literal("@"), email}}, identityNumbers...)
	all = slices.Concat(secrets, pii)
)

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

// scanners has the few that policies ask for, by a bit for each pattern, since one takes some 20 KB.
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
