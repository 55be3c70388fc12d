package hook

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var entry = Entry{Program: "/bin/toolgate", Flags: []string{"--policy", "/p.yaml"}, Timeout: time.Minute}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type handler struct {
	Command, OnFailure, StatusMessage string
	Timeout                           int
}

func handlersIn(text string) (all []handler) {
	var file struct {
		Hooks struct{ PreToolUse []struct{ Hooks []handler } }
	}
	must(0, json.Unmarshal([]byte(strings.TrimPrefix(text, byteOrderMark)), &file))
	for _, group := range file.Hooks.PreToolUse {
		all = append(all, group.Hooks...)
	}
	return all
}

func installIn(t *testing.T, text string, entry Entry) (after string, changed bool, err error) {
	path := filepath.Join(t.TempDir(), "settings.json")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	changed, err = ClaudeCode.Install(path, entry)
	return string(must(os.ReadFile(path))), changed, err
}

// onlyAdds reports whether after is before with one run of text put in.
func onlyAdds(before, after string) bool {
	same := 0
	for same < len(before) && before[same] == after[same] {
		same++
	}
	return strings.HasSuffix(after[same:], before[same:])
}

func TestInstallKeepsEveryByte(t *testing.T) {
	for _, before := range []string{
		"", "{}", "{ }\n", `{"z":1.10,"a":9007199254740993,"a":"\u00e9<"}`, `{"hooks":{}}`, `{"hooks":{"Stop":[]},"env":{}}`, `{"hooks":{"PreToolUse":[]}}`,
		byteOrderMark + "{\r\n\t\"model\": \"m\"\r\n}\r\n",
		`{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"other hook claude-code"},{"type":"http"}]}]}}`,
	} {
		after, changed, err := installIn(t, before, entry)
		if err != nil || !changed || !onlyAdds(before, after) || strings.Contains(before, "\r") && strings.Count(after, "\n") != strings.Count(after, "\r\n") {
			t.Fatalf("%q became %q: %v", before, after, err)
		}
		want := handler{Command: "/bin/toolgate hook claude-code --policy /p.yaml || exit 2", OnFailure: "block", Timeout: 60}
		if all := handlersIn(after); all[len(all)-1] != want {
			t.Errorf("%q has the hooks %v", after, all)
		}
		if again, changed, err := installIn(t, after, entry); changed || again != after || err != nil {
			t.Errorf("a second run made %q of %q: %v", again, after, err)
		}
	}
}

func TestInstallFollowsTheLayout(t *testing.T) {
	after, _, _ := installIn(t, "{\n\t\"hooks\": null\n}\n", entry)
	if want := "{\n\t\"hooks\": {\n\t\t\"PreToolUse\": [\n\t\t\t{\n\t\t\t\t\"matcher\": \"*\",\n"; !strings.HasPrefix(after, want) || !strings.HasSuffix(after, "\n\t\t]\n\t}\n}\n") {
		t.Error(after)
	}
}

func TestInstallUpdatesItsOwnEntry(t *testing.T) {
	after, _, err := installIn(t, `{"hooks":{"PreToolUse":[{"hooks":[{"command":"toolgate hook claude-code --server=a:1","timeout":5,"async":true,"statusMessage":"mine"}]}]}}`, entry)
	if all := handlersIn(after); err != nil || len(all) != 1 || all[0] != (handler{ClaudeCode.command(entry), "block", "mine", 60}) || !strings.Contains(after, `"async":false`) {
		t.Error(after, err)
	}
}

func TestInstallLeavesWhatItCannotRead(t *testing.T) {
	for _, before := range []string{
		"{", "[]", "null", `{"a":1,}`, "{} // comment", "\xff\xfe{\x00}\x00", `{"hooks":[]}`, `{"hooks":{},"hooks":{}}`, `{"hooks":{"PreToolUse":{}}}`,
		`{"hooks":{"PreToolUse":[{"hooks":[{"command":"audit && toolgate hook claude-code"}]}]}}`,
	} {
		if after, _, err := installIn(t, before, entry); after != before || err == nil || !strings.Contains(err.Error(), "settings.json is left as it is") {
			t.Errorf("%q became %q: %v", before, after, err)
		}
	}
}

func TestInstallNamesTheCause(t *testing.T) {
	for before, cause := range map[string]string{
		"{\r\n\"a\": 1,\r\n// mine\r\n}": "line 3 is not JSON", "\xff\xfe{\x00}\x00": "UTF-8", `{"disableAllHooks":true,"hooks":{}}`: "disableAllHooks",
	} {
		if after, _, err := installIn(t, before, entry); after != before || err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q became %q: %v", before, after, err)
		}
	}
}

func TestInstallKeepsLinksAndMode(t *testing.T) {
	t.Chdir(t.TempDir())
	must(0, os.MkdirAll("dotfiles/claude", 0o700))
	must(0, os.Symlink("dotfiles/claude", ".claude"))
	must(0, os.Symlink("../real.json", ".claude/settings.json"))
	must(ClaudeCode.Install(".claude/settings.json", Entry{Program: "toolgate"}))
	must(0, os.Chmod("dotfiles/real.json", 0o660))
	must(ClaudeCode.Install(".claude/settings.json", entry))
	if must(os.Readlink(".claude/settings.json")) != "../real.json" || must(os.Stat("dotfiles/real.json")).Mode() != 0o660 || len(must(os.ReadDir("dotfiles"))) != 2 {
		t.Error("the link or the mode is lost, or a draft is left")
	}
	if all := handlersIn(string(must(os.ReadFile("dotfiles/real.json")))); len(all) != 1 || all[0].Timeout != 60 {
		t.Error(all)
	}
}

func TestTheCommandSurvivesTheShell(t *testing.T) {
	const odd = "it's a $HOME `x` \"q\" \\ * ~ #;&|\né"
	program := filepath.Join(t.TempDir(), odd)
	odds := Entry{Program: program, Flags: []string{odd}}
	after, _, _ := installIn(t, "", odds)
	command := handlersIn(after)[0].Command
	if words := string(must(exec.Command("sh", "-c", `printf '<%s>' `+command).Output())); words != "<"+program+"><hook><claude-code><"+odd+">" {
		t.Error(words)
	}
	if _, changed, err := installIn(t, after, odds); changed || err != nil {
		t.Error("it does not know its own command", err)
	}
	if missing := exec.Command("sh", "-c", command); missing.Run() == nil || missing.ProcessState.ExitCode() != 2 {
		t.Errorf("a missing program ends with %v", missing.ProcessState)
	}
}
