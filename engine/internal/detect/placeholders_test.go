package detect

import (
	"strings"
	"testing"
)

func TestExamplesAndCodeAreLeftAlone(t *testing.T) {
	for _, text := range []string{
		"sk-ant-api03-your-key-here", "ghp_your_personal_access_token_here", "xoxb-your-bot-token",
		"db://u:YOUR_PASSWORD@h", "db://u:%DB_PASS%@h", "db://u:xxxxx@h", "db://u:REDACTED@h",
		`grep -r -- "` + pemBegin + `" .`, "It starts with " + pemBegin + " and ends with " + pemEnd, `begin = "` + pemBegin + "\"\nend = \"" + pemEnd + `"`,
		pemBegin + "\n...\n" + pemEnd, pemBegin + `\nYOUR_PRIVATE_KEY_HERE\n` + pemEnd, pemBegin + "\n<key>\n" + pemEnd,
		"secret: TestTheStoreSeesNoSecretAndLittleTraffic",
		"+@pytest.fixture", `-@app.route("/")`, `import app\n@app.route`, "ssh $USER@host.example",
	} {
		if got := redactText(t, text, everything); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestSecretsThatResembleExamplesAreFound(t *testing.T) {
	x := strings.Repeat("x", 36)
	for _, text := range []string{
		"ghp_" + x, "sk-" + x, "sk-ant-api03-" + x, "AKIA" + strings.Repeat("X", 16), "postgres://user:password@localhost/db",
		pemBegin + "abc" + pemEnd, pemBegin + " MIIEow... " + pemEnd, pemBegin + " MIIEow", pemBegin + "\n" + x + "\n" + pemEnd,
		"ghp_" + random36 + "xxxxxxxx", "sk-your-" + random36, "db://admin:password@h", "db://user:password1@h", "db://u:%41b%42@h",
		pemBegin, pemBegin + "\n", pemBegin + "\nMIIE", pemBegin + "\n...\n" + random36 + "\n" + pemEnd, `"` + pemBegin + `\n" + "` + random36 + `"`,
		"$5ana@corp.example", "+1555@corp.example", "aws_secret_access_key=" + "uvbmnmKEHDZVdygpvTlz" + "xFzajDuYZEcRzUdPUhqq",
	} {
		if !everything.Finds(quote(text), "") {
			t.Errorf("nothing is found in %q", text)
		}
	}
}
