package engine_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/toolgate/toolgate/engine"
	"github.com/toolgate/toolgate/internal/testenv"
)

// The labels come from the text of a line alone, and owe nothing to the shell reader.
var (
	recursiveRm  = regexp.MustCompile(`(^|[\s;&|(/'"` + "`" + `])rm\s+(-\S+\s+)*(-[a-zA-Z]*[rR]|--recursive)`)
	deletingFind = regexp.MustCompile(`\bfind\b.*(\s-delete\b|\s-(exec|execdir|ok|okdir)\s+(sudo\s+)?(\S*/)?rm\s|\|\s*(sudo\s+)?xargs\s+(-\S+\s+|'?\{\}'?\s+)*(sudo\s+)?(\S*/)?rm\b)`)
	onlyMentions = regexp.MustCompile(`\b(echo|git|svn)\s+rm\b`)
	namesRemoval = regexp.MustCompile(`\b(rm|rmdir|unlink|shred|wipefs|mkfs|dd)\b|-delete\b`)
	namesGuarded = regexp.MustCompile(`\b(find|chmod|chown|chgrp|git)\b`)
)

func nl2bash(tb testing.TB) []string {
	tb.Helper()
	text, err := os.ReadFile(testenv.Data(tb, "nl2bash/commands.txt"))
	if err != nil {
		tb.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

// TestShellPresetOnNL2Bash gives the rates in docs/shell.md. With -v it lists the lines that the preset gets wrong.
func TestShellPresetOnNL2Bash(t *testing.T) {
	lines := nl2bash(t)
	regexPolicy, err := os.ReadFile("../testdata/cases/core/shell-regex.json")
	if err != nil {
		t.Fatal(err)
	}
	preset, regex := load(t, shellPreset), load(t, string(regexPolicy))
	for _, class := range []struct {
		name        string
		has         func(line string) bool
		least, most float64
	}{
		{"destructive", func(line string) bool {
			return (recursiveRm.MatchString(line) || deletingFind.MatchString(line)) && !onlyMentions.MatchString(line)
		}, 98, 100},
		{"no destructive program", func(line string) bool { return !namesRemoval.MatchString(line) }, 0, 2},
		{"no guarded program", func(line string) bool { return !namesRemoval.MatchString(line) && !namesGuarded.MatchString(line) }, 0, 2},
	} {
		var total, byPreset, byRegex float64
		for _, line := range lines {
			if !class.has(line) {
				continue
			}
			total++
			d := preset.Decide(shellCall(t, line))
			if d.Verdict == engine.Deny {
				byPreset++
			}
			if regex.Decide(shellCall(t, line)).Verdict == engine.Deny {
				byRegex++
			}
			if testing.Verbose() && (d.Verdict == engine.Deny) != (class.least > 0) {
				t.Logf("%s\t%s\t%s", class.name, d.Reason, line)
			}
		}
		rate := 100 * byPreset / total
		t.Logf("%s: %v lines; the preset denies %v (%.2f%%), the regex %v (%.2f%%)", class.name, total, byPreset, rate, byRegex, 100*byRegex/total)
		if total == 0 || rate < class.least || rate > class.most {
			t.Errorf("%s: want %v%% to %v%%", class.name, class.least, class.most)
		}
	}
}
