package host

import (
	"net/netip"
	"net/url"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/internal/fold"
)

const (
	none  = ""
	doubt = "?"
)

// readings lists texts by the host that they name.
var readings = map[string][]string{
	"a.example": {
		"a.example", "A.Example.", "a.example:8443", "a.example/x?y#z", "//a.example/x", " https://a.example\n", "\ufeffhttps://a.example\u00a0",
		"HTTPS://u:p@a.example:1/", "https://b.example:1@a.example/", "https://%61%2Eexample/", "https://ａ。ｅｘａｍｐｌｅ．/", "https://a.ex\u00adample",
		"https://a.example#@b.example", "https://a.example?@b.example", `https://a.example/\@b.example`, "https://a.example:/", "https://a.example/a b.pdf",
		"https://a.example/?next=http://127.0.0.1/", "https://a.example/web/http://b.example", "git+ssh://git@a.example/x", "git@a.example:org/repo.git",
		"redis://:pw@a.example:6379", "ana@a.example", "o'brien+x@A.example", "Ana <ana@a.example>", `"Lee, J.Ana" <ana@a.example>`, "<ana@a.example>",
		"mailto:ana@a.example", "MAILTO:ana%40a.example?subject=hi%20there", "sip:ana@a.example", "a.example/@ana", "a.example/react@18.2.0/x.js",
	},
	"xn--bcher-kva.example": {"https://BÜCHER.example", "bu\u0308cher.example", "xn--bcher-kva.example", "http://b%C3%BCcher.example"},
	"my_bucket":             {"s3://my_bucket/key"},
	"localhost":             {"localhost", "LOCALHOST.:80", "localhost/x", "http://ⓛocalhost"},
	"127.0.0.1": {
		"127.0.0.1", "127.0.0.1:80", "http://127.0.0.1./", "http://１２７。０。０。１", "http://%31%32%37.0.0.1", "[::ffff:127.0.0.1]:80",
		"http://[::ffff:7f00:1]", "::FFFF:127.0.0.1", "gopher://127.0.0.1:6379/_x", "127.0.0.1/admin",
	},
	"::1":     {"::1", "[::1]", "http://[0:0::1]:8080/", "::1/x"},
	"fe80::1": {"fe80::1%eth0", "http://[fe80::1%25eth0]/"},
	none: {
		"", " ", "/v1/users", "./a.example", "../x", "?q=1", "#top", "~/x", "plain words here", "Hello, world!", "GET /v1/users", "version 2.0 of it",
		"file:///etc/passwd", "file://a.example/x", "data:text/html,<a href=http://127.0.0.1>", "about:blank", "urn:isbn:0451450523", "tel:+15551234567",
		"arn:aws:s3:::bucket/key", `C:\Users\ana`, "C:/Users/ana", "sqlite:///:memory:", "note://42", "2024/01/report.pdf", "{{base}}/users",
		"meet @ noon", "line one\nline two", "0 results", "mailto:",
	},
	doubt: {
		"http://2130706433/", "2130706433", "0", "http://0/", "http://0x7f.1", "0x7F000001:80", "http://0177.0.0.1", "127.1", "http://127.0.0.01", "http://1.2.3.4.5",
		"http://3.321.3232.2", "http://１２７.１", "redis://2130706433", "http://[64:ff9b::7f00:1]", "2002:7f00:1::", "42", "42:80",
		`http://a.example\@b.example`, `http://a.example\x`, `a.example\@b.example`, `\\a.example\x`, `/\a.example`, `http:\\a.example`, "http://a@b@c.example",
		"http://a.example @b.example", "http://a.example b", "http:a.example", "http:/a.example", "https:", "http:///a.example", "///a.example", "http://",
		"http://127.0.\t0.1", "http://127.0.0.1\nx", "/\t/127.1", "ht\ttp:127.1", "http://a.example\x00.b.example", "http://a.example:80:80", "http://a.example:x",
		"http://::1/", "http://[::1", "http://[::1]x", "http://[127.0.0.1]", "http://[::1]@a.example", "http://a..example", "http://%2531.example", "http://a.example%2f.b.example",
		"http://a.example／.b.example", "http://{a,b}.example", "http://\xff.example", "http://" + strings.Repeat("\u00ad", 600) + "a.example",
		"https://a.example/ https://b.example/", "a.example/\nhttp://b.example", "a@a.example, b@b.example", "a@a.example;b@b.example", "a@b.example <a@a.example>",
		"a@a.example/@b.example", "mailto:a@a.example,b@b.example", "mailto:a@a.example?subject=x&B%43C=b@b.example", "mailto:a@a.example%2Cb%40b.example",
		"view-source:http://2130706433", "view-source:http:127.1", "open http://0x7f.1 now", strings.Repeat("a.example ", 100),
	},
}

func describe(r Reading) string {
	switch {
	case r.Doubt != "":
		return doubt
	case r.Host.Name == "" && r.Host.Addr.IsValid():
		return r.Host.Addr.String()
	}
	return r.Host.Name
}

func TestRead(t *testing.T) {
	for want, texts := range readings {
		for _, text := range texts {
			if r := Read(text); describe(r) != want {
				t.Errorf("Read(%q) = %+v, want %q", text, r, want)
			}
		}
	}
}

func testSet(t *testing.T) *Set {
	t.Helper()
	var s Set
	for _, host := range []string{"Bad.Example.", "*.CDN.example", "bücher.example", "strasse.example", "[2001:DB8::1]"} {
		if err := s.AddHost(host); err != nil {
			t.Fatal(err)
		}
	}
	for _, cidr := range []string{"127.0.0.1/8", "::ffff:10.0.0.0/104", "192.0.2.7", "::1/128"} {
		if err := s.AddCIDR(cidr); err != nil {
			t.Fatal(err)
		}
	}
	return &s
}

func TestMatch(t *testing.T) {
	s := testSet(t)
	for want, texts := range map[string][]string{
		"true": {"bad.example", "a.b.cdn.example", "xn--bcher-kva.example", "2001:db8:0::1", "http://app.localhost", "10.1.2.3", "192.0.2.7"},
		"false": {
			"notbad.example", "x.bad.example", "cdn.example", "xcdn.example", "192.0.2.8", "127.0.0.1.example", "localhost.example", "",
			"GET https://ok.example/bad.example", "see ok.example for more", "jdbc:postgresql://ok.example/db", "mongodb://a.example:1,b.example:2/db",
			"unix:///var/run/app.sock", "/img/logo@2x.png", "top 10.5 percent", "ana:pw@ok.example", "https://ok.example/?host=10.0.0.1",
			"postgresql:///db?host=/var/run/postgresql",
		},
		// These have no host, or another, but a tool could find one of the set in them.
		doubt: {
			"GET http://127.0.0.1/", "ok.example bad.example", "ok.example,10.0.0.1", "127.1 x", "view-source:http://bad.example", "jdbc:postgresql://10.0.0.1/db",
			"mongodb://ok.example:1,10.0.0.1:2/db", "dns:///10.0.0.1:53", `["http://[::1]/"]`, "http%3A%2F%2Flocalhost", "ｈｔｔｐ：／／localhost", "127.0.\n0.1",
			"ok.example/x@bad.example", "bad.example?@ok.example", "a@[127.0.0.1]", "a@[IPv6:::1]", "a@ok.example,bad.example", "a@bad.example (Ana)",
			"Ana <a@bad.example> x", "localhost:http", "127.0.0.1\x00x", "local\u200dhost", "https://straße.example", "bad.example..", "<http://localhost>",
			"tcp:127.0.0.1:80", "gopher:/127.0.0.1/_x", "url=http://localhost", "bad.example:x@ok.example", "jdbc:oracle:thin:@//10.0.0.1:1521/db",
			"postgresql:///db?host=10.0.0.1", "postgresql://ok.example/db?ssl=1&hostaddr=10.0.0.1",
		},
	} {
		for _, text := range texts {
			found, why, dispute := s.Match(new(Read(text)))
			why += dispute
			if got := map[bool]string{true: "true", false: "false"}[found]; why == "" && got != want || why != "" && want != doubt {
				t.Errorf("Match(%q) = %v, %q, want %s", text, found, why, want)
			}
		}
	}
}

func TestBadValuesGetTheFix(t *testing.T) {
	var s Set
	for text, fix := range map[string]string{
		"https://A.example/x": `write only "a.example"`, "a.example:443": `write only "a.example"`, "@a.example": `write only "a.example"`,
		"10.0.0.0/8": "cidr_match", "a.*.example": "leading", "*": "leading", ".a.example": "leading", "*.10.0.0.1": "leading", "": "one name", "127.1": "one address",
	} {
		if err := s.AddHost(text); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("AddHost(%q) = %v, want %q", text, err, fix)
		}
	}
	for text, fix := range map[string]string{"10.0.0.0/33": "/32", "10.0.0/8": "10.0.0.0/8", "": "10.0.0.0/8", "a.example": "host_match"} {
		if err := s.AddCIDR(text); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("AddCIDR(%q) = %v, want %q", text, err, fix)
		}
	}
}

// FuzzRead checks that a web URL in which net/url finds a host has that host here, or a doubt.
func FuzzRead(f *testing.F) {
	for _, texts := range readings {
		for _, text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, text := range []string{text, "http://" + text} {
			r := Read(text)
			u, err := url.Parse(strings.TrimFunc(text, isBlank))
			if r.Doubt != "" || err != nil || u.Host == "" || u.Scheme != "" && !isWebScheme(u.Scheme) {
				continue
			}
			want := strings.ToLower(u.Hostname())
			if !fold.IsASCII(u.Hostname()) {
				want, _ = browser.ToASCII(u.Hostname())
			}
			want = strings.TrimSuffix(want, ".")
			if addr, err := netip.ParseAddr(want); err == nil {
				want = addr.WithZone("").Unmap().String()
			}
			if got := describe(r); got != want {
				t.Errorf("Read(%q) = %q, but net/url finds %q", text, got, want)
			}
		}
	})
}
