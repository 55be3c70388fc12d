package detect

import (
	"math"
	"strings"
	"testing"
)

// Each # is a password, and nothing else may be masked.
func TestCredentialsInCommandsAndForms(t *testing.T) {
	frames := []string{
		`{"fields":[{"name":"Password","type":"textbox","ref":"e1","value":"#"},{"type":"textbox","value":"ana"}]}`,
		`{"fields": [{"name": "PIN", "type": "textbox", "value": "#"}, {"name": "City", "type": "textbox", "value": "Oslo"}]}`,
	}
	for _, text := range []string{
		`os.environ["DB_PASSWORD"] = "#"`, "config['password'] = '#'", "-d user[password]=# -v", "**Password**: #",
		"curl -u ana:# https://a.example", `curl -s --user "ana@corp.example:#" https://a.example`, "docker run -u 1000:1000 app",
		`curl -u "$KEY:" -X DELETE https://a.example`, "curl -u ana:'#' https://a.example",
		"docker run -v $PWD:# app rm -rf /app", "git push origin fix-auth:# --force", "get arn:aws:secretsmanager:# --force",
	} {
		frames = append(frames, quote(text), quote(quote(text)))
	}
	check := func(frame, password string) {
		in, want := strings.ReplaceAll(frame, "#", password), strings.ReplaceAll(frame, "#", "[redacted:credential]")
		if got, _, _ := Mask(in, math.MaxInt); got != want {
			t.Errorf("%s became %s, want %s", in, got, want)
		}
	}
	for _, frame := range frames {
		check(frame, "hunter2")
	}
	for _, text := range []string{"curl -H 'X-Auth:#' /", "send Authorization:#", "a\n  password:#\nb", "password:#", "the password: #"} {
		check(quote(text), "two words")
	}
	for _, text := range []string{"the password :#", "a\rpassword:#", `a\n  password:#`} {
		check(quote(text), "two words")
	}
	check(quote("log in with password:# now"), "Tr0ub4dor&3")
}
