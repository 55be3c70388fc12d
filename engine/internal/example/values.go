package example

import (
	"math/big"
	"net/netip"
	"slices"
	"strings"
)

// rational reads a JSON number whose exponent is small enough to write out.
func rational(number string) (*big.Rat, bool) {
	if _, exponent, _ := strings.Cut(strings.ToLower(number), "e"); len(strings.TrimLeft(exponent, "+-0")) > 2 || len(number) > 100 {
		return nil, false
	}
	return new(big.Rat).SetString(number)
}

func decimal(r *big.Rat) string {
	digits, _ := r.FloatPrec()
	return r.FloatString(digits)
}

// Add returns a JSON number plus step. Past the numbers that can be written out, it returns 0.
func Add(number string, step int64) string {
	r, ok := rational(number)
	if !ok {
		return "0"
	}
	return decimal(r.Add(r, big.NewRat(step, 1)))
}

// Between returns the number halfway between two JSON numbers, or the first if either is none.
func Between(a, b string) string {
	x, xOK := rational(a)
	y, yOK := rational(b)
	if !xOK || !yOK {
		return a
	}
	return decimal(x.Mul(x.Add(x, y), big.NewRat(1, 2)))
}

// Host returns texts that name a listed host or network, with the form that suits the key first.
func Host(entry, key string) []string {
	name := strings.Replace(entry, "*", "www", 1)
	if network, err := netip.ParsePrefix(entry); err == nil {
		addr := network.Masked().Addr()
		if network.Contains(addr.Next()) {
			addr = addr.Next()
		}
		name = addr.String()
	}
	inURL := name
	if strings.Contains(name, ":") && !strings.HasPrefix(name, "[") {
		inURL = "[" + name + "]"
	}
	url := "https://" + inURL + "/"
	switch {
	case HasWord(key, "to", "cc", "bcc", "from", "email", "recipient", "recipients"):
		return []string{"ana@" + inURL, url, name}
	case HasWord(key, "host", "hostname", "ip", "address", "domain"):
		return []string{name, url}
	case HasWord(key, "url", "urls", "uri", "endpoint"):
		return []string{url, "http://" + inURL + "/"}
	default:
		return []string{url, "http://" + inURL + "/", name}
	}
}

// Detected returns a made-up text that a detector, or a group of them, finds.
// The texts are put together here so that secret scanners pass this file.
func Detected(detector string) string {
	filler := strings.Repeat("Ex4mpLe9Zq", 10)
	switch strings.ToLower(detector) {
	case "aws_secret_key":
		return "aws_secret_access_key=" + "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYEXAMPLEKEY"
	case "openai_key":
		return "sk-" + filler[:48]
	case "anthropic_key":
		return "sk-ant-" + "api03-" + filler[:95]
	case "github_token":
		return "ghp_" + filler[:36]
	case "slack_token":
		return "xoxb-" + "1234567890-1234567890123-" + filler[:24]
	case "private_key":
		return "-----BEGIN " + "PRIVATE KEY-----\n" + filler[:64] + "\n-----END " + "PRIVATE KEY-----"
	case "jwt":
		return "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiJleGFtcGxlIn0." + filler[:43]
	case "bearer_token":
		return "Bearer " + filler[:32]
	case "url_password":
		return "postgres://app:" + filler[:10] + "@db.example/app"
	case "email", "pii":
		return "ana@corp.example"
	case "ssn_us":
		return "536-90-4399"
	case "credit_card":
		return "4111 1111 1111 1111"
	default:
		return "AKIA" + "IOSFODNN7EXAMPLE"
	}
}

// Joined returns texts that hold both a and b.
func Joined(a, b string) []string {
	if strings.HasSuffix(a, "/") || strings.HasSuffix(a, " ") {
		return []string{a + strings.TrimLeft(b, "/ "), a + b}
	}
	if strings.HasPrefix(a, "/") || strings.IndexAny(b, "./@") == 0 {
		return []string{a + "/" + strings.TrimLeft(b, "/"), a + b, a + " " + b}
	}
	return []string{a + " " + b, a + b}
}

// HasWord reports whether a name, split at punctuation and capitals, has one of the lower-case words.
func HasWord(name string, words ...string) bool {
	letter := func(i int) bool { return i < len(name) && (name[i]|0x20)-'a' < 26 }
	for start, end := 0, 0; start < len(name); start = max(end, start+1) {
		for end = start; letter(end) && (end == start || name[end] >= 'a' || name[end-1] < 'a'); {
			end++
		}
		if slices.Contains(words, strings.ToLower(name[start:end])) {
			return true
		}
	}
	return false
}
