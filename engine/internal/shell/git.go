package shell

import (
	"regexp"
	"strings"
)

// gitSettings reads git -c, by which a command line can define aliases and name programs to run.
func gitSettings(r *reader, in invocation) {
	for arg := in.scan(); arg.next() && arg.option != ""; {
		switch arg.full {
		case "-c":
			r.gitSetting(arg.value)
		case "--config-env":
			key, _, _ := strings.Cut(arg.value, "=")
			r.gitSetting(key + "=" + opaqueWord)
		}
	}
}

var gitCodeKey = regexp.MustCompile(`^(pager\.|core\.(pager|editor|sshcommand|fsmonitor|askpass)$|sequence\.editor$|diff\.external$)|\.(command|cmd|textconv|clean|smudge|process|driver)$`)

func (r *reader) gitSetting(setting string) {
	key, value, _ := strings.Cut(setting, "=")
	key = strings.ToLower(key)
	script, isScript := strings.CutPrefix(value, "!")
	switch {
	case marksIn(key)&runtimeMade != 0:
		r.giveUp(causeCode)
	case strings.HasPrefix(key, "alias."):
		if !isScript {
			script = "git " + value
		}
		r.childShell(script+` "$@"`, splitWord)
	case gitCodeKey.MatchString(key), isScript && strings.HasSuffix(key, ".helper"):
		r.childShell(script)
	case key == "clean.requireforce":
		r.runProgram([]string{"git", "clean", "--force"})
	case strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".push"):
		r.runProgram([]string{"git", "push", value})
	case strings.HasPrefix(key, "remote.") && strings.HasSuffix(key, ".mirror"):
		r.runProgram([]string{"git", "push", "--mirror"})
	}
}
