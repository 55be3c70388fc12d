package detect

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolgate/toolgate/engine/internal/dfa"
)

// The samples are made up, and built in parts so that secret scanners pass over them.
const (
	random36  = "q7Rk2LmZx9TbV4nWc8YhJ3sDf6GpA1eUo5Ni"
	accessKey = "AKIA" + "IOSFODNN7EXAMPLE"
	secretKey = "wJalrXUtnFEMI/K7MDENG" + "/bPxRfiCYEXAMPLEKEY"
	webToken  = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxMjMifQ." + random36
	pemBegin  = "-----BEGIN RSA PRIV" + "ATE KEY-----"
	pemEnd    = "-----END RSA PRIV" + "ATE KEY-----"
)

// samples are found whole, wherever they stand.
var samples = map[string][]string{
	"aws_access_key": {accessKey, "ASIA" + "Y34FZKBOKMUTVV7A"},
	"aws_secret_key": {secretKey},
	"openai_key":     {"sk-" + random36 + "T3BlbkFJabcd", "sk-" + "proj-Ab1_" + random36 + "-x_Y", "sk-" + strings.Repeat("a", 48), "sk-" + "proj-" + random36[:18], "sk-" + "svcacct-" + random36},
	"anthropic_key":  {"sk-" + "ant-api03-" + random36 + "_-" + random36 + "AA", "sk-" + "ant-oat01-" + random36},
	"github_token":   {"ghp" + "_" + random36, "ghs" + "_" + random36, "github" + "_pat_11ABCDEFG0abcdefghijkl_" + random36},
	"slack_token":    {"xox" + "b-1234567890-1234567890123-" + random36[:24], "xapp" + "-1-A0123-456-abcdef", "xoxe.xox" + "p-1-" + random36},
	"private_key": {
		pemBegin + "\nMIIEow" + random36 + "\nAB==\n" + pemEnd,
		pemBegin + "\r\nProc-Type: 4,ENCRYPTED\r\nDEK-Info: AES-128-CBC,AB\r\n\r\n" + random36 + "\r\n" + pemEnd,
		"-----BEGIN PGP PRIV" + "ATE KEY BLOCK-----\n\nabc\n-----END PGP PRIV" + "ATE KEY BLOCK-----",
		"-----BEGIN PRIV" + "ATE KEY----- " + random36 + " -----END PRIV" + "ATE KEY-----",
	},
	"jwt":         {webToken, "eyJ" + "hbGciOiJkaXIifQ.." + random36[:16] + "." + random36 + "." + random36[:22]},
	"email":       {"ana@corp.example", "o'brien+tag@mail.corp.co.uk", "josé@bücher.example", "A_B@XN--BCHER-KVA.DE", "a@b.xn--p1ai", "用户@例子.广告"},
	"ssn_us":      {"123-45-6789", "078 05 1120", "987-65-4321"},
	"credit_card": {"4111111111111111", "4111 1111 1111 1111", "5555-5555-5555-4444", "3782 822463 10005", "30569309025904", "6011111111111117", "2223003122003222", "4111\u00a01111\u00a01111\u00a01111"},
}

var everything = New([]string{"secrets", "pii"})

func quote(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func redactText(t *testing.T, text string, f *Finder) string {
	t.Helper()
	out, _ := Redact(quote(text), f)
	if err := json.Unmarshal([]byte(out), &text); err != nil {
		t.Fatalf("%s: %v", out, err)
	}
	return text
}

func TestSamplesAreFoundWhole(t *testing.T) {
	frames := []string{"%s", "see %s.", "(%s)", `"%s"`, "'%s'", "x=%s&y=1", "a\n%s\nb", `{"a":"x\n%s\n"}`, "é \U0001F600 %s, then", "\t%s;"}
	for name, texts := range samples {
		for _, text := range texts {
			for _, frame := range frames {
				in, want := fmt.Sprintf(frame, text), fmt.Sprintf(frame, "[redacted:"+name+"]")
				for _, f := range []*Finder{everything, New([]string{name})} {
					if got := redactText(t, in, f); got != want {
						t.Errorf("%q became %q, want %q", in, got, want)
					}
				}
			}
		}
	}
}

func TestFindsInContext(t *testing.T) {
	for in, want := range map[string]string{
		"Authorization: Bearer " + random36:          "Authorization: Bearer [redacted:bearer_token]",
		"authorization: bearer abc123":               "authorization: bearer [redacted:bearer_token]",
		"use Bearer abc123def456.":                   "use Bearer [redacted:bearer_token].",
		"Bearer abcdefghijklmnopqrstuvwxyz":          "Bearer [redacted:bearer_token]",
		"Bearer " + webToken:                         "Bearer [redacted:jwt]",
		"postgres://app:hunter2@db.corp.example/x":   "postgres://app:[redacted:url_password]@db.corp.example/x",
		"redis://:p@ss@cache:6379/0?a=b@c":           "redis://:[redacted:url_password]@cache:6379/0?a=b@c",
		"mysql://root:a/b#c@db/x":                    "mysql://root:[redacted:url_password]@db/x",
		"https://u:12345@a.example,ftp://v:pw@b":     "https://u:[redacted:url_password]@a.example,ftp://v:[redacted:url_password]@b",
		"aws_secret_access_key = " + random36 + "Zz": "aws_secret_access_key = " + random36 + "Zz",
		"AWS_SECRET=" + random36 + "Zz9x":            "AWS_SECRET=[redacted:aws_secret_key]",
		accessKey + "," + random36 + "Zz9x":          "[redacted:aws_access_key],[redacted:aws_secret_key]",
		"?k%3D" + accessKey + "%2F":                  "?k%3D[redacted:aws_access_key]%2F",
		pemBegin + "\n" + random36 + "\nis my key":   "[redacted:private_key]\nis my key",
		"SSN: 123456789":                             "SSN: [redacted:ssn_us]",
		"2 4111 1111 1111 1111 12/27 123":            "2 [redacted:credit_card] 12/27 123",
		"4111111111111111 5555555555554444":          "[redacted:credit_card] [redacted:credit_card]",
		"4111111111111111@corp.example":              "[redacted:email]",
		"请联系ana@corp.example谢谢":                      "请联系[redacted:email]谢谢",
		"a@corp.example,b@corp.example--bye":         "[redacted:email],[redacted:email]--bye",

		"https://hooks.slack" + ".com/services/T0123/B0123/" + random36[:24]: "https://hooks.slack" + ".com/services/[redacted:slack_token]",
	} {
		if got := redactText(t, in, everything); got != want {
			t.Errorf("%q became %q, want %q", in, got, want)
		}
	}
}

func TestOrdinaryTextIsLeftAlone(t *testing.T) {
	for _, text := range []string{
		"ask for the task-list", "risk-assessment-for-the-third-quarter-2024", "sk-learn-is-a-library-for-machine-learning",
		"disk-" + random36, "sk-ant-...", "sk-proj-your-key-goes-here-please", "ghp_short", "xoxo-hugs-and-kisses", "xoxb-your-bot-token",
		"the bearer of bad news", "Bearer authentication", "bearer responsibilities", "Bearer YOUR_ACCESS_TOKEN_HERE", "Authorization: Bearer $TOKEN",
		"Authorization: Bearer <token>", "Authorization: Bearer YOUR_API_KEY", "bearer 2024-01-15", "ASIA PACIFIC", "AKIAIOSFODNN7EXAMPLE0",
		"da39a3ee5e6b4b0d3255bfef95601890afd80709", "secret commit da39a3ee5e6b4b0d3255bfef95601890afd80709", random36 + "Zz9x",
		"src/main/java/com/example/FooBarBazThin1", "AbstractSingletonProxyFactoryBeanBuilder", "550e8400-e29b-41d4-a716-446655440000",
		"-----BEGIN PUBLIC KEY-----\nabc\n-----END PUBLIC KEY-----", "YOUR PRIVATE KEY", "eyJhbGciOiJIUzI1NiJ9", "eyJhbGciOiJIUzI1NiJ9.json",
		"https://example.com:8080/@ana", "https://ana@example.com/", "postgres://app:${PASSWORD}@db/x", "postgres://app:$DB_PASS@db", "ftp://u:****@h",
		"docker://alpine:3.18@sha256:abcd", "http://[::1]:80/@x", "http://localhost:${PORT}/@x", "http://host:port/users/@me",
		"git@github.com:org/repo.git", "react@18.2.0", "logo@2x.png", "@ana", "meet @ 5.pm", "root@localhost", "a@", "@",
		"415-555-2671", "+1 415 555 2671", "2024-01-15", "123456789", "000-12-3456", "900-12-3456", "1-123-45-6789", "123-45-67890", "94103-1234",
		"4111 1111 1111 1112", "1700000000004", "0.4111111111111111", "id4111111111111111", "+4111111111111111", "20240115123008", "0000000000000000",
		"41111111111111110000000", "2020 2021 2022 2026",
		"/src/main/java/com/example/FooBarBazThin1", "/Users/JohnDoe/MyApp2/UI/XMLParser/IOUtil/Tests", "/run/secrets/MyApp/Production/DatabaseConnString/Key12",
		"/commit/da39a3ee5e6b4b0d3255bfef95601890afd80709/a", `auth\bearer\tokenValidator2024.cs`, `the bearer\nof bad news`, "?q=bearer+token+rfc+6750",
	} {
		if got := redactText(t, text, everything); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestEscapesHideNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	respell := func(text string) string {
		var out strings.Builder
		for _, r := range text {
			if random.IntN(3) == 0 {
				fmt.Fprintf(&out, `\u%04x`, r)
			} else {
				q := quote(string(r))
				out.WriteString(strings.ReplaceAll(q[1:len(q)-1], "/", `\/`))
			}
		}
		return out.String()
	}
	for name, texts := range samples {
		for _, text := range texts {
			for range 20 {
				frame := `{ "n" : 1e400, "a":["\u00e9\ud83d\ude00\/ %s \"\\"] }`
				in, want := fmt.Sprintf(frame, respell(text)), fmt.Sprintf(frame, "[redacted:"+name+"]")
				for range 2 { // The second time as JSON text inside a string.
					if got, _ := Redact(in, everything); got != want || !everything.Finds(in, "") {
						t.Fatalf("%s became %s, want %s", in, got, want)
					}
					in, want = quote(in), quote(want)
				}
			}
		}
	}
}

func TestKeysAreSeenButNotRedacted(t *testing.T) {
	in := `{"` + accessKey + `" : 1}`
	if got, found := Redact(in, everything); got != in || found != nil || !everything.Finds(in, "") {
		t.Errorf("got %s, %v", got, found)
	}
	if labelled := `{"SecretAccessKey":"` + random36 + `Zz9x"}`; !everything.Finds(labelled, "") {
		t.Error("the key did not label its value")
	}
}

func TestOverlappingFindsLeaveNothing(t *testing.T) {
	custom, err := dfa.Compile(`example today|^ask`)
	if err != nil {
		t.Fatal(err)
	}
	f := New([]string{"email"}, custom)
	if got, want := redactText(t, "ask ana@corp.example today, ask", f), "[redacted:custom] [redacted:email], ask"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestMask(t *testing.T) {
	for in, want := range map[string]string{
		`{"a":"` + accessKey + `","to":"ana@corp.example"}`:             `{"a":"[redacted:aws_access_key]","to":"ana@corp.example"}`,
		`{"n":[4111111111111111,1,4111111111111111.0],"ssn":123456789}`: `{"n":["[redacted:credit_card]",1,"[redacted:credit_card]"],"ssn":"#"}`,
		`{"123-45-6789":1,"123-45-6780":2}`:                             `{"[redacted:ssn_us]#2":1,"[redacted:ssn_us]#18":2}`,
		`{"password" : {"a":["}\"",1]}, "b":"c"}`:                       `{"password" : "#", "b":"c"}`,
		`{"password":"","token":null,"auth":true}`:                      `{"password":"","token":null,"auth":true}`,
		`{"b":"{\"password\": \"a\\\"b\",\"pin\":12,\"c\":1}"}`:         `{"b":"{\"password\": \"#\",\"pin\":#,\"c\":1}"}`,
		`{"b":"{\"pass\\u0077ord\":[\"]\",1],\"c\":1}"}`:                `{"b":"{\"pass\\u0077ord\":#,\"c\":1}"}`,
		quote(quote(quote(`{"api key":"a\"b","c":"d"}`))):               quote(quote(quote(`{"api key":"#","c":"d"}`))),
		`{"c":"PGPASSWORD=abc psql --token 'x y' -h db"}`:               `{"c":"PGPASSWORD=# psql --token '#' -h db"}`,
		`{"c":"curl -H 'Authorization: Basic YTpi' /?api_key=k&q=1"}`:   `{"c":"curl -H 'Authorization: #' /?api_key=#&q=1"}`,
		`{"argv":["login","--password", "abc","x"]}`:                    `{"argv":["login","--password", "#","x"]}`,
		`{"env":[{"name":"DB_PASSWORD","value":"abc"}]}`:                `{"env":[{"name":"DB_PASSWORD","value":"#"}]}`,
	} {
		want = regexp.MustCompile(`#(\D)`).ReplaceAllString(want, "[redacted:credential]$1")
		if got, _, cut := Mask(in, math.MaxInt); got != want || cut {
			t.Errorf("%s became\n%s, want\n%s", in, got, want)
		}
	}
}

func TestCredentialNames(t *testing.T) {
	for name := range strings.FieldsSeq(`password PASSWORD pAsSwOrD pass_word db.password2 passwordHash api_key X-API-Key apiKey Authorization
		client_secret accessToken token GITHUBTOKEN pwd userPin SSN customerSSNValue Set-Cookie ｐａｓｓｗｏｒｄ pass\u0077ord private_key cvv2`) {
		if !namesCredential(name) {
			t.Errorf("%s is not masked", name)
		}
	}
	for name := range strings.FieldsSeq(`passengers keyword key max_tokens token_count next_page_token author auth_required shipping spin
		compass secretary className pinned 名前`) {
		if namesCredential(name) {
			t.Errorf("%s is masked", name)
		}
	}
}

func TestMaskCutsAfterMasking(t *testing.T) {
	in := `{"a":"éé ` + accessKey + `","password":"hunter2","n":[4111111111111111]}`
	whole, _, _ := Mask(in, math.MaxInt)
	for limit := range len(whole) + 2 {
		got, _, cut := Mask(in, limit)
		if !strings.HasPrefix(whole, got) || len(got) > limit || len(got) < min(limit-1, len(whole)) || !utf8.ValidString(got) || cut != (got != whole) {
			t.Errorf("at %d: %q, cut %v", limit, got, cut)
		}
	}
}

func FuzzOutputIsJSON(f *testing.F) {
	for _, texts := range samples {
		for _, text := range texts {
			f.Add(`{"k":` + quote(text) + `,` + quote("a "+text) + `:[4111111111111111]}`)
		}
	}
	f.Add(`{"password":{"a":1},"b":"{\"token\":\"\\u0041\"} --pass 'x' Bearer abc123def456 a://b:c@d ssn 123456789","c":["--pwd","x"]}`)
	f.Add(`Bearer\t` + random36 + ` a\npin\t=\t1\" %253D/a/` + secretKey + `/b Bearer%2520x Bearer+x \u0041\ud83d\ude00`)
	f.Fuzz(func(t *testing.T, in string) {
		if !jsontext.Value(in).IsValid() {
			in = quote(in)
		}
		redacted, found := Redact(in, everything)
		masked, _, _ := Mask(in, math.MaxInt, everything)
		if !jsontext.Value(redacted).IsValid() || !json.Valid([]byte(masked)) || found == nil && redacted != in {
			t.Errorf("%s became %s and %s", in, redacted, masked)
		}
	})
}
